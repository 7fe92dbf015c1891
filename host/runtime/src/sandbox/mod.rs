//! Runs guests: each on a fresh instance, under its call's budget.

mod backend;
mod linked;
mod runtime;
pub(crate) mod settings;
mod spare;
mod ticker;
mod trap;
mod workers;

pub(crate) use self::backend::Backend;
pub(crate) use self::linked::{GuestEntry, Linked, Run};
pub(crate) use self::runtime::Sandbox;
