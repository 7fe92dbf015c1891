//! `[host]` and `[audit]`.

use std::path::PathBuf;

use derive_setters::Setters;
use serde::Deserialize;

use super::limits::{DEFAULT_CONCURRENCY, DEFAULT_HOST_MEMORY, DEFAULT_QUEUE};
use super::units;

/// Caps for all calls together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Setters)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct HostConfig {
    /// Calls that may run at once. 128 by default.
    pub concurrency: usize,
    /// Calls that may wait in the queue; any more are `overloaded`. 1,024 by default.
    pub queue: usize,
    /// Bytes of guest memory. 2 GiB by default.
    #[serde(deserialize_with = "required_size")]
    pub memory: u64,
}

impl Default for HostConfig {
    fn default() -> Self {
        Self { concurrency: DEFAULT_CONCURRENCY, queue: DEFAULT_QUEUE, memory: DEFAULT_HOST_MEMORY }
    }
}

fn required_size<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<u64, D::Error> {
    units::size(deserializer).map(Option::unwrap_or_default)
}

/// The audit log: one JSON line for each call.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Setters)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct AuditConfig {
    /// The file to append to.
    #[setters(skip)]
    pub path: PathBuf,
    /// Record the arguments themselves, beside their hash.
    #[serde(default)]
    pub arguments: bool,
}

impl AuditConfig {
    /// A log at `path`, with arguments hashed.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), arguments: false }
    }
}
