//! A store in one SQLite file, which the processes of one machine may share.

mod file;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use rusqlite::{Connection, OptionalExtension, Params, TransactionBehavior};
use tokio::sync::Mutex;
use toolcell_core::ToolError;
use toolcell_core::policy::meter::{self, Meter, Tally};
use toolcell_core::policy::state::{Write, Written, cost};

use super::{Fault, Store, now};

/// How long a step waits for its turn in this process, and then for another process's lock.
const PATIENCE: Duration = Duration::from_secs(5);

pub(super) struct Sqlite(Arc<Mutex<Connection>>);

impl Sqlite {
    pub(super) fn open(path: &Path) -> Result<Self, Fault> {
        Ok(Self(Arc::new(Mutex::new(file::open(path)?))))
    }

    /// Runs `step` in a transaction, off the executor. Steps queue here, so that they hold one thread between them.
    async fn transact<T: Send + 'static>(
        &self,
        writes: bool,
        step: impl FnOnce(&Connection, i64) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T, Fault> {
        let mut connection = tokio::time::timeout(PATIENCE, self.0.clone().lock_owned()).await?;
        let behavior = if writes { TransactionBehavior::Immediate } else { TransactionBehavior::Deferred };
        let task = tokio::task::spawn_blocking(move || {
            let transaction = connection.transaction_with_behavior(behavior)?;
            let answer = step(&transaction, now())?;
            transaction.commit().map(|()| answer)
        });
        Ok(task.await??)
    }
}

#[async_trait]
impl Store for Sqlite {
    async fn admit(&self, meters: &[Meter], spend: bool) -> Result<Result<(), ToolError>, Fault> {
        let meters = meters.to_vec();
        self.transact(spend, move |db, now| admit(db, &meters, spend, now)).await
    }

    async fn get(&self, space: &str, key: &str) -> Result<Option<Vec<u8>>, Fault> {
        let (space, key) = (space.to_owned(), key.to_owned());
        self.transact(false, move |db, now| get(db, &space, &key, now)).await
    }

    async fn keys(&self, space: &str, prefix: &str) -> Result<Vec<String>, Fault> {
        let (space, prefix) = (space.to_owned(), prefix.to_owned());
        self.transact(false, move |db, now| keys(db, &space, &prefix, now)).await
    }

    async fn write(&self, space: &str, change: Write) -> Result<Written, Fault> {
        let space = space.to_owned();
        self.transact(true, move |db, now| write(db, &space, &change, now)).await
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
