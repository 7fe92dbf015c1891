//! Every end-to-end test, in one binary so that wasmtime is linked once.

mod authoring;
mod compose;
mod databases;
mod files;
mod model;
mod network;
mod policy;
mod reload;
mod rig;
mod serve;
mod state;
mod streaming;
