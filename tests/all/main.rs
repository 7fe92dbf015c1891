//! Every end-to-end test, in one binary so that wasmtime is linked once.
mod model;

mod authoring;
mod databases;
mod files;
mod network;
mod serve;
mod state;
