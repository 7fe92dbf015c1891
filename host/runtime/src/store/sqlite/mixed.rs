//! Refuses a store that holds pages of two files.
//!
//! Every write names its log in `last_write`. The first write to a log also puts that name, and the previous log's, in
//! the older of two other tables. So the three disagree if a log, or any part of it, lies on a file that has had other
//! writes from a host. A backup is such a file even for the next log, since an empty write reaches the file first,
//! unless another program's read holds that write back.

use std::fs::{File, Metadata, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::time::SystemTime;

use rusqlite::{Connection, ErrorCode, OptionalExtension};

use super::{Cause, error_code};
use crate::file::with_suffix;

/// The serial number of a file that may be mixed. It is below any other.
pub(super) const MARK: i32 = -(1 << 29);
/// In the header of SQLite's database.
const SERIAL_OFFSET: u64 = 40;
/// In the header of its log, the random number that it picks each time it starts the log again.
const SALT_OFFSET: u64 = 16;

#[derive(Debug, thiserror::Error)]
#[error(
    "it is damaged, or was copied over during a write; move its -wal file away, if it has one, and restore a backup"
)]
pub(super) struct Mixed;

/// Whether `cause` may come from a log that is another file's.
pub(super) fn may_explain(cause: &Cause) -> bool {
    cause.is::<Mixed>() || matches!(error_code(cause), Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
}

/// An earlier release made none, and a user who resets the store may empty them.
pub(super) fn add_tables(db: &Connection) -> rusqlite::Result<()> {
    let has_row = db.table_exists(None, "last_write")? && db.prepare("SELECT 1 FROM last_write")?.exists([])?;
    if has_row { Ok(()) } else { db.execute_batch(include_str!("mixed.sql")) }
}

pub(super) fn check(db: &Connection) -> Result<(), Cause> {
    let sql = "SELECT 1 FROM last_write, last_log_a AS a, last_log_b AS b
        WHERE (a.log, a.previous) = (last_write.log, b.log) OR (b.log, b.previous) = (last_write.log, a.log)";
    Ok(db.prepare_cached(sql)?.query_row([], |_| Ok(())).optional()?.ok_or(Mixed)?)
}

/// Other programs' writes leave no name, so this reads the whole store, in the rare case that it changed after its log.
pub(super) fn is_damaged_by_log(db: &Connection, path: &Path) -> bool {
    let (Ok(file), Ok(log)) = (path.metadata(), with_suffix(path, "-wal").metadata()) else { return false };
    log.len() > 0
        && changed(&file) > log.modified().ok()
        && match db.query_row("PRAGMA integrity_check(1)", [], |row| row.get::<_, String>(0)) {
            Ok(verdict) => verdict != "ok",
            Err(error) => error.sqlite_error_code() == Some(ErrorCode::DatabaseCorrupt),
        }
}

/// `cp -p` cannot set this back.
#[cfg(unix)]
fn changed(file: &Metadata) -> Option<SystemTime> {
    use std::os::unix::fs::MetadataExt;
    SystemTime::UNIX_EPOCH
        .checked_add(std::time::Duration::new(file.ctime().try_into().ok()?, file.ctime_nsec().try_into().ok()?))
}

#[cfg(not(unix))]
fn changed(file: &Metadata) -> Option<SystemTime> {
    file.modified().ok()
}

/// A write that changes no quota or state.
pub(super) fn write_nothing(db: &Connection) -> rusqlite::Result<()> {
    db.execute_batch("UPDATE last_write SET count = count + 1")
}

/// Ends a transaction that has changed a row. Gives whether it is the first in its log.
pub(super) fn record_write(db: &Connection, log: &Path) -> Result<bool, Cause> {
    // SQLite decides whether to start the log again as it writes the first page, so that row's page goes first.
    db.cache_flush()?;
    let (mut log, mut salt) = (File::open(log)?, [0; 8]);
    log.seek(SeekFrom::Start(SALT_OFFSET))?;
    log.read_exact(&mut salt)?;
    let (name, mut is_first) = ([i64::from_be_bytes(salt)], false);
    for table in ["last_log_a", "last_log_b"] {
        let last = "(SELECT log FROM last_write)";
        let sql = format!("UPDATE {table} SET log = ?1, previous = {last} WHERE {last} NOT IN (?1, log)");
        is_first |= db.prepare_cached(&sql)?.execute(name)? > 0;
    }
    // SQLite logs a page only if it changes.
    db.prepare_cached("UPDATE last_write SET log = ?1, count = count + 1")?.execute(name)?;
    Ok(is_first)
}

/// Has the file refused until it is copied over again. Hosts that have it open see its serial number fall.
///
/// SQLite may be unable to write to such a file, so this goes around it. That drops this process's locks.
pub(super) fn mark(path: &Path) -> io::Result<()> {
    let mut file = OpenOptions::new().write(true).open(path)?;
    file.seek(SeekFrom::Start(SERIAL_OFFSET))?;
    file.write_all(&MARK.to_be_bytes())?;
    file.sync_data()
}
