//! The Rust examples in the README and the manual, as doctests.

#[doc = include_str!("../../README.md")]
mod readme {}

#[doc = include_str!("../../docs/composition.md")]
mod composition {}

#[doc = include_str!("../../docs/databases.md")]
mod databases {}

#[doc = include_str!("../../docs/embedding.md")]
mod embedding {}

#[doc = include_str!("../../docs/files.md")]
mod files {}

#[doc = include_str!("../../docs/formats.md")]
mod formats {}

#[doc = include_str!("../../docs/http-api.md")]
mod http_api {}

#[doc = include_str!("../../docs/limits.md")]
mod limits {}

#[doc = include_str!("../../docs/model-loop.md")]
mod model_loop {}

#[doc = include_str!("../../docs/network.md")]
mod network {}

#[doc = include_str!("../../docs/writing-tools.md")]
mod writing_tools {}
