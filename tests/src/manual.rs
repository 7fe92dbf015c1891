//! The Rust examples in the README and the manual, as doctests.

#[doc = include_str!("../../README.md")]
mod readme {}

#[doc = include_str!("../../docs/embedding.md")]
mod embedding {}

#[doc = include_str!("../../docs/writing-tools.md")]
mod writing_tools {}
