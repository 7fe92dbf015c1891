//! A component's `mounts`.

use std::path::PathBuf;

use serde::Deserialize;

/// A folder of the host that a guest may use.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Mount {
    /// The folder. It must exist.
    pub host: PathBuf,
    /// Where the guest sees it, such as `/notes`.
    pub guest: String,
    /// Whether the guest may change what is in it.
    #[serde(default)]
    pub write: bool,
}

impl Mount {
    /// A read-only mount.
    pub fn new(host: impl Into<PathBuf>, guest: impl Into<String>) -> Self {
        Self { host: host.into(), guest: guest.into(), write: false }
    }

    /// Lets the guest change what is in it.
    #[must_use]
    pub fn writable(self) -> Self {
        Self { write: true, ..self }
    }
}
