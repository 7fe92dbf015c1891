//! SQLite, which runs inside the host, on a blocking thread.

mod confine;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use rusqlite::fallible_iterator::FallibleIterator;
use rusqlite::types::ValueRef;
use rusqlite::{Batch, Connection, ErrorCode, OpenFlags, Statement};
use tokio::task::JoinHandle;
use toolcell_core::text::without_bom;

use super::driver::{Answer, Driver, Fault, Pool, Query};
use super::is_script;
use super::wit::{Column, Table, Value};

pub(super) struct Sqlite {
    /// Absolute, so that SQLite never reads it as a URI or as `:memory:`.
    path: PathBuf,
    writable: bool,
    /// Each connection, with the time that the file had when it was opened.
    pool: Pool<(Connection, Option<SystemTime>)>,
}

impl Sqlite {
    /// Opens the database once, so that a wrong path or file shows at load.
    pub(super) fn open(path: PathBuf, writable: bool) -> Result<Self, String> {
        let sqlite = Self { path, writable, pool: Pool::new() };
        if is_script(&sqlite.path) && writable {
            return Err("a database that is built from a .sql script lives in memory, so it cannot be writable".into());
        }
        sqlite.connect().map(|_| sqlite)
    }

    fn connect(&self) -> Result<Connection, String> {
        let connect = || -> Result<Connection, Box<dyn std::error::Error>> {
            let connection = if self.writable {
                Connection::open(&self.path)?
            } else if !std::fs::metadata(&self.path)?.is_file() {
                return Err("it is not a file".into());
            } else if is_script(&self.path) {
                Connection::open_in_memory()?
            } else {
                Connection::open_with_flags(&self.path, OpenFlags::SQLITE_OPEN_READ_ONLY)?
            };
            confine::connection(&connection)?;
            if is_script(&self.path) {
                connection.execute_batch(without_bom(&std::fs::read_to_string(&self.path)?)).map_err(message)?;
            }
            connection.pragma_update(None, "query_only", !self.writable)?;
            connection.execute_batch("SELECT 1 FROM sqlite_schema LIMIT 0")?;
            Ok(connection)
        };
        connect().map_err(|error| format!("cannot open {}: {error}", self.path.display()))
    }

    fn run(&self, query: &Query) -> Result<Table, Fault> {
        // A file that was replaced would otherwise go on being read through its old handle.
        let modified = std::fs::metadata(&self.path).and_then(|metadata| metadata.modified()).ok();
        let mut connection = match self.pool.take() {
            Some((connection, opened)) if opened == modified => connection,
            _ => self.connect().map_err(Fault::Unavailable)?,
        };

        confine::limit(&mut connection, query)?;
        // A transaction that has read anything, as compiling may, fails where it would otherwise wait its turn to write.
        let writes = self.writable
            && confine::as_guest(&mut connection, |connection| Ok(!compile(connection, query)?.readonly()))?;
        // On any fault the connection closes, which rolls this back.
        connection.execute_batch(if writes { "BEGIN IMMEDIATE" } else { "BEGIN" })?;
        let (table, only_read) = confine::as_guest(&mut connection, |connection| self.answer(connection, query))?;
        connection.execute_batch("COMMIT")?;

        // A write leaves traces, such as temporary tables and `last_insert_rowid()`.
        if only_read {
            self.pool.keep((connection, modified));
        }
        Ok(table)
    }

    fn answer(&self, connection: &Connection, query: &Query) -> Result<(Table, bool), Fault> {
        let mut statement = compile(connection, query)?;
        let only_read = statement.readonly();
        if !only_read && !self.writable {
            return Err(Fault::ReadOnly);
        }
        bind(&mut statement, &query.parameters)?;

        let width = statement.column_count();
        let columns = (statement.columns())
            .map(|column| Column { name: column.name().to_owned(), type_name: column.decl_type().map(str::to_owned) });
        let mut answer = Answer::new(query, columns.collect());
        let mut rows = statement.raw_query();
        while let Some(row) = rows.next()? {
            if !answer.push((0..width).map(|index| Ok(cell(row.get_ref(index)?))))? {
                break;
            }
        }
        drop(rows);
        Ok((answer.finish(if only_read { 0 } else { connection.changes() }), only_read))
    }
}

