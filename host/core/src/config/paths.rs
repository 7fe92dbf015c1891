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

/// Whether one who can write in `folder`, which is a real path, can change `path`, or any step of the way to it.
pub fn can_replace(folder: &Path, path: &Path) -> bool {
    let path = absolute(path);
    let mut holders = path.ancestors().filter(|step| step.file_name().is_some()).filter_map(Path::parent);
    real_path(&path).starts_with(folder) || holders.any(|holder| real_path(holder).starts_with(folder))
}

/// `path` without symlinks, as far as it exists.
pub fn real_path(path: &Path) -> PathBuf {
    let path = absolute(path);
    let resolve = |known: &Path| Some(known.canonicalize().ok()?.join(path.strip_prefix(known).ok()?));
    path.ancestors().find_map(resolve).unwrap_or(path)
}

fn absolute(path: &Path) -> PathBuf {
    std::path::absolute(path).unwrap_or_else(|_| path.to_owned())
}
