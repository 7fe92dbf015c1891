//! Facts about the host's own files.

use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// Changes whenever a file's content may have.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct FileVersion {
    len: u64,
    modified: Option<SystemTime>,
    /// Inode and time of last change, which catch a copy that keeps the size and the date.
    #[cfg(unix)]
    identity: (u64, i64, i64),
}

impl FileVersion {
    pub(crate) fn of(path: &Path) -> Option<Self> {
        fs::metadata(path).ok().as_ref().map(Self::new)
    }

    pub(crate) fn new(file: &Metadata) -> Self {
        #[cfg(unix)]
        use std::os::unix::fs::MetadataExt;

        Self {
            len: file.len(),
            modified: file.modified().ok(),
            #[cfg(unix)]
            identity: (file.ino(), file.ctime(), file.ctime_nsec()),
        }
    }
}

/// `path` with `suffix` at the end of its name, as in `shop.db-wal`.
pub(crate) fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut path = path.to_owned();
    path.as_mut_os_string().push(suffix);
    path
}