impl Driver for Sqlite {
    fn dialect(&self) -> &'static str {
        "sqlite"
    }

    fn start(self: Arc<Self>, query: Query) -> JoinHandle<Result<Table, Fault>> {
        tokio::task::spawn_blocking(move || self.run(&query))
    }
}

fn compile<'a>(connection: &'a Connection, query: &Query) -> Result<Statement<'a>, Fault> {
    // `Connection::prepare` would recurse once for each further statement.
    let mut statements = Batch::new(connection, &query.statement);
    let statement = statements.next()?.ok_or_else(|| Fault::Statement("the statement is empty".into()))?;
    if !matches!(statements.next(), Ok(None)) {
        return Err(Fault::Statement("send one statement at a time".into()));
    }
    Ok(statement)
}

fn bind(statement: &mut Statement<'_>, parameters: &[Value]) -> Result<(), Fault> {
    // To SQLite `$2` is a name, whose slot depends on where it first appears.
    let number = |slot| statement.parameter_name(slot).and_then(|name| name.strip_prefix('$')?.parse().ok());
    let numbers: Vec<usize> = (1..=statement.parameter_count()).map(|slot| number(slot).unwrap_or(slot)).collect();
    let needed = numbers.iter().copied().max().unwrap_or(0);
    if needed != parameters.len() {
        return Err(Fault::parameter_count(needed, parameters.len()));
    }
    for (slot, number) in (1_usize..).zip(numbers) {
        let value = match number.checked_sub(1).and_then(|index| parameters.get(index)) {
            None => return Err(Fault::Statement("parameters start at $1".into())),
            Some(Value::Null) => ValueRef::Null,
            Some(Value::Boolean(boolean)) => ValueRef::Integer(i64::from(*boolean)),
            Some(Value::Integer(integer)) => ValueRef::Integer(*integer),
            Some(Value::Real(real)) => ValueRef::Real(*real),
            Some(Value::Text(text)) => ValueRef::Text(text.as_bytes()),
            Some(Value::Blob(bytes)) => ValueRef::Blob(bytes),
        };
        statement.raw_bind_parameter(slot, value)?;
    }
    Ok(())
}

fn cell(value: ValueRef<'_>) -> Value {
    match value {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(integer) => Value::Integer(integer),
        ValueRef::Real(real) => Value::Real(real),
        ValueRef::Text(text) => Value::Text(String::from_utf8_lossy(text).into_owned()),
        ValueRef::Blob(bytes) => Value::Blob(bytes.to_owned()),
    }
}

/// SQLite's own words, without the whole statement that rusqlite appends to some.
fn message(error: rusqlite::Error) -> String {
    match error {
        rusqlite::Error::SqlInputError { msg, .. } => msg,
        error => error.to_string(),
    }
}

impl From<rusqlite::Error> for Fault {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::ReadOnly) => Self::ReadOnly,
            Some(ErrorCode::AuthorizationForStatementDenied) => Self::Forbidden(confine::FORBIDDEN.into()),
            Some(ErrorCode::TooBig | ErrorCode::OutOfMemory) => Self::TooLarge,
            Some(ErrorCode::OperationInterrupted) => Self::Stopped,
            Some(
                ErrorCode::CannotOpen
                | ErrorCode::DatabaseBusy
                | ErrorCode::DatabaseCorrupt
                | ErrorCode::DiskFull
                | ErrorCode::NotADatabase
                | ErrorCode::SystemIoFailure,
            ) => Self::Unavailable(message(error)),
            _ => Self::Statement(message(error)),
        }
    }
}
