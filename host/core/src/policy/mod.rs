//! The operator's rules, as pure functions.

pub mod permissions;
