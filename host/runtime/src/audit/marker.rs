//! Files beside the audit log that stand for running calls, so that a killed process still leaves their lines.
//!
//! A marker is named `.LOG.ID.OFFSET.running` and holds the call's `interrupted` line. `OFFSET` is the log's length when
//! the call began. Its process keeps it locked, so one that can be locked was left by a process that died.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use super::file::{LockedFile, private_file};
use crate::call::CallId;

const SUFFIX: &str = ".running";

/// Removes its file when it is dropped.
pub(super) struct Marker {
    path: PathBuf,
    file: File,
}

impl Drop for Marker {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
    }
}

#[derive(Default)]
pub(super) struct Markers {
    is_recovered: bool,
    /// The folder, and the start of each name. A pipe has neither.
    place: Option<(PathBuf, String)>,
}

impl Markers {
    /// The first time, writes the lines that dead processes left for the `log` at `path`.
    pub(super) fn recover(&mut self, path: &Path, log: &mut LockedFile) -> io::Result<()> {
        if self.is_recovered {
            return Ok(());
        }
        let real = path.canonicalize().ok().filter(|real| real.is_file());
        self.place =
            real.and_then(|real| Some((real.parent()?.to_owned(), format!(".{}.", real.file_name()?.display()))));
        if let Some((folder, prefix)) = &self.place {
            let entries = fs::read_dir(folder).into_iter().flatten().flatten();
            let mut left: Vec<_> = entries.filter_map(|entry| Abandoned::open(&entry, prefix)).collect();
            // A line begins with its time, and an inner call's comes before its parent's.
            left.sort_by(|a, b| b.line.cmp(&a.line));
            for Abandoned { path, id, offset, line } in left {
                // The process may have died while it wrote the marker, or after it wrote the call's own line.
                if line.ends_with('\n') && !log.has_line_with(&format!(r#""id":"{id}""#), offset)? {
                    log.write_line(line.as_bytes())?;
                }
                let _ = fs::remove_file(path);
            }
        }
        self.is_recovered = true;
        Ok(())
    }

    /// It is made under the log's lock, so that no other process finds it before it is locked itself.
    pub(super) fn create(&mut self, log: &LockedFile, id: CallId, line: &[u8]) -> io::Result<Option<Marker>> {
        use io::ErrorKind::{PermissionDenied, ReadOnlyFilesystem};

        let Some((folder, prefix)) = &self.place else { return Ok(None) };
        let path = folder.join(format!("{prefix}{id}.{}{SUFFIX}", log.len()?));
        let mut marker = match private_file().write(true).create_new(true).open(&path) {
            Ok(file) => Marker { path, file },
            Err(error) if matches!(error.kind(), PermissionDenied | ReadOnlyFilesystem) => {
                let folder = folder.display();
                tracing::warn!("a call that is killed will have no audit line, as {folder} is not writable: {error}");
                self.place = None;
                return Ok(None);
            }
            Err(error) => return Err(error),
        };
        marker.file.lock()?;
        marker.file.write_all(line)?;
        Ok(Some(marker))
    }
}

/// The marker of a process that died.
struct Abandoned {
    path: PathBuf,
    id: String,
    offset: u64,
    line: String,
}

impl Abandoned {
    fn open(entry: &fs::DirEntry, prefix: &str) -> Option<Self> {
        let name = entry.file_name();
        let (id, offset) = name.to_str()?.strip_prefix(prefix)?.strip_suffix(SUFFIX)?.split_once('.')?;
        let offset = offset.parse().ok()?;
        entry.metadata().ok().filter(|found| found.is_file() && is_ours(found))?;
        let mut file = File::open(entry.path()).ok()?;
        file.try_lock().ok()?;
        let mut line = String::new();
        file.read_to_string(&mut line).ok()?;
        // A call that has just ended removes its marker, and then unlocks it.
        entry.path().exists().then(|| Self { path: entry.path(), id: id.to_owned(), offset, line })
    }
}

/// In a shared folder, another user must not be able to add lines.
#[cfg(unix)]
fn is_ours(file: &fs::Metadata) -> bool {
    std::os::unix::fs::MetadataExt::uid(file) == rustix::process::geteuid().as_raw()
}

#[cfg(not(unix))]
fn is_ours(_: &fs::Metadata) -> bool {
    true
}
