//! Notices another file being copied over an open store. SQLite does not, and would mix its log into that file.
//!
//! The header's schema version serves as a serial number. It rises with the first write after each checkpoint, so as
//! long as only SQLite writes to the file, the number there never falls, and never passes the one in the log.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use rusqlite::{Connection, ErrorCode, OpenFlags};
use url::Url;

use super::Cause;
use super::mixed::{self, Mixed};

const WAIT_FOR_COPY: Duration = Duration::from_secs(1);

/// What the database file itself held at the last look, whatever was in its log.
pub(super) struct Seen {
    path: PathBuf,
    modified: Option<(SystemTime, u64)>,
    serial: i32,
}

impl Seen {
    pub(super) fn new(path: &Path) -> Result<Self, Cause> {
        Ok(Self { path: path.to_owned(), modified: modified(path), serial: serial_in_file(path)? })
    }

    /// Gives an empty file a moment, since a copy begins by emptying it.
    pub(super) fn once_filled(path: &Path) -> Result<Self, Cause> {
        let started = Instant::now();
        loop {
            let seen = Self::new(path)?;
            if seen.serial != 0 || started.elapsed() > WAIT_FOR_COPY {
                return Ok(seen);
            }
            std::thread::sleep(Duration::from_millis(5));
        }
    }

    /// For a new connection, before it writes anything.
    pub(super) fn check_first(&mut self, connection: &Connection) -> Result<(), Mixed> {
        let is_mixed = self.is_overwritten(connection)
            || self.serial == mixed::MARK
            || mixed::is_damaged_by_log(connection, &self.path);
        if is_mixed { Err(Mixed) } else { Ok(()) }
    }

    /// Looks again, if the file has changed. A yes may discard the log, so a look that fails gives no.
    pub(super) fn is_overwritten(&mut self, connection: &Connection) -> bool {
        if modified(&self.path) == self.modified {
            return false;
        }
        let Ok(now) = Self::new(&self.path) else { return false };
        match serial(connection) {
            _ if now.serial.wrapping_sub(self.serial) < 0 => true,
            Ok(logged) if logged.wrapping_sub(now.serial) < 0 => true,
            Ok(_) => {
                // Two files may have one number, as all that `.backup` makes do. `mixed` then needs this one's pages.
                _ = connection.execute_batch("PRAGMA shrink_memory");
                if now.serial == self.serial && mixed::is_damaged_by_log(connection, &self.path) {
                    return true;
                }
                *self = now;
                false
            }
            // The file is shorter than the header that the connection has in memory.
            Err(error) => error.sqlite_error_code() == Some(ErrorCode::DatabaseCorrupt),
        }
    }

    /// Makes the next look expect that a checkpoint has put `serial`, if it is known, in the file.
    pub(super) fn note_checkpoint(&mut self, serial: Option<i32>) {
        (self.modified, self.serial) = (None, serial.unwrap_or(self.serial));
    }

    /// Sets a write apart from every copy of the file that was made before it.
    pub(super) fn number_write(&mut self, transaction: &Connection) -> Result<(), Cause> {
        // Another host may have made a checkpoint while this one waited for the lock.
        if self.is_overwritten(transaction) {
            return Err(Mixed.into());
        }
        if serial(transaction)? == self.serial {
            set_serial(transaction, self.serial.wrapping_add(1))?;
        }
        Ok(())
    }
}

/// Sets a new store apart from other stores.
pub(super) fn number_new_store(connection: &Connection) -> rusqlite::Result<()> {
    set_serial(connection, fastrand::i32(1 << 16..1 << 30))
}

fn modified(path: &Path) -> Option<(SystemTime, u64)> {
    path.metadata().and_then(|file| Ok((file.modified()?, file.len()))).ok()
}

/// It is read through SQLite, since to close any other descriptor of the file would drop this process's locks.
fn serial_in_file(path: &Path) -> Result<i32, Cause> {
    let url = Url::from_file_path(path).map_err(|()| "its path is not absolute")?;
    let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI;
    let file = Connection::open_with_flags(format!("{url}?immutable=1"), flags)?;
    // In the middle of a checkpoint or a copy the file is shorter than its header says, which this lets pass.
    file.pragma_update(None, "writable_schema", true)?;
    match serial(&file) {
        Err(error) if error.sqlite_error_code() == Some(ErrorCode::NotADatabase) => Ok(0),
        serial => Ok(serial?),
    }
}

pub(super) fn serial(connection: &Connection) -> rusqlite::Result<i32> {
    connection.prepare_cached("PRAGMA schema_version")?.query_row([], |row| row.get(0))
}

pub(super) fn set_serial(connection: &Connection, serial: i32) -> rusqlite::Result<()> {
    connection.pragma_update(None, "schema_version", serial)
}
