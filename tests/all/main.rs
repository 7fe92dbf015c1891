//! Every end-to-end test, in one binary so that wasmtime is linked once.
#![allow(clippy::expect_used, clippy::panic, clippy::unwrap_used, reason = "a test fails by panicking")]

mod authoring;
mod cli;
mod compose;
mod databases;
mod docs;
mod effects;
mod faults;
mod files;
mod handmade;
mod linked;
mod loading;
mod many_tools;
mod model;
mod network;
mod outcome;
mod plain;
mod policy;
mod reload;
mod rig;
mod sandbox;
mod schemas;
mod serve;
mod state;
mod streaming;
mod surface;
