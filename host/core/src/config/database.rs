//! `[database.*]`.

use serde::Deserialize;

use super::Setting;

/// A database that components can be granted.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct DatabaseConfig {
    /// `sqlite:FILE` or `postgres://…`.
    pub url: Setting,
    /// Whether tools may change it.
    #[serde(default)]
    pub write: bool,
}

impl DatabaseConfig {
    /// A read-only database.
    pub fn new(url: impl Into<Setting>) -> Self {
        Self { url: url.into(), write: false }
    }

    /// Lets tools change it.
    #[must_use]
    pub fn writable(self) -> Self {
        Self { write: true, ..self }
    }
}
