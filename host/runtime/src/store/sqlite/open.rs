//! One connection to the store, from its opening to the checkpoint that ends it.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, Transaction, TransactionBehavior};

use super::overwrite::{Seen, serial};
use super::{Cause, IDLE, error_code, format, mixed};
use crate::file::with_suffix;
use crate::store::StoreError;

/// The file is closed once its log has grown by this much, which is about when SQLite would make a checkpoint.
const MAX_LOG_GROWTH: u64 = 4 << 20;
/// Long enough for every other host to have had a step, or to have closed the file.
const OTHER_HOSTS_TURN: Duration = IDLE.saturating_mul(2);

pub(super) struct Open {
    pub(super) connection: Connection,
    database: Held,
    log: Held,
    log_index: Held,
    first_log_length: u64,
    seen: Seen,
    /// What may help the last transaction, if it failed.
    pub(super) remedy: Option<Remedy>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Remedy {
    /// As after a `.restore` of an earlier release's backup.
    Reopen,
    /// It would have started a log, on a file that a backup may equal.
    ChangeFile,
}

/// A file that the connection holds open.
#[derive(Clone)]
struct Held {
    path: PathBuf,
    id: Option<FileId>,
}

impl Held {
    fn new(path: PathBuf) -> Self {
        Self { id: file_id(&path), path }
    }

    fn is_in_place(&self) -> bool {
        file_id(&self.path) == self.id
    }

    fn is_replaced(&self) -> bool {
        file_id(&self.path).is_some_and(|found| Some(found) != self.id)
    }

    fn remove(&self) {
        if self.is_in_place() {
            _ = fs::remove_file(&self.path);
        }
    }
}

impl Open {
    pub(super) fn new(path: &Path) -> Result<Self, Cause> {
        match Self::connect(path) {
            Err(cause) if mixed::may_explain(&cause) => {
                // A host that had the file open during a copy is about to remove its log.
                std::thread::sleep(OTHER_HOSTS_TURN);
                Self::connect(path)
            }
            outcome => outcome,
        }
    }

    fn connect(path: &Path) -> Result<Self, Cause> {
        let is_new = !path.exists();
        let mut connection = format::open(path)?;
        // SQLite keeps the log beside the target of a link.
        let path = path.canonicalize()?;
        let [log, log_index] = ["-wal", "-shm"].map(|suffix| with_suffix(&path, suffix));
        // This comes before the first read, which the connection keeps in memory.
        let mut seen = if is_new { Seen::new(&path) } else { Seen::once_filled(&path) }?;
        if let Err(cause) = format::prepare(&mut connection, &mut seen) {
            if length(&log) > 0 {
                close_without_checkpoint(connection);
            }
            return Err(cause);
        }
        let [database, log, log_index] = [path, log, log_index].map(Held::new);
        if log_index.id.is_none() {
            // The connections of one process share an index, even one that was removed.
            Err("another host in this process still has its previous log open")?;
        }
        Ok(Self { connection, first_log_length: length(&log.path), database, log, log_index, seen, remedy: None })
    }

    /// `sync` is how safe its changes must be once they commit, and `None` if it only reads.
    pub(super) fn transact<T>(
        &mut self,
        sync: Option<&str>,
        may_start_log: bool,
        run: impl FnOnce(&Connection) -> rusqlite::Result<T>,
    ) -> Result<T, StoreError> {
        self.remedy = None;
        if let Some(sync) = sync {
            self.connection.pragma_update(None, "synchronous", sync).map_err(StoreError::down)?;
        }
        let behavior = if sync.is_some() { TransactionBehavior::Immediate } else { TransactionBehavior::Deferred };
        let transaction = Transaction::new(&mut self.connection, behavior).map_err(StoreError::down)?;
        let check = mixed::check(&transaction);
        self.remedy = check.is_err().then_some(Remedy::Reopen);
        check.map_err(StoreError::Down)?;
        let changes = transaction.total_changes();
        let answer = run(&transaction).map_err(|error| full_or(StoreError::Down, error.into()))?;
        if transaction.total_changes() != changes {
            self.seen.number_write(&transaction).map_err(StoreError::Down)?;
            let starts_log = mixed::record_write(&transaction, &self.log.path);
            if starts_log.map_err(|cause| full_or(StoreError::Down, cause))? && !may_start_log {
                self.remedy = Some(Remedy::ChangeFile);
                return Err(StoreError::down("the write would start a log"));
            }
        }
        transaction.commit().map_err(|error| full_or(StoreError::Unconfirmed, error.into()))?;
        Ok(answer)
    }

    pub(super) fn id(&self) -> Option<FileId> {
        self.database.id
    }

