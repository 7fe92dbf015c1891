//! A connection. SQL from a guest is a program that runs outside the sandbox, so these settings keep it to its one
//! database, and bound the memory, stack and time that it takes.

use std::time::Duration;

use rusqlite::config::DbConfig;
use rusqlite::limits::Limit;
use rusqlite::{Connection, OpenFlags, ffi};
use tokio_util::sync::CancellationToken;
use toolcell_core::text::read_text;

use super::text::Text;
use super::{Request, SqlError, Target, error, is_script, math, slow_functions, statement};
use crate::capability::sql::wit::Table;
use crate::file::FileVersion;

/// Where SQLite runs.
#[derive(Clone, Copy)]
pub(super) enum RunsIn {
    /// In the host, where nothing can stop a function that has started.
    Host,
    /// In a process that the host can kill.
    Worker,
}

/// Runs queries one after another, on a connection that it keeps until a query writes or fails.
pub(super) struct Session {
    runs_in: RunsIn,
    max_heap: u64,
    kept: Option<(Connection, FileVersion)>,
}

impl Session {
    pub(super) fn new(runs_in: RunsIn, max_heap: u64) -> Self {
        Self { runs_in, max_heap, kept: None }
    }

    /// Opens the database and reads its schema, which also rolls back a write that was killed. With `create`, a
    /// writable database that is missing is made.
    pub(super) fn check(&self, target: &Target, create: bool) -> Result<(), SqlError> {
        let create = create && target.writable;
        if !create {
            version_of(target)?;
        }
        let connection = self.open(target, create)?;
        Ok(read_schema(&connection, target)?)
    }

    /// Runs `request` in a transaction of its own. `before_commit` is called only for a write.
    pub(super) fn run(
        &mut self,
        target: &Target,
        request: &Request,
        stop: &CancellationToken,
        before_commit: impl FnOnce(),
    ) -> Result<Table, SqlError> {
        let kept = self.kept.take();
        let version = version_of(target)?;
        let mut connection = match kept.filter(|(_, opened)| *opened == version) {
            Some((connection, _)) => connection,
            None => self.open(target, false).map_err(|error| match error {
                SqlError::Statement(cause) => SqlError::Unavailable(cause),
                error => error,
            })?,
        };
        limit(&mut connection, request, stop)?;
        if let RunsIn::Host = self.runs_in {
            slow_functions::bound(&connection, stop)?;
        }
        let text = Text::new(&request.statement);
        // A transaction that has read anything fails where it would otherwise wait for the write lock.
        // On any error the connection closes, which rolls this back.
        connection.execute_batch(if target.writable && text.verb.writes() { "BEGIN IMMEDIATE" } else { "BEGIN" })?;
        read_schema(&connection, target)?;
        let (table, wrote) = statement::run(&mut connection, &text, request, target.writable)?;
        if wrote {
            before_commit();
            connection.execute_batch("COMMIT").map_err(error::at_commit)?;
        } else {
            connection.execute_batch("ROLLBACK")?;
            self.kept = Some((connection, version));
        }
        Ok(table)
    }

    fn open(&self, target: &Target, create: bool) -> Result<Connection, SqlError> {
        let access = match (target.writable, create) {
            (false, _) => OpenFlags::SQLITE_OPEN_READ_ONLY,
            (true, false) => OpenFlags::SQLITE_OPEN_READ_WRITE,
            (true, true) => OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE,
        };
        let connection = match is_script(target.path()) {
            true => Connection::open_in_memory()?,
            false => Connection::open_with_flags(target.path(), access)?,
        };
        confine(&connection, self.max_heap)?;
        math::register(&connection)?;
        if is_script(target.path()) {
            let script = std::fs::File::open(target.path()).and_then(read_text).map_err(SqlError::unavailable)?;
            connection.execute_batch(&script)?;
        }
        connection.pragma_update(None, "query_only", !target.writable)?;
        Ok(connection)
    }
}

/// It shows that the file was replaced, which would otherwise go on being read through its old handle.
fn version_of(target: &Target) -> Result<FileVersion, SqlError> {
    let file = std::fs::metadata(target.path()).map_err(SqlError::unavailable)?;
    if file.is_file() { Ok(FileVersion::new(&file)) } else { Err(SqlError::unavailable("it is not a file")) }
}

/// Brings the connection's copy of the schema up to date, which compiling a statement does not.
fn read_schema(connection: &Connection, target: &Target) -> rusqlite::Result<()> {
    const READ: &str = "SELECT 1 FROM sqlite_schema LIMIT 0";
    match connection.execute_batch(READ) {
        // A writer was killed, and nobody can read until a connection that may write has restored the last commit.
        Err(error) if error.sqlite_extended_error_code() == Some(ffi::SQLITE_READONLY_ROLLBACK) => {
            Connection::open_with_flags(target.path(), OpenFlags::SQLITE_OPEN_READ_WRITE)?.execute_batch(READ)?;
            connection.execute_batch(READ)
        }
        outcome => outcome,
    }
}

/// What holds for the life of a connection.
fn confine(connection: &Connection, max_heap: u64) -> rusqlite::Result<()> {
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DEFENSIVE, true)?;
    // A view may then use `MATCH`. It still can do nothing that a guest's own statement cannot.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_TRUSTED_SCHEMA, true)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_FKEY, true)?;
    // This also stops `VACUUM INTO`, which attaches its target.
    connection.set_limit(Limit::SQLITE_LIMIT_ATTACHED, 0)?;
    // SQLite compiles nested SQL by recursion, on the stack.
    connection.set_limit(Limit::SQLITE_LIMIT_EXPR_DEPTH, 200)?;
    connection.set_limit(Limit::SQLITE_LIMIT_CTES, 500)?;
    connection.set_limit(Limit::SQLITE_LIMIT_TRIGGER_DEPTH, 32)?;
    connection.set_limit(Limit::SQLITE_LIMIT_LIKE_PATTERN_LENGTH, 1000)?;
    // Sorts and temporary tables stay off the disk, and under the heap limit, which is one for the whole process.
    connection.pragma_update(None, "temp_store", "memory")?;
    connection.pragma_update(None, "hard_heap_limit", max_heap.cast_signed())
}

/// What holds for one query.
fn limit(connection: &mut Connection, request: &Request, stop: &CancellationToken) -> rusqlite::Result<()> {
    const STEPS_BETWEEN_CHECKS: i32 = 32;

    connection.set_limit(Limit::SQLITE_LIMIT_LENGTH, i32::try_from(request.max_bytes).unwrap_or(i32::MAX))?;
    let (running, waiting) = (stop.clone(), stop.clone());
    connection.progress_handler(STEPS_BETWEEN_CHECKS, Some(move || running.is_cancelled()))?;
    connection.busy_handler(Some(move |_| {
        std::thread::sleep(Duration::from_millis(2));
        !waiting.is_cancelled()
    }))
}
