//! A store in one SQLite file, which the processes of one machine may share.

mod file;
mod format;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use rusqlite::{Connection, ErrorCode, OptionalExtension, Params, TransactionBehavior};
use tokio::sync::Mutex;
use toolcell_core::ToolError;
use toolcell_core::policy::meter::{self, Meter, Tally};
use toolcell_core::policy::state::{Write, Written, cost};

use self::file::StoreFile;
use super::fault::Cause;
use super::{Fault, Store, now};

/// How long a step waits for its turn in this process, and then for another process's lock.
const WAIT: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, PartialEq)]
enum Access {
    Read,
    /// It is in the kernel's hands once it commits, so it outlives the process without each call waiting for the disk.
    Count,
    /// It is on the disk once it commits.
    Write,
}

pub(super) struct Sqlite(Arc<Mutex<StoreFile>>);

impl Sqlite {
    pub(super) fn open(path: &Path) -> Result<Self, Cause> {
        Ok(Self(Arc::new(Mutex::new(StoreFile::open(path)?))))
    }

    /// Runs `step` in a transaction, off the executor. Steps queue here, so that they hold one thread between them.
    async fn transact<T: Send + 'static>(
        &self,
        access: Access,
        step: impl FnOnce(&Connection, i64) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, Fault> {
        let mut file = tokio::time::timeout(WAIT, self.0.clone().lock_owned()).await.map_err(Fault::down)?;
        let writes = access != Access::Read;
        let behavior = if writes { TransactionBehavior::Immediate } else { TransactionBehavior::Deferred };
        let task = tokio::task::spawn_blocking(move || {
            let connection = file.connection().map_err(Fault::Down)?;
            if writes {
                let sync = if access == Access::Write { "FULL" } else { "NORMAL" };
                connection.pragma_update(None, "synchronous", sync).map_err(Fault::down)?;
            }
            let transaction = connection.transaction_with_behavior(behavior).map_err(Fault::down)?;
            let answer = step(&transaction, now()).map_err(Fault::down)?;
            transaction.commit().map_err(|error| match error.sqlite_error_code() {
                Some(ErrorCode::DiskFull) => Fault::Full(error.into()),
                _ => Fault::Unconfirmed(error.into()),
            })?;
            if writes && !file.is_in_place() {
                return Err(Fault::Unconfirmed("its file was removed or replaced during a write".into()));
            }
            Ok(answer)
        });
        task.await.map_err(|panic| Fault::Unconfirmed(panic.into()))?
    }
}

#[async_trait]
impl Store for Sqlite {
    async fn admit(&self, meters: &[Meter], spend: bool) -> Result<Result<(), ToolError>, Fault> {
        let meters = meters.to_vec();
        self.transact(if spend { Access::Count } else { Access::Read }, move |db, now| admit(db, &meters, spend, now))
            .await
    }

    async fn get(&self, space: &str, key: &str) -> Result<Option<Vec<u8>>, Fault> {
        let (space, key) = (space.to_owned(), key.to_owned());
        self.transact(Access::Read, move |db, now| get(db, &space, &key, now)).await
    }

    async fn keys(&self, space: &str, prefix: &str) -> Result<Vec<String>, Fault> {
        let (space, prefix) = (space.to_owned(), prefix.to_owned());
        self.transact(Access::Read, move |db, now| keys(db, &space, &prefix, now)).await
    }

    async fn write(&self, space: &str, change: Write) -> Result<Written, Fault> {
        let space = space.to_owned();
        self.transact(Access::Write, move |db, now| write(db, &space, &change, now)).await
    }
}

fn admit(db: &Connection, meters: &[Meter], spend: bool, now: i64) -> rusqlite::Result<Result<(), ToolError>> {
    let mut select = db.prepare_cached("SELECT level, at FROM tallies WHERE key = ?")?;
    let before = meters.iter().map(|meter| {
        let tally = select.query_row([&**meter.key()], |row| Ok(Tally { level: row.get(0)?, at: row.get(1)? }));
        tally.optional().map(Option::unwrap_or_default)
    });
    let verdict = meter::admit(meters, before.collect::<Result<_, _>>()?, now);
    if spend && let Ok(after) = &verdict {
        execute(db, "DELETE FROM tallies WHERE expires <= ?", [now])?;
        for (meter, tally) in meters.iter().zip(after) {
            let row = (&**meter.key(), tally.level, tally.at, now + meter.period());
            execute(db, "REPLACE INTO tallies VALUES (?, ?, ?, ?)", row)?;
        }
    }
    Ok(verdict.map(drop))
}

fn get(db: &Connection, space: &str, key: &str, now: i64) -> rusqlite::Result<Option<Vec<u8>>> {
    db.prepare_cached("SELECT value FROM entries WHERE space = ? AND key = ? AND (expires IS NULL OR expires > ?)")?
        .query_row((space, key, now), |row| row.get(0))
        .optional()
}

fn keys(db: &Connection, space: &str, prefix: &str, now: i64) -> rusqlite::Result<Vec<String>> {
    let sql = "SELECT key FROM entries WHERE space = ? AND key >= ? AND (expires IS NULL OR expires > ?) ORDER BY key";
    db.prepare_cached(sql)?
        .query_map((space, prefix, now), |row| row.get::<_, String>(0))?
        .take_while(|key| key.as_ref().map_or(true, |key| key.starts_with(prefix)))
        .collect()
}

fn write(db: &Connection, space: &str, write: &Write, now: i64) -> rusqlite::Result<Written> {
    execute(db, "DELETE FROM entries WHERE expires <= ?", [now])?;
    let mut select = db.prepare_cached("SELECT used FROM spaces WHERE space = ?")?;
    let used: i64 = select.query_row([space], |row| row.get(0)).optional()?.unwrap_or(0);
    let written = write.judge(get(db, space, &write.key, now)?.as_deref(), used.unsigned_abs());
    if let Written::Done { .. } = written {
        execute(db, "DELETE FROM entries WHERE space = ? AND key = ?", (space, &write.key))?;
        if let Some(value) = &write.value {
            let expires = write.lifetime().map(|lifetime| now + lifetime);
            let row = (space, &write.key, cost(&write.key, Some(value)).cast_signed(), expires, value);
            execute(db, "INSERT INTO entries VALUES (?, ?, ?, ?, ?)", row)?;
        }
    }
    Ok(written)
}

fn execute(db: &Connection, sql: &str, params: impl Params) -> rusqlite::Result<usize> {
    db.prepare_cached(sql)?.execute(params)
}
