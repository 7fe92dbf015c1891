//! SQL from a guest is a program that runs outside the sandbox. These settings keep it to its one database, and bound
//! the memory, stack and time that it takes.

use std::time::Duration;

use rusqlite::Connection;
use rusqlite::config::DbConfig;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::limits::Limit;

use super::{Fault, Query};

pub(super) const FORBIDDEN: &str = "ATTACH, BEGIN, COMMIT, ROLLBACK, or a PRAGMA that does not describe the tables. Each statement is a transaction already";

const HEAP_BYTES: i64 = 1 << 30;

/// Pragmas that only describe the database, whatever their argument.
const DESCRIBING: &[&str] = &[
    "foreign_key_check",
    "foreign_key_list",
    "index_info",
    "index_list",
    "index_xinfo",
    "integrity_check",
    "quick_check",
    "table_info",
    "table_list",
    "table_xinfo",
];

/// Pragmas that may be read but not set. Full-text search reads some of them itself.
const READABLE: &[&str] =
    &["data_version", "foreign_keys", "page_count", "page_size", "schema_version", "user_version"];

/// What holds for the life of a connection.
pub(super) fn connection(connection: &Connection) -> rusqlite::Result<()> {
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DEFENSIVE, true)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_TRUSTED_SCHEMA, false)?;
    // Otherwise a misspelt "column" is quietly a string.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DML, false)?;
    // This also stops `VACUUM INTO`, which attaches its target.
    connection.set_limit(Limit::SQLITE_LIMIT_ATTACHED, 0)?;
    // SQLite compiles nested SQL by recursion, on the host's stack.
    connection.set_limit(Limit::SQLITE_LIMIT_EXPR_DEPTH, 200)?;
    connection.set_limit(Limit::SQLITE_LIMIT_CTES, 500)?;
    connection.set_limit(Limit::SQLITE_LIMIT_TRIGGER_DEPTH, 32)?;
    connection.set_limit(Limit::SQLITE_LIMIT_LIKE_PATTERN_LENGTH, 1000)?;
    // Sorts and temporary tables stay off the disk, and under the heap limit, which is one for the whole process.
    connection.pragma_update(None, "temp_store", "memory")?;
    connection.pragma_update(None, "hard_heap_limit", HEAP_BYTES)
}

/// What holds for one query.
pub(super) fn limit(connection: &mut Connection, query: &Query) -> rusqlite::Result<()> {
    const STEPS_BETWEEN_CHECKS: i32 = 32;

    connection.set_limit(Limit::SQLITE_LIMIT_LENGTH, i32::try_from(query.max_bytes).unwrap_or(i32::MAX))?;
    let stop = query.stop.clone();
    connection.progress_handler(STEPS_BETWEEN_CHECKS, Some(move || stop.is_cancelled()))?;
    let stop = query.stop.clone();
    connection.busy_handler(Some(move |_| {
        std::thread::sleep(Duration::from_millis(2));
        !stop.is_cancelled()
    }))
}

/// Does `work` with only a guest's rights. After a fault the connection keeps those.
pub(super) fn as_guest<T>(
    connection: &mut Connection,
    work: impl FnOnce(&Connection) -> Result<T, Fault>,
) -> Result<T, Fault> {
    connection.authorizer(Some(authorize))?;
    let done = work(connection)?;
    connection.authorizer(None::<fn(AuthContext<'_>) -> Authorization>)?;
    Ok(done)
}

/// SQLite asks this about everything that a statement would do, while it compiles it.
fn authorize(context: AuthContext<'_>) -> Authorization {
    let allowed = match context.action {
        AuthAction::Pragma { pragma_name, pragma_value } => {
            let among = |names: &[&str]| names.iter().any(|name| name.eq_ignore_ascii_case(pragma_name));
            among(DESCRIBING) || (pragma_value.is_none() && among(READABLE))
        }
        AuthAction::Function { function_name } => !matches!(function_name, "load_extension" | "fts3_tokenizer"),
        // `Unknown` includes an ATTACH whose file name is computed.
        AuthAction::Attach { .. } | AuthAction::Transaction { .. } | AuthAction::Unknown { .. } => false,
        _ => true,
    };
    if allowed { Authorization::Allow } else { Authorization::Deny }
}
