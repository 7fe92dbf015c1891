//! `[database.*]`.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::{Setting, locate};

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
    /// Whether PostgreSQL may run code that the host cannot check for changes to the session.
    #[serde(default)]
    pub unchecked_execute: bool,
}

impl DatabaseConfig {
    /// A read-only database.
    pub fn new(url: impl Into<Setting>) -> Self {
        Self { url: url.into(), write: false, unchecked_execute: false }
    }

    /// Lets tools change it.
    #[must_use]
    pub fn writable(self) -> Self {
        Self { write: true, ..self }
    }
}

/// Why an `sqlite:` URL names no file.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SqliteUrlError {
    /// It is empty, or names a database in memory.
    #[error("expected sqlite:FILE; a database in memory would not last")]
    NoFile,
    /// It is one of SQLite's own URIs, or has parameters as they do.
    #[error("expected sqlite:FILE with a plain path, which has no `file:` before it and no `?` parameters after it")]
    Uri,
}

/// The file of an `sqlite:` URL in a config in the directory `base`. `rest` is what follows the scheme. What other
/// programs read as more than a path is refused, since an empty file of that name would be made.
///
/// # Errors
/// It is not a plain path.
pub fn sqlite_file(base: &Path, rest: &str) -> Result<PathBuf, SqliteUrlError> {
    let path = rest.strip_prefix("//").unwrap_or(rest);
    // A Windows path may start with `\\?\`.
    if path.starts_with("file:") || path.trim_start_matches(r"\\?\").contains('?') {
        return Err(SqliteUrlError::Uri);
    }
    if matches!(path.trim_start_matches('/'), "" | ":memory:") {
        return Err(SqliteUrlError::NoFile);
    }
    Ok(locate(base, path))
}
