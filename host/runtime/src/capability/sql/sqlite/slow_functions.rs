//! SQLite can be stopped between the steps of a query, but not inside a function. The time of these grows with the
//! product of two arguments' lengths, so where no process can be killed, that product is capped.

use std::sync::Arc;

use parking_lot::Mutex;
use rusqlite::functions::{Context, FunctionFlags};
use rusqlite::limits::Limit;
use rusqlite::types::Value;
use rusqlite::{Connection, Error, ffi, params_from_iter};
use tokio_util::sync::CancellationToken;

/// For functions that compare whole runs of bytes at a time. Either cap is about a second's work.
const BY_RUN: u64 = 1 << 32;
const BY_CHARACTER: u64 = 1 << 28;

/// Each name, with its number of arguments and its cap.
const FUNCTIONS: &[(&str, u8, u64)] = &[
    ("glob", 2, BY_CHARACTER),
    ("instr", 2, BY_RUN),
    ("json_patch", 2, BY_RUN),
    ("jsonb_patch", 2, BY_RUN),
    ("like", 2, BY_CHARACTER),
    ("like", 3, BY_CHARACTER),
    ("ltrim", 2, BY_CHARACTER),
    ("replace", 3, BY_RUN),
    ("rtrim", 2, BY_CHARACTER),
    ("trim", 2, BY_CHARACTER),
    ("unhex", 2, BY_CHARACTER),
];

/// How SQLite marks text as JSON.
const JSON_SUBTYPE: u32 = b'J' as u32;

/// Puts a check in front of each function, for one query. SQLite's own still does the work, on a second connection.
pub(super) fn bound(connection: &Connection, stop: &CancellationToken) -> rusqlite::Result<()> {
    let flags = FunctionFlags::SQLITE_UTF8
        | FunctionFlags::SQLITE_DETERMINISTIC
        | FunctionFlags::SQLITE_INNOCUOUS
        | FunctionFlags::SQLITE_RESULT_SUBTYPE;
    let max_length = connection.limit(Limit::SQLITE_LIMIT_LENGTH)?;
    let plain = Arc::new(Mutex::new(None));
    for &(name, arguments, cap) in FUNCTIONS {
        let (plain, stop) = (plain.clone(), stop.clone());
        let select = format!("SELECT {name}({})", vec!["?"; arguments.into()].join(", "));
        connection.create_scalar_function(name, arguments.into(), flags, move |call| {
            if stop.is_cancelled() {
                return Err(Error::SqliteFailure(ffi::Error::new(ffi::SQLITE_INTERRUPT), None));
            }
            let length = |index| call.get_raw(index).as_bytes().map_or(1, |bytes| bytes.len() as u64);
            if length(0) * length(1) > cap {
                let message = format!("{name} is too slow for values of {} and {} bytes", length(0), length(1));
                return Err(Error::UserFunctionError(message.into()));
            }
            let value = evaluate(&mut plain.lock(), max_length, &select, call)?;
            Ok((value, (name == "json_patch").then_some(JSON_SUBTYPE)))
        })?;
    }
    Ok(())
}

fn evaluate(
    plain: &mut Option<Connection>,
    max_length: i32,
    select: &str,
    call: &Context<'_>,
) -> rusqlite::Result<Value> {
    let plain = match plain {
        Some(plain) => plain,
        None => plain.insert(Connection::open_in_memory()?),
    };
    plain.set_limit(Limit::SQLITE_LIMIT_LENGTH, max_length)?;
    // It matches a pattern by recursion, on the stack.
    plain.set_limit(Limit::SQLITE_LIMIT_LIKE_PATTERN_LENGTH, 1000)?;
    let arguments = params_from_iter((0..call.len()).map(|index| call.get_raw(index)));
    plain.prepare_cached(select)?.query_row(arguments, |row| row.get(0))
}
