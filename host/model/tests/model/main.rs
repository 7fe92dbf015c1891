//! The crate from outside, with a stand-in for the host and mock providers on loopback.
#![allow(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking, in its helpers too")]

mod clients;
mod formats;
mod mock;
mod prompt;
mod properties;
mod providers;
mod quirks;
mod refusals;
mod schemas;
mod streams;
mod support;
mod tool_loop;
