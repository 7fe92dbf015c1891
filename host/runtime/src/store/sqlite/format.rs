//! Makes a store's file, or checks that it is one.

use std::fs::DirBuilder;
use std::path::Path;
use std::time::{Duration, Instant};

use rusqlite::{Connection, ErrorCode, TransactionBehavior};

use super::mixed;
use super::overwrite::{self, Seen};
use super::{Cause, WAIT};

const APPLICATION_ID: i32 = i32::from_be_bytes(*b"tcel");
const VERSION: i32 = 1;

pub(super) fn open(path: &Path) -> Result<Connection, Cause> {
    let mut folders = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut folders, 0o700);
    folders.recursive(true).create(path.parent().unwrap_or(path))?;

    let db = Connection::open(path)?;
    db.busy_timeout(WAIT)?;
    Ok(db)
}

pub(super) fn prepare(db: &mut Connection, seen: &mut Seen) -> Result<(), Cause> {
    // The host makes each checkpoint itself, so that it can look for a copy before and after.
    db.execute_batch("PRAGMA wal_autocheckpoint = 0; PRAGMA journal_size_limit = 0")?;
    check_or_create_schema(db, seen)?;
    use_write_ahead_log(db)?;
    // The first read also makes the log's files.
    mixed::check(db)
}

fn check_or_create_schema(db: &mut Connection, seen: &mut Seen) -> Result<(), Cause> {
    let db = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
    seen.check_first(&db)?;
    let number = |sql| db.query_row(sql, [], |row| row.get::<_, i32>(0));
    match (number("PRAGMA application_id")?, number("PRAGMA user_version")?) {
        (APPLICATION_ID, VERSION) => {}
        (APPLICATION_ID, other) => Err(format!("its format is version {other}, and this toolcell reads {VERSION}"))?,
        (0, 0) if number("SELECT count(*) FROM sqlite_schema")? == 0 => {
            db.execute_batch(include_str!("schema.sql"))?;
            db.pragma_update(None, "application_id", APPLICATION_ID)?;
            db.pragma_update(None, "user_version", VERSION)?;
            overwrite::number_new_store(&db)?;
        }
        _ => Err("it is another program's database")?,
    }
    mixed::add_tables(&db)?;
    Ok(db.commit()?)
}

/// SQLite does not wait for the lock that this switch needs, and processes that start together compete for it.
fn use_write_ahead_log(db: &Connection) -> rusqlite::Result<()> {
    let started = Instant::now();
    loop {
        match db.pragma_update(None, "journal_mode", "WAL") {
            Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) && started.elapsed() < WAIT => {
                std::thread::sleep(Duration::from_millis(5));
            }
            outcome => return outcome,
        }
    }
}
