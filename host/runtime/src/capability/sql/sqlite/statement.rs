//! One statement from a guest. It does what it would do in the `sqlite3` shell, or it is refused.

use rusqlite::fallible_iterator::FallibleIterator;
use rusqlite::types::ValueRef;
use rusqlite::{Batch, Connection, Statement};

use super::authorizer::{self, as_guest};
use super::cascade::CASCADE;
use super::earlier_query::EARLIER_QUERY;
use super::text::{Text, Verb};
use super::{Request, SqlError, Value, cascade, earlier_query, parameters};
use crate::capability::sql::driver::Answer;
use crate::capability::sql::wit::{Column, Table};

/// Runs it in the transaction that is open. Gives its table, and whether it wrote.
pub(super) fn run(
    connection: &mut Connection,
    text: &Text<'_>,
    request: &Request,
    writable: bool,
) -> Result<(Table, bool), SqlError> {
    if text.verb == Verb::Vacuum {
        return Err(SqlError::Forbidden("VACUUM, which cannot run in the transaction that each query has".into()));
    }
    // It compares with the connection's last query. The authorizer has to allow it, for full-text search.
    if text.names(if text.verb == Verb::Pragma { "data_version" } else { "pragma_data_version" }) {
        return Err(SqlError::Forbidden(authorizer::PRAGMA.into()));
    }
    refuse_unknown_names(connection, text)?;
    let writes = match writable && text.verb.writes() {
        true => Some(as_guest(connection, |connection| compile(connection, text.sql).map(drop))?.1),
        false => None,
    };
    earlier_query::forbid(connection, text.sql, writes.as_ref())?;
    if let (Some(actions), Verb::Insert | Verb::Update | Verb::Drop) = (&writes, text.verb) {
        cascade::forbid(connection, text.verb, actions)?;
    }
    match as_guest(connection, |connection| answer(connection, text, request, writable)) {
        // These refusals are raised as the statement runs, so SQLite reports them as its own errors.
        Err(SqlError::Statement(message)) if [CASCADE, EARLIER_QUERY].contains(&&*message) => {
            Err(SqlError::Forbidden(message))
        }
        outcome => Ok(outcome?.0),
    }
}

/// SQLite takes a `"name"` that it does not know for a string, which hides a misspelt column. Stored views, triggers
/// and checks rely on that, so it stays on, and the statement's own names are tried in other quotes.
fn refuse_unknown_names(connection: &mut Connection, text: &Text<'_>) -> Result<(), SqlError> {
    let only_defines = text.verb == Verb::Define && !text.has("SELECT") && !text.has("INDEX");
    let Some(strict) = text.with_strict_names().filter(|_| !only_defines) else { return Ok(()) };
    match as_guest(connection, |connection| compile(connection, &strict).map(drop)) {
        Err(SqlError::Statement(message)) if message.starts_with("no such column") => {
            Err(SqlError::Statement(format!("{message} (double quotes are for names, and single quotes for text)")))
        }
        // Any other mistake is better told in the statement's own spelling.
        Ok(_) | Err(SqlError::Statement(_)) => Ok(()),
        Err(error) => Err(error),
    }
}

fn answer(
    connection: &Connection,
    text: &Text<'_>,
    request: &Request,
    writable: bool,
) -> Result<(Table, bool), SqlError> {
    let mut statement = compile(connection, text.sql)?;
    let writes = !statement.readonly() && statement.is_explain() == 0;
    if writes && !writable {
        return Err(SqlError::ReadOnly);
    }
    parameters::bind(&mut statement, text, &request.parameters)?;

    let width = statement.column_count();
    let columns = (statement.columns())
        .map(|column| Column { name: column.name().to_owned(), type_name: column.decl_type().map(str::to_owned) });
    let mut answer = Answer::new(request, columns.collect());
    let mut rows = statement.raw_query();
    while let Some(row) = rows.next()? {
        // A write can still fail after its last row, so it runs to its end.
        if !answer.push((0..width).map(|index| Ok(cell(row.get_ref(index)?))))? && !writes {
            break;
        }
    }
    drop(rows);
    // After any other statement, SQLite's count is of the rows that it changed for its own ends.
    let has_count = writes && matches!(text.verb, Verb::Insert | Verb::Update | Verb::Delete);
    let table = match if has_count { connection.changes() } else { 0 } {
        // Triggers wrote in its place, as they do for a view.
        0 if has_count && connection.total_changes() > 0 => answer.finish_uncounted(),
        changed => answer.finish(changed),
    };
    Ok((table, writes))
}

fn compile<'a>(connection: &'a Connection, sql: &str) -> Result<Statement<'a>, SqlError> {
    // `Connection::prepare` would recurse once for each further statement.
    let mut statements = Batch::new(connection, sql);
    let statement = statements.next()?.ok_or_else(|| SqlError::Statement("the statement is empty".into()))?;
    if !matches!(statements.next(), Ok(None)) {
        return Err(SqlError::Statement("send one statement at a time".into()));
    }
    Ok(statement)
}

fn cell(value: ValueRef<'_>) -> Value {
    match value {
        ValueRef::Null => Value::Null,
        ValueRef::Integer(integer) => Value::Integer(integer),
        ValueRef::Real(real) => Value::Real(real),
        // SQLite stores any bytes as text.
        ValueRef::Text(text) => {
            String::from_utf8(text.to_owned()).map_or_else(|other| Value::Blob(other.into_bytes()), Value::Text)
        }
        ValueRef::Blob(bytes) => Value::Blob(bytes.to_owned()),
    }
}
