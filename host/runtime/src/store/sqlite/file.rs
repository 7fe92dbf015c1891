//! Keeps a connection on whatever file is at the store's path. SQLite itself goes on writing to a file that was removed.

use std::path::{Path, PathBuf};

use rusqlite::Connection;

use super::open::{FileId, Open, Remedy, file_id};
use super::{Cause, mixed};
use crate::store::{StoreError, now};

/// Values of `PRAGMA synchronous`. A count takes the second, so that only the first in a log waits for the disk.
pub(super) const ON_DISK: &str = "FULL";
pub(super) const OUTLIVES_PROCESS: &str = "NORMAL";

pub(super) struct StoreFile {
    path: PathBuf,
    open: Option<Open>,
    /// The database that was closed for want of steps.
    closed: Option<FileId>,
    /// Set when it leaves its files for others.
    pub(super) was_displaced: bool,
}

impl StoreFile {
    pub(super) fn open(path: &Path) -> Result<Self, Cause> {
        // SQLite reads a relative path that starts with `file:` as a URI.
        let path = std::path::absolute(path)?;
        Open::new(&path)?.close();
        Ok(Self { closed: file_id(&path), open: None, was_displaced: false, path })
    }

    pub(super) fn close(&mut self) {
        if let Some(open) = self.open.take() {
            self.closed = open.id();
            open.close();
        }
    }

    /// `sync` is how safe its changes must be once they commit, and `None` if it only reads.
    pub(super) fn transact<T>(
        &mut self,
        sync: Option<&str>,
        run: impl Fn(&Connection, i64) -> rusqlite::Result<T>,
    ) -> Result<T, StoreError> {
        let run = |db: &Connection| run(db, now());
        let mut outcome = self.attempt(sync, false, run);
        if self.needs(Remedy::Reopen) {
            self.close();
            outcome = self.attempt(sync, false, run);
        }
        if self.needs(Remedy::ChangeFile) {
            self.change_file()?;
            outcome = self.attempt(sync, true, run);
        }
        let answer = outcome?;
        if sync.is_some() && self.is_displaced() {
            return Err(StoreError::Unconfirmed("its file was removed or replaced during a write".into()));
        }
        if sync.is_some() && self.open.as_ref().is_some_and(Open::has_long_log) {
            self.close();
        }
        Ok(answer)
    }

    fn attempt<T>(
        &mut self,
        sync: Option<&str>,
        may_start_log: bool,
        run: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T, StoreError> {
        self.current().map_err(StoreError::Down)?.transact(sync, may_start_log, run)
    }

    fn needs(&self, remedy: Remedy) -> bool {
        self.open.as_ref().is_some_and(|open| open.remedy == Some(remedy))
    }

    /// Makes the file differ from every backup, so that the next log fits none of them, unless a reader is in the way.
    fn change_file(&mut self) -> Result<(), StoreError> {
        let written = self.attempt(Some(OUTLIVES_PROCESS), true, mixed::write_nothing);
        self.close();
        // The caller's own write has not been made.
        written
            .map_err(|error| if let StoreError::Unconfirmed(cause) = error { StoreError::Down(cause) } else { error })
    }

    /// Whether the files that it last used are not the ones that the next process would open.
    fn is_displaced(&mut self) -> bool {
        match self.closed {
            Some(closed) => file_id(&self.path) != Some(closed),
            None => self.open.as_mut().is_some_and(|open| file_id(&self.path) != open.id() || !open.is_in_place()),
        }
    }

    pub(super) fn current(&mut self) -> Result<&mut Open, Cause> {
        if self.is_displaced() {
            warn_of_displacement(&self.path);
            self.was_displaced = true;
            if let Some(open) = self.open.take() {
                open.close_displaced();
            }
        }
        self.closed = None;
        let open = self.open.take().map_or_else(|| Open::new(&self.path), Ok)?;
        Ok(self.open.insert(open))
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

pub(super) fn warn_of_displacement(path: &Path) {
    let path = path.display();
    tracing::warn!("the store {path} was removed or replaced; quotas and state go on from what is there");
}
