//! The operator's rules, as pure functions.

pub mod http;
pub mod meter;
pub mod permissions;
pub mod sections;
pub mod state;
