//! The store's steps, as data that can be sent to a worker.

use rusqlite::{Connection, OptionalExtension, Params};
use serde::{Deserialize, Serialize};
use toolcell_core::ToolError;
use toolcell_core::policy::meter::{self, Meter, Tally};
use toolcell_core::policy::state::{Write, Written, cost};

use super::file::{ON_DISK, OUTLIVES_PROCESS, StoreFile};
use crate::store::StoreError;

#[derive(Serialize, Deserialize)]
pub(super) enum Step {
    Admit { meters: Vec<Meter>, spend: bool },
    Get { space: String, key: String },
    Keys { space: String, prefix: String },
    Write { space: String, change: Write },
    Close,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Answer {
    Admitted(#[serde(with = "crate::child::message::as_json")] Result<(), ToolError>),
    Value(Option<Vec<u8>>),
    Keys(Vec<String>),
    Written(Written),
    Closed,
}

impl Step {
    /// Does it, and blocks meanwhile.
    pub(super) fn apply(&self, file: &mut StoreFile) -> Result<Answer, StoreError> {
        match self {
            Self::Admit { meters, spend } => {
                let sync = spend.then_some(OUTLIVES_PROCESS);
                file.transact(sync, |db, now| admit(db, meters, *spend, now)).map(Answer::Admitted)
            }
            Self::Get { space, key } => file.transact(None, |db, now| get(db, space, key, now)).map(Answer::Value),
            Self::Keys { space, prefix } => {
                file.transact(None, |db, now| keys(db, space, prefix, now)).map(Answer::Keys)
            }
            Self::Write { space, change } => {
                file.transact(Some(ON_DISK), |db, now| write(db, space, change, now)).map(Answer::Written)
            }
            Self::Close => {
                file.close();
                Ok(Answer::Closed)
            }
        }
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
    let written = write.outcome(get(db, space, &write.key, now)?.as_deref(), used.unsigned_abs());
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
