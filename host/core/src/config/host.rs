//! `[host]` and `[audit]`.

use std::path::PathBuf;

use serde::Deserialize;

use super::limits::{DEFAULT_CONCURRENCY, DEFAULT_HOST_MEMORY, DEFAULT_QUEUE};
use super::units;

/// Caps for all calls together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct HostConfig {
    /// Calls that may run at once. 128 by default.
    pub concurrency: usize,
    /// Calls that may wait for their turn; any more are `overloaded`. 1,024 by default.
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

impl HostConfig {
    /// Sets how many calls may run at once.
    #[must_use]
    pub fn concurrency(mut self, calls: usize) -> Self {
        self.concurrency = calls;
        self
    }

    /// Sets how many calls may wait.
    #[must_use]
    pub fn queue(mut self, calls: usize) -> Self {
        self.queue = calls;
        self
    }

    /// Sets how much memory all guests may hold together.
    #[must_use]
    pub fn memory(mut self, bytes: u64) -> Self {
        self.memory = bytes;
        self
    }
}

fn required_size<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<u64, D::Error> {
    units::size(deserializer).map(Option::unwrap_or_default)
}

/// The audit log: one JSON line for each call.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct AuditConfig {
    /// The file to append to.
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

    /// Records the arguments themselves.
    #[must_use]
    pub fn arguments(mut self, record: bool) -> Self {
        self.arguments = record;
        self
    }
}
