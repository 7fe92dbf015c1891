//! In a trigger, `last_insert_rowid()` and `changes()` tell of the statement's own writes once it has made any. Before
//! that the shell would tell of the previous statement, so they are refused.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use rusqlite::Connection;
use rusqlite::functions::FunctionFlags;

use super::SqlError;
use super::authorizer::EARLIER_QUERY;
use super::text::writes_before_counting;

/// What a statement has asked of those functions.
#[derive(Default)]
pub(super) struct Calls {
    is_too_early: AtomicBool,
    has_counted: AtomicBool,
}

impl Calls {
    /// Takes the place of SQLite's own functions, on a connection that has not written.
    pub(super) fn watch(connection: &Connection) -> rusqlite::Result<Arc<Self>> {
        let calls = Arc::new(Self::default());
        for name in ["last_insert_rowid", "changes"] {
            let calls = calls.clone();
            let flags = FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_INNOCUOUS;
            connection.create_scalar_function(name, 0, flags, move |call| {
                #[expect(unsafe_code, reason = "a function has no other way to its connection")]
                // SAFETY: the reference stays on this thread, and ends with the call.
                let connection = unsafe { call.get_connection() }?;
                Ok(calls.answer(name, &connection))
            })?;
        }
        Ok(calls)
    }

    fn answer(&self, name: &str, connection: &Connection) -> i64 {
        if name == "changes" {
            self.has_counted.store(true, Ordering::Relaxed);
            return connection.changes().cast_signed();
        }
        let rowid = connection.last_insert_rowid();
        self.is_too_early.fetch_or(rowid == 0, Ordering::Relaxed);
        rowid
    }

    /// Call it before the commit. A count of 0 may be true, so the text of the `triggers` that ask for one decides.
    pub(super) fn check(&self, connection: &Connection, triggers: &BTreeSet<String>) -> Result<(), SqlError> {
        let mut is_too_early = self.is_too_early.load(Ordering::Relaxed);
        if self.has_counted.load(Ordering::Relaxed) {
            for trigger in triggers {
                let select = "SELECT sql FROM sqlite_schema WHERE type = 'trigger' AND name = ?1";
                let sql: String = connection.query_row(select, [trigger], |row| row.get(0))?;
                is_too_early |= !writes_before_counting(&sql);
            }
        }
        if is_too_early { Err(SqlError::Forbidden(EARLIER_QUERY.into())) } else { Ok(()) }
    }
}
