//! Where a path in a setting leads.

use std::path::{Path, PathBuf};

/// `path` with the home directory in place of a first step of `~`. No shell does that for a config file, or for the
/// arguments that an MCP client passes.
pub fn expand_home(path: impl Into<PathBuf>) -> PathBuf {
    let path = path.into();
    path.strip_prefix("~").ok().and_then(|rest| Some(std::env::home_dir()?.join(rest))).unwrap_or(path)
}

/// Where `path` leads, when a config in the directory `base` has it.
pub fn locate(base: &Path, path: impl AsRef<Path>) -> PathBuf {
    base.join(expand_home(path.as_ref()))
}
