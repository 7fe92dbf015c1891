//! `last_insert_rowid()` and `changes()` tell of a statement's own writes once it has made any, as in a trigger. Before
//! that the shell would tell of the previous statement, so they are refused. `total_changes()` always is.

use rusqlite::Connection;
use rusqlite::functions::FunctionFlags;

use super::authorizer::Actions;
use super::text::counts_before_writing;

pub(super) const EARLIER_QUERY: &str = "last_insert_rowid(), changes() or total_changes(). Each query commits alone, \
    and knows nothing of the one before. Use RETURNING instead";

/// Takes the place of SQLite's own functions. If `sql` is to write, `writes` has its actions, and the connection must
/// not have written yet.
pub(super) fn forbid(connection: &Connection, sql: &str, writes: Option<&Actions>) -> rusqlite::Result<()> {
    let is_write = writes.is_some();
    // A count of 0 comes both before any write and after one that changed no row. Only the text tells which.
    let allows_zero_changes = match writes {
        Some(actions) => !counts_before_writing(sql) && !schema_counts_before_writing(connection, actions)?,
        None => false,
    };
    for name in ["last_insert_rowid", "changes", "total_changes"] {
        let flags = FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_INNOCUOUS;
        connection.create_scalar_function(name, 0, flags, move |call| {
            #[expect(unsafe_code, reason = "a function has no other way to its connection")]
            // SAFETY: the reference stays on this thread, and ends with the call.
            let connection = unsafe { call.get_connection() }?;
            match (name, connection.last_insert_rowid(), connection.changes()) {
                ("last_insert_rowid", rowid, _) if is_write && rowid != 0 => Ok(rowid),
                ("changes", _, count) if is_write && (count > 0 || allows_zero_changes) => Ok(count.cast_signed()),
                _ => Err(rusqlite::Error::UserFunctionError(EARLIER_QUERY.into())),
            }
        })?;
    }
    Ok(())
}

fn schema_counts_before_writing(connection: &Connection, actions: &Actions) -> rusqlite::Result<bool> {
    let mut statement =
        connection.prepare("SELECT lower(name), sql FROM sqlite_schema WHERE instr(lower(sql), 'changes')")?;
    let mut rows = statement.query([])?;
    while let Some(row) = rows.next()? {
        let text = |index| Ok::<_, rusqlite::Error>(String::from_utf8_lossy(row.get_ref(index)?.as_bytes()?));
        if actions.objects_with_code.contains(&*text(0)?) && counts_before_writing(&text(1)?) {
            return Ok(true);
        }
    }
    Ok(false)
}