    pub(super) fn has_long_log(&self) -> bool {
        length(&self.log.path) > self.first_log_length + MAX_LOG_GROWTH
    }

    pub(super) fn is_in_place(&mut self) -> bool {
        [&self.database, &self.log, &self.log_index].into_iter().all(Held::is_in_place)
            && !self.seen.is_overwritten(&self.connection)
    }

    pub(super) fn close(mut self) {
        let has_log = length(&self.log.path) > 0;
        // A checkpoint first waits for this, and would miss a copy that was made meanwhile.
        #[cfg(unix)]
        let _ = has_log.then(|| fs::File::open(&self.log.path).map(rustix::fs::fsync));
        if !self.is_in_place() {
            self.close_displaced();
        } else if has_log {
            self.close_with_checkpoint();
        }
    }

    /// SQLite's own checkpoint on closing would go unchecked, and is skipped if another program has the file open.
    fn close_with_checkpoint(mut self) {
        _ = self.connection.busy_timeout(Duration::ZERO);
        // Another host that closed during the first has left its writes to this one.
        for _ in 0..2 {
            let logged = serial(&self.connection).ok();
            let is_whole = checkpoint(&self.connection) == Ok(true);
            self.seen.note_checkpoint(logged.filter(|_| is_whole));
            if self.is_overwritten() {
                return self.close_mixed();
            }
            if length(&self.log.path) == 0 {
                return;
            }
        }
        close_without_checkpoint(self.connection);
    }

    /// Nothing tells whether the copy or the checkpoint wrote each page last.
    fn close_mixed(self) {
        let database = self.database.clone();
        _ = mixed::mark(&database.path);
        self.close_overwritten();
        // Another host's checkpoint may have been under way, and written over the first.
        if database.is_in_place()
            && let Err(error) = mixed::mark(&database.path)
        {
            tracing::error!("cannot mark the store as mixed with another file: {error}");
        }
    }

    /// Takes the log away with the old database, since SQLite would apply it to any file that it finds beside it.
    pub(super) fn close_displaced(mut self) {
        if self.is_overwritten() {
            return self.close_overwritten();
        }
        // Another process has got here first, and the log at the path is its own.
        let log = [&self.log, &self.log_index];
        if log.iter().any(|file| file.is_replaced()) {
            return;
        }
        if let Err(error) = checkpoint(&self.connection) {
            tracing::warn!("cannot complete the store's previous file: {error}");
        }
        log.into_iter().for_each(Held::remove);
    }

    fn is_overwritten(&mut self) -> bool {
        self.database.is_in_place() && self.seen.is_overwritten(&self.connection)
    }

    fn close_overwritten(self) {
        // While this is open, no new log can get the same id.
        let old_log = fs::File::open(&self.log.path);
        close_without_checkpoint(self.connection);
        match Self::connect(&self.database.path) {
            Err(cause) if mixed::may_explain(&cause) => {
                if self.log.is_in_place() {
                    self.log_index.remove();
                    self.log.remove();
                }
                drop(old_log);
                std::thread::sleep(OTHER_HOSTS_TURN);
            }
            // The log fits the copy, and other hosts may have gone on with it. Only another copy leads back here.
            Ok(open) => open.close(),
            Err(_) => {}
        }
    }
}

/// Gives whether the whole log is now in the file, which a reader can prevent.
fn checkpoint(connection: &Connection) -> rusqlite::Result<bool> {
    let (pages, copied): (i64, i64) =
        connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| Ok((row.get(1)?, row.get(2)?)))?;
    Ok(pages >= 0 && copied == pages)
}

fn full_or(otherwise: fn(Cause) -> StoreError, cause: Cause) -> StoreError {
    match error_code(&cause) {
        Some(ErrorCode::DiskFull) => StoreError::Full(cause),
        _ => otherwise(cause),
    }
}

fn length(path: &Path) -> u64 {
    path.metadata().map_or(0, |file| file.len())
}

fn close_without_checkpoint(connection: Connection) {
    _ = connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true);
    drop(connection);
}

/// A device and an inode. It is read without opening the file, because closing it again would drop SQLite's locks.
pub(super) type FileId = (u64, u64);

#[cfg(unix)]
pub(super) fn file_id(path: &Path) -> Option<FileId> {
    use std::os::unix::fs::MetadataExt;
    path.metadata().ok().map(|metadata| (metadata.dev(), metadata.ino()))
}

/// Windows lets nobody remove or replace a file that SQLite has open.
#[cfg(not(unix))]
pub(super) fn file_id(path: &Path) -> Option<FileId> {
    path.exists().then_some((0, 0))
}
