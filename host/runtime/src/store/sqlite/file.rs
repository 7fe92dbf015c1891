//! Keeps a connection on whatever file is at the store's path. SQLite itself goes on writing to a file that was removed.

use std::path::{Path, PathBuf};

use rusqlite::Connection;
use rusqlite::config::DbConfig;

use super::overwrite::Seen;
use super::{Cause, IDLE, format};
use crate::file::with_suffix;

/// The database, its write-ahead log and the log's index.
const SUFFIXES: [&str; 3] = ["", "-wal", "-shm"];

pub(super) struct StoreFile {
    path: PathBuf,
    open: Option<Open>,
    /// The database that was closed for want of steps.
    closed: Option<FileId>,
}

struct Open {
    connection: Connection,
    /// The files that it holds open, in the order of [`SUFFIXES`].
    files: [(PathBuf, Option<FileId>); 3],
    seen: Seen,
}

impl StoreFile {
    pub(super) fn open(path: &Path) -> Result<Self, Cause> {
        // SQLite reads a relative path that starts with `file:` as a URI.
        let path = std::path::absolute(path)?;
        Open::new(&path)?.close();
        Ok(Self { closed: file_id(&path), open: None, path })
    }

    pub(super) fn close(&mut self) {
        if let Some(open) = self.open.take() {
            self.closed = open.files[0].1;
            open.close();
        }
    }

    /// Whether the connection's files are the ones that the next process would open.
    pub(super) fn is_in_place(&mut self) -> bool {
        self.open.as_mut().is_some_and(|open| file_id(&self.path) == open.files[0].1 && open.is_in_place())
    }

    /// Whether the next [`connection`](Self::connection) will leave its files for others.
    pub(super) fn is_displaced(&mut self) -> bool {
        match self.closed {
            Some(closed) => file_id(&self.path) != Some(closed),
            None => self.open.is_some() && !self.is_in_place(),
        }
    }

    pub(super) fn connection(&mut self) -> Result<(&mut Connection, &Seen), Cause> {
        if self.is_displaced() {
            warn_of_displacement(&self.path);
            if let Some(open) = self.open.take() {
                open.close_displaced();
            }
        }
        self.closed = None;
        let open = self.open.take().map_or_else(|| Open::new(&self.path), Ok)?;
        let Open { connection, seen, .. } = self.open.insert(open);
        Ok((connection, seen))
    }
}

impl Drop for StoreFile {
    fn drop(&mut self) {
        // Closing copies the log into the database, which a thread that runs tasks must not wait for. Elsewhere the
        // program may be about to exit, so it is done at once.
        let Some(open) = self.open.take() else { return };
        match tokio::runtime::Handle::try_current() {
            Ok(runtime) if tokio::task::try_id().is_some() => drop(runtime.spawn_blocking(|| open.close())),
            _ => open.close(),
        }
    }
}

impl Open {
    fn new(path: &Path) -> Result<Self, Cause> {
        let open = Self::connect(path)?;
        if open.seen.matches_log(&open.connection) {
            return Ok(open);
        }
        // Only a host that had the file open all along can tell whether it was overwritten, so that one gets its turn.
        close_without_checkpoint(open.connection);
        std::thread::sleep(2 * IDLE);
        Self::connect(path)
    }

    fn connect(path: &Path) -> Result<Self, Cause> {
        let connection = format::open(path)?;
        // SQLite keeps the log beside the target of a link.
        let target = path.canonicalize()?;
        let files = SUFFIXES.map(|suffix| with_suffix(&target, suffix)).map(|path| (path.clone(), file_id(&path)));
        if files[2].1.is_none() {
            // The connections of one process share an index, even one that was removed.
            Err("another host in this process still has its previous log open")?;
        }
        Ok(Self { connection, files, seen: Seen::new(&target)? })
    }

    fn is_in_place(&mut self) -> bool {
        self.files.iter().all(|(path, id)| file_id(path) == *id)
            && !self.seen.is_overwritten(&self.files[0].0, &self.connection)
    }

    fn close(mut self) {
        // A checkpoint first waits for this, and would miss a copy that was made meanwhile.
        #[cfg(unix)]
        let _ = std::fs::File::open(&self.files[1].0).map(rustix::fs::fsync);
        if self.is_in_place() {
            // Closing empties the log only if no other program has the file open. If this fails, the log has it all.
            _ = self.connection.execute_batch("PRAGMA busy_timeout = 0; PRAGMA wal_checkpoint(TRUNCATE)");
        } else {
            self.close_displaced();
        }
    }

    /// Takes the log away with the old database, since SQLite would apply it to any file that it finds beside it.
    fn close_displaced(mut self) {
        let [(database, id), log @ ..] = &self.files;
        let remove_log = || {
            for (path, _) in log.iter().filter(|(path, id)| file_id(path) == *id) {
                _ = std::fs::remove_file(path);
            }
        };
        if file_id(database) == *id && self.seen.is_overwritten(database, &self.connection) {
            // First, as Windows removes no file that is open.
            close_without_checkpoint(self.connection);
            remove_log();
            // By then the copy has ended, and other hosts have closed the old log.
            std::thread::sleep(2 * IDLE);
            return;
        }
        // Another process has got here first, and the log at the path is its own.
        if log.iter().any(|(path, id)| file_id(path).is_some_and(|found| Some(found) != *id)) {
            return;
        }
        if let Err(error) = self.connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(())) {
            tracing::warn!("cannot complete the store's previous file: {error}");
        }
        remove_log();
    }
}

fn close_without_checkpoint(connection: Connection) {
    _ = connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true);
    drop(connection);
}

pub(super) fn warn_of_displacement(path: &Path) {
    let path = path.display();
    tracing::warn!("the store {path} was removed or replaced; quotas and state go on from what is there");
}

/// A device and an inode. It is read without opening the file, because closing it again would drop SQLite's locks.
type FileId = (u64, u64);

#[cfg(unix)]
fn file_id(path: &Path) -> Option<FileId> {
    use std::os::unix::fs::MetadataExt;
    path.metadata().ok().map(|metadata| (metadata.dev(), metadata.ino()))
}

/// Windows lets nobody remove or replace a file that SQLite has open.
#[cfg(not(unix))]
fn file_id(path: &Path) -> Option<FileId> {
    path.exists().then_some((0, 0))
}
