//! The file that starts this command.

use std::path::PathBuf;
use std::sync::OnceLock;

use anyhow::Context;

static SCRIPT: OnceLock<PathBuf> = OnceLock::new();

/// For a command that runs inside an interpreter, where the process's own file is not toolcell.
pub(crate) fn set_script(path: PathBuf) {
    SCRIPT.get_or_init(|| path);
}

pub(crate) fn path() -> anyhow::Result<PathBuf> {
    SCRIPT.get().cloned().map_or_else(std::env::current_exe, Ok).context("cannot find this program's own file")
}
