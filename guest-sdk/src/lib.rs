//! Write toolcell tools in Rust.
