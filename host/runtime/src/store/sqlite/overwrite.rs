//! Notices another file being copied over an open store. SQLite does not, and would mix its log into that file.
//!
//! The header's schema version serves as a serial number. It rises with the first write after each checkpoint, so as
//! long as only SQLite writes to the file, the number there never falls, and never passes the one in the log.

use std::path::Path;
use std::time::SystemTime;

use rusqlite::{Connection, ErrorCode, OpenFlags};
use url::Url;

use super::Cause;

/// What the database file itself held at the last look, whatever was in its log.
pub(super) struct Seen {
    modified: Option<(SystemTime, u64)>,
    serial: i32,
}

impl Seen {
    pub(super) fn new(path: &Path) -> Result<Self, Cause> {
        Ok(Self { modified: modified(path), serial: serial_in_file(path)? })
    }

    /// Whether the log is plainly this file's. Another program's `VACUUM` also gives a no.
    pub(super) fn matches_log(&self, connection: &Connection) -> bool {
        serial(connection).is_ok_and(|logged| matches!(logged.wrapping_sub(self.serial), 0 | 1))
    }

    /// Looks again, if the file has changed. A yes discards the log, so a look that fails gives no.
    pub(super) fn is_overwritten(&mut self, path: &Path, connection: &Connection) -> bool {
        if modified(path) == self.modified {
            return false;
        }
        let Ok(now) = Self::new(path) else { return false };
        match serial(connection) {
            _ if now.serial.wrapping_sub(self.serial) < 0 => true,
            Ok(logged) if logged.wrapping_sub(now.serial) < 0 => true,
            Ok(_) => {
                *self = now;
                false
            }
            // The file is shorter than the header that the connection has in memory.
            Err(error) => error.sqlite_error_code() == Some(ErrorCode::DatabaseCorrupt),
        }
    }

    /// Sets the coming write apart from every copy of the file that was made before it.
    pub(super) fn number_write(&self, connection: &Connection) -> rusqlite::Result<()> {
        if serial(connection)? == self.serial { set_serial(connection, self.serial.wrapping_add(1)) } else { Ok(()) }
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

fn serial(connection: &Connection) -> rusqlite::Result<i32> {
    connection.prepare_cached("PRAGMA schema_version")?.query_row([], |row| row.get(0))
}

fn set_serial(connection: &Connection, serial: i32) -> rusqlite::Result<()> {
    connection.pragma_update(None, "schema_version", serial)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use toolcell_core::policy::state::Write;

    use super::super::file::StoreFile;
    use super::super::step::{Answer, Step};
    use super::*;
    use crate::store::StoreError;

    fn write(file: &mut StoreFile, key: &str) {
        let change = Write { key: key.into(), expected: None, value: Some(vec![0; 500]), ttl_ms: None, grant: 1 << 20 };
        Step::Write { space: String::new(), change }.apply(file).unwrap();
    }

    fn keys(file: &mut StoreFile) -> Vec<String> {
        let answer = Step::Keys { space: String::new(), prefix: String::new() }.apply(file).unwrap();
        if let Answer::Keys(keys) = answer { keys } else { panic!("these are not keys") }
    }

    /// A closed store that holds `key`.
    fn store(path: &Path, key: &str) -> StoreFile {
        let mut file = StoreFile::open(path).unwrap();
        write(&mut file, key);
        file.close();
        file
    }

    #[test]
    fn a_file_copied_over_an_open_store_is_used_whole() {
        let cases = [0, -1000, 1000].into_iter().flat_map(|lead| (0..4).map(move |n| (lead, n & 1 > 0, n & 2 > 0)));
        for (lead, has_log, closes_first) in cases {
            let folder = tempfile::tempdir().unwrap();
            let [path, backup] = ["state #1?.db", "backup"].map(|name| folder.path().join(name));
            let mut file = store(&path, "kept");
            fs::copy(&path, &backup).unwrap();
            // Another store's serial number may be on either side of this one's.
            let copy = Connection::open(&backup).unwrap();
            set_serial(&copy, serial(&copy).unwrap() + lead).unwrap();
            drop(copy);
            (0..20).for_each(|n| write(&mut file, &format!("closed {n}")));
            file.close();
            let mut other = StoreFile::open(&path).unwrap();
            if has_log {
                write(&mut file, "logged");
            }
            assert_eq!(keys(&mut file), keys(&mut other));

            fs::copy(&backup, &path).unwrap();
            if closes_first {
                file.close();
            }
            let refused = Step::Keys { space: String::new(), prefix: String::new() }.apply(&mut file);
            assert!(matches!(refused, Err(StoreError::Down(_))), "the other host has yet to close the old log");
            write(&mut other, "first");
            write(&mut file, "second");
            other.close();

            assert_eq!(keys(&mut file), ["first", "kept", "second"], "{lead} {has_log} {closes_first}");
            let check = Connection::open(&path).unwrap().query_row("PRAGMA integrity_check", [], |row| row.get(0));
            assert_eq!(check, Ok("ok".to_owned()));
        }
    }

    #[test]
    fn a_host_that_was_idle_during_a_copy_keeps_what_others_wrote_since() {
        let folder = tempfile::tempdir().unwrap();
        let [path, backup] = ["state.db", "backup"].map(|name| folder.path().join(name));
        let mut idle = store(&path, "kept");
        fs::copy(&path, &backup).unwrap();
        for n in 0..5 {
            write(&mut idle, &format!("closed {n}"));
            idle.close();
        }
        fs::copy(&backup, &path).unwrap();

        let mut busy = StoreFile::open(&path).unwrap();
        write(&mut busy, "logged");
        Connection::open(&path).unwrap().execute_batch("VACUUM").unwrap();
        assert_eq!(keys(&mut idle), ["kept", "logged"]);
    }

    #[test]
    fn a_log_does_not_match_an_older_copy_of_its_file() {
        let folder = tempfile::tempdir().unwrap();
        let [path, backup] = ["state.db", "backup"].map(|name| folder.path().join(name));
        store(&path, "kept");
        fs::copy(&path, &backup).unwrap();
        let mut file = store(&path, "closed");
        write(&mut file, "logged");
        let (connection, _) = file.connection().unwrap();
        assert_eq!([path, backup].map(|file| Seen::new(&file).unwrap().matches_log(connection)), [true, false]);
    }

    #[test]
    fn a_closed_store_leaves_no_log_to_apply_to_a_copy_though_a_reader_stays() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("state.db");
        let mut file = store(&path, "first");
        let reader = Connection::open(&path).unwrap();
        serial(&reader).unwrap();
        write(&mut file, "second");
        file.close();
        assert_eq!(folder.path().join("state.db-wal").metadata().unwrap().len(), 0);
    }

    #[test]
    fn what_another_program_does_through_sqlite_loses_no_write() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("state.db");
        let mut file = store(&path, "first");
        let other = Connection::open(&path).unwrap();
        let changes = ["PRAGMA wal_checkpoint", "VACUUM", "PRAGMA wal_checkpoint(TRUNCATE)", "ANALYZE"].repeat(3);
        for (n, sql) in changes.iter().enumerate() {
            write(&mut file, &format!("before {n}"));
            other.execute_batch(sql).unwrap();
            write(&mut file, &format!("after {n}"));
            assert!(!file.is_displaced(), "{sql}");
        }
        assert_eq!(keys(&mut file).len(), 1 + 2 * changes.len());
    }
}
