//! Only a `DELETE` or an `UPDATE` may set off a foreign key's action. `DROP TABLE` and `REPLACE` delete rows too, and
//! would take the rows that refer to those with them, which their authors do not expect.
//!
//! SQLite runs an action just after the parent row has gone. So a temporary trigger can tell it from any other change
//! to a child row: the row's parent is missing.

use std::collections::BTreeMap;

use rusqlite::Connection;

use super::authorizer::Actions;
use super::text::Verb;

pub(super) const CASCADE: &str = "this statement would delete or change the rows that refer to its own by a foreign \
    key, which only a DELETE or an UPDATE may do, and never a REPLACE. To keep those rows, use ALTER TABLE, a plain \
    UPDATE, or INSERT with ON CONFLICT DO UPDATE";

/// Each column of each key of a table that has an action. A key that names no column refers to the primary key.
const KEYS: &str = "
    SELECT k.id, k.`table`, k.`from`, p.name, k.on_delete = 'CASCADE', k.on_update NOT IN ('NO ACTION', 'RESTRICT')
    FROM pragma_foreign_key_list(?1) k JOIN pragma_table_xinfo(k.`table`) p
        ON iif(k.`to` IS NULL, p.pk = k.seq + 1, p.name = k.`to` COLLATE NOCASE)
    WHERE k.on_delete NOT IN ('NO ACTION', 'RESTRICT') OR k.on_update NOT IN ('NO ACTION', 'RESTRICT')";

/// A foreign key. Its names are quoted.
struct Key {
    parent: String,
    /// Each column of the child, with the parent's column that it refers to.
    columns: Vec<(String, String)>,
    deletes: bool,
    acts_on_update: bool,
}

/// Makes the statement with these `actions` fail if it sets off a key's action. The triggers stay on the connection.
///
/// An `UPDATE` may set off actions, but not by way of the rows that `OR REPLACE` deletes.
pub(super) fn forbid(connection: &Connection, verb: Verb, actions: &Actions) -> rusqlite::Result<()> {
    if verb == Verb::Update && has_trigger_that_deletes_parents(connection, actions)? {
        return Ok(());
    }
    let children = actions.changed_tables.iter().filter(|table| Some(*table) != actions.dropped_table.as_ref());
    for child in children.filter(|table| !table.starts_with("sqlite_")) {
        for (id, key) in keys_of(connection, child)? {
            let each = |write: fn(&(String, String)) -> String, separator| {
                key.columns.iter().map(write).collect::<Vec<_>>().join(separator)
            };
            let is_set = each(|(from, _)| format!("OLD.{from} IS NOT NULL"), " AND ");
            let refers = each(|(from, to)| format!("parent.{to} = OLD.{from}"), " AND ");
            let update = format!("UPDATE OF {}", each(|(from, _)| from.clone(), ", "));
            let may_update =
                verb == Verb::Update && (key.acts_on_update || Some(child) == actions.first_updated_table.as_ref());
            for event in (!may_update).then_some(update.as_str()).into_iter().chain(key.deletes.then_some("DELETE")) {
                connection.execute_batch(&format!(
                    "CREATE TEMP TRIGGER {name} BEFORE {event} ON main.{child}
                     WHEN {is_set} AND NOT EXISTS (SELECT 1 FROM main.{parent} AS parent WHERE {refers})
                     BEGIN SELECT RAISE(ABORT, '{CASCADE}'); END",
                    name = quoted(&format!("toolcell {id} {event} {child}")),
                    child = quoted(child),
                    parent = key.parent,
                ))?;
            }
        }
    }
    Ok(())
}

/// The actions that such a trigger sets off cannot be told from those of a `REPLACE`.
fn has_trigger_that_deletes_parents(connection: &Connection, actions: &Actions) -> rusqlite::Result<bool> {
    let deleted = &actions.tables_that_triggers_delete_from;
    for child in actions.changed_tables.iter().filter(|_| !deleted.is_empty()) {
        let is_deleted = |key: &Key| deleted.iter().any(|table| quoted(table).eq_ignore_ascii_case(&key.parent));
        if keys_of(connection, child)?.values().any(is_deleted) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn keys_of(connection: &Connection, table: &str) -> rusqlite::Result<BTreeMap<i64, Key>> {
    let mut keys = BTreeMap::new();
    let mut statement = connection.prepare(KEYS)?;
    let mut rows = statement.query([table])?;
    while let Some(row) = rows.next()? {
        let name = |index| row.get(index).map(|name: String| quoted(&name));
        let key = Key { parent: name(1)?, columns: Vec::new(), deletes: row.get(4)?, acts_on_update: row.get(5)? };
        keys.entry(row.get(0)?).or_insert(key).columns.push((name(2)?, name(3)?));
    }
    Ok(keys)
}

fn quoted(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}
