//! SQLite. It runs in worker processes if the host can start any, and otherwise on the host's blocking threads.

mod authorizer;
mod cascade;
mod connection;
mod earlier_query;
mod error;
mod in_process;
mod math;
mod parameters;
mod slow_functions;
mod statement;
mod text;
mod worker;

use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use toolcell_core::text::size;

pub(crate) use self::worker::serve_if_child;
use super::driver::{Driver, Query, Request, SqlError};
use super::is_script;
use super::wit::Value;
use crate::child::Launcher;
use crate::file::with_suffix;

/// The most memory that SQLite may take in one process.
const MAX_HEAP: u64 = 1 << 30;

/// A database, and what may be done to it.
#[derive(Clone, Serialize, Deserialize)]
struct Target {
    /// Absolute, so that SQLite never reads it as a URI or as `:memory:`.
    file: OsString,
    writable: bool,
}

/// Why a database cannot be loaded.
#[derive(Debug, thiserror::Error)]
pub(super) enum OpenError {
    #[error("a database that is built from a .sql script lives in memory, so it cannot be writable")]
    WritableScript,
    #[error("cannot open {file}: {cause}")]
    Unusable { file: String, cause: String },
}

/// Opens the database once, so that a wrong path or file shows at load. Only this makes a file that is missing.
pub(super) fn open(file: &Path, writable: bool, launcher: Option<&Launcher>) -> Result<Arc<dyn Driver>, OpenError> {
    if is_script(file) && writable {
        return Err(OpenError::WritableScript);
    }
    let target = Target { file: file.into(), writable };
    let driver = match launcher {
        Some(launcher) => worker::Workers::open(target, launcher.clone()).map(|driver| Arc::new(driver) as _),
        None => in_process::InProcess::open(target).map(|driver| Arc::new(driver) as _),
    };
    driver.map_err(|error| {
        let cause = match error {
            SqlError::Unavailable(cause) | SqlError::Statement(cause) => cause,
            SqlError::OutOfMemory(limit) => format!("it needs more than {} of memory", size(limit)),
            other => format!("{other:?}"),
        };
        OpenError::Unusable { file: file.display().to_string(), cause }
    })
}

impl Target {
    fn path(&self) -> &Path {
        Path::new(&self.file)
    }

    /// Whether a write is under way, or was killed. A write-ahead log needs no rolling back.
    fn has_journal(&self) -> bool {
        with_suffix(&self.path().canonicalize().unwrap_or_default(), "-journal").exists()
    }
}
