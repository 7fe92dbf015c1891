//! What a guest's statement may do. SQLite asks about each action while it compiles the statement.

use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::Mutex;
use rusqlite::Connection;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};

use super::SqlError;

const TRANSACTION: &str = "a transaction or a savepoint. Each query commits alone, in a transaction of its own";
const TEMPORARY: &str =
    "a TEMP table, view, index or trigger. Each query commits alone, so the next would not find it. Use WITH instead";
pub(super) const PRAGMA: &str =
    "a PRAGMA that does not describe the tables. Each query commits alone, and keeps no setting for the next";
const OUTSIDE: &str = "ATTACH or an extension, which would reach outside the database";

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

/// What SQLite told of a statement.
#[derive(Default)]
pub(super) struct Actions {
    /// The tables that are updated or deleted from outside any trigger, which is how a foreign key's action shows.
    pub(super) changed_tables: BTreeSet<String>,
    pub(super) dropped_table: Option<String>,
    /// The table that an `UPDATE` statement names.
    pub(super) first_updated_table: Option<String>,
    pub(super) tables_that_triggers_delete_from: BTreeSet<String>,
    /// The triggers and views that may run, and the tables whose defaults and checks may, in lower case.
    pub(super) objects_with_code: BTreeSet<String>,
    refusal: Option<&'static str>,
}

/// Does `work` with only a guest's rights.
pub(super) fn as_guest<T>(
    connection: &mut Connection,
    work: impl FnOnce(&Connection) -> Result<T, SqlError>,
) -> Result<(T, Actions), SqlError> {
    let shared = Arc::new(Mutex::new(Actions::default()));
    let actions = shared.clone();
    connection.authorizer(Some(move |context: AuthContext<'_>| actions.lock().authorize(context)))?;
    let outcome = work(connection);
    connection.authorizer(None::<fn(AuthContext<'_>) -> Authorization>)?;
    let actions = std::mem::take(&mut *shared.lock());
    match (outcome, actions.refusal) {
        (Err(_), Some(reason)) => Err(SqlError::Forbidden(reason.into())),
        (outcome, _) => Ok((outcome?, actions)),
    }
}

impl Actions {
    fn authorize(&mut self, context: AuthContext<'_>) -> Authorization {
        self.note(context);
        let Some(reason) = objection(context) else { return Authorization::Allow };
        self.refusal.get_or_insert(reason);
        Authorization::Deny
    }

    fn note(&mut self, context: AuthContext<'_>) {
        if let AuthAction::Update { table_name, .. } = context.action {
            self.first_updated_table.get_or_insert_with(|| table_name.to_owned());
        }
        if let AuthAction::Insert { table_name } | AuthAction::Update { table_name, .. } = context.action {
            self.objects_with_code.insert(table_name.to_ascii_lowercase());
        }
        self.objects_with_code.extend(context.accessor.map(str::to_ascii_lowercase));
        match (context.action, context.accessor) {
            (AuthAction::Delete { table_name }, Some(_)) => {
                self.tables_that_triggers_delete_from.insert(table_name.to_owned());
            }
            (AuthAction::Update { table_name, .. } | AuthAction::Delete { table_name }, None) => {
                self.changed_tables.insert(table_name.to_owned());
            }
            (AuthAction::DropTable { table_name }, _) => self.dropped_table = Some(table_name.to_owned()),
            _ => {}
        }
    }
}

fn objection(context: AuthContext<'_>) -> Option<&'static str> {
    match context.action {
        AuthAction::Transaction { .. } | AuthAction::Savepoint { .. } => Some(TRANSACTION),
        // However a temporary object is spelt, making it adds a row to the schema of `temp`.
        AuthAction::Insert { .. } if context.database_name == Some("temp") => Some(TEMPORARY),
        AuthAction::Pragma { pragma_name, pragma_value } => (!is_harmless(pragma_name, pragma_value)).then_some(PRAGMA),
        AuthAction::Function { function_name: "load_extension" | "fts3_tokenizer" } => Some(OUTSIDE),
        // `Unknown` includes an ATTACH whose file name is computed.
        AuthAction::Attach { .. } | AuthAction::Unknown { .. } => Some(OUTSIDE),
        _ => None,
    }
}

fn is_harmless(pragma: &str, value: Option<&str>) -> bool {
    let among = |word: &str, words: &[&str]| words.iter().any(|known| known.eq_ignore_ascii_case(word));
    among(pragma, DESCRIBING)
        || match value {
            None => among(pragma, READABLE),
            // They are always on.
            Some(value) => among(pragma, &["foreign_keys"]) && among(value, &["1", "on", "true", "yes"]),
        }
}
