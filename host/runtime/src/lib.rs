//! A sandboxed WebAssembly tool host for language models.

mod store;
