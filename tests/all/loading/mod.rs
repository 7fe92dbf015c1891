//! From files to a list of tools.

mod names;
mod sources;
mod unloadable;

use std::fs;

use tempfile::TempDir;

/// A directory of these files.
fn folder(files: &[(&str, Vec<u8>)]) -> TempDir {
    let dir = tempfile::tempdir().unwrap();
    files.iter().for_each(|(name, bytes)| fs::write(dir.path().join(name), bytes).unwrap());
    dir
}
