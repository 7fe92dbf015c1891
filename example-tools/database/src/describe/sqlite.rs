//! SQLite's catalog. It is asked about one table at a time, since a view of a dropped table or a table of a missing
//! extension fails its query.

use toolcell_sdk::serde::de::DeserializeOwned;
use toolcell_sdk::{Result, data, sql};

use super::Description;

/// As many as PostgreSQL's one query gives by default.
const MAX_LINES: usize = 1000;

const RELATIONS: &str = "
    SELECT t.name, t.type AS kind, s.sql FROM pragma_table_list t JOIN sqlite_schema s ON s.name = t.name
    WHERE t.type <> 'shadow' AND s.type IN ('table', 'view') AND t.name NOT GLOB 'sqlite_*'
        AND instr(lower(t.name), lower($1))
    ORDER BY t.name";
const COLUMNS: &str = r#"
    SELECT name, type AS kind, "notnull" AS not_null, dflt_value AS "default", pk AS place_in_key, hidden AS generated
    FROM pragma_table_xinfo($1) WHERE hidden <> 1 ORDER BY cid"#;
const FOREIGN_KEYS: &str = r#"
    SELECT id, "from", "table", "to", on_update, on_delete FROM pragma_foreign_key_list($1) ORDER BY id DESC, seq"#;
const UNIQUE_COLUMNS: &str = r#"
    SELECT i.name AS "index", c.name FROM pragma_index_list($1) i, pragma_index_info(i.name) c
    WHERE i.origin = 'u' ORDER BY i.name, c.seqno"#;
const INDEXES: &str = "
    SELECT sql FROM sqlite_schema WHERE type = 'index' AND tbl_name = $1 COLLATE NOCASE AND sql NOTNULL ORDER BY name";

/// Words for what the pragmas do not tell, so that only a table's own SQL can. `AS` makes a generated column.
const UNLISTED: [&str; 9] =
    ["AS", "AUTOINCREMENT", "CHECK", "COLLATE", "CONFLICT", "DEFERRABLE", "STRICT", "VIRTUAL", "WITHOUT"];

#[data]
struct Relation {
    name: String,
    kind: String,
    sql: String,
}

#[data]
struct Column {
    name: String,
    kind: String,
    not_null: u8,
    default: Option<String>,
    /// From 1, or 0 if it is not in the primary key.
    place_in_key: u32,
    generated: u8,
}

/// One column of a foreign key.
#[data]
struct Reference {
    id: u32,
    from: String,
    table: String,
    /// There is none where the key refers to the other table's primary key.
    to: Option<String>,
    on_update: String,
    on_delete: String,
}

#[data]
struct UniqueColumn {
    index: String,
    name: String,
}

#[data]
struct Index {
    sql: String,
}

struct Catalog<'a> {
    database: &'a str,
    truncated: bool,
}

pub(super) fn describe(database: &str, filter: &str) -> Result<Description> {
    let (mut catalog, mut described, mut count) = (Catalog { database, truncated: false }, Description::default(), 0);
    for Relation { name, kind, sql } in catalog.select(RELATIONS, filter)? {
        if count >= MAX_LINES {
            described.omitted.push(name);
            continue;
        }
        let lines = match catalog.columns_and_constraints(&name) {
            Err(error) if error.kind().is_none_or(|kind| kind == "tool_error") => vec![format!("(unusable) {error}")],
            lines => lines?,
        };
        let indexes: Vec<_> = catalog.select(INDEXES, &name)?.into_iter().map(|Index { sql }| sql).collect();
        count += lines.len() + indexes.len();
        if !indexes.is_empty() {
            described.indexes.insert(name.clone(), indexes);
        }
        if kind == "view" || has_unlisted_parts(&sql) {
            described.definitions.insert(name.clone(), sql);
        }
        if kind == "view" { &mut described.views } else { &mut described.tables }.insert(name, lines);
    }
    Ok(Description { truncated: catalog.truncated || !described.omitted.is_empty(), ..described })
}

impl Catalog<'_> {
    fn select<T: DeserializeOwned>(&mut self, query: &str, parameter: &str) -> Result<Vec<T>> {
        let answer = sql::query(self.database, query, &[parameter.into()], None)?;
        self.truncated |= answer.truncated;
        answer.records()
    }

    /// A key on one column is written on that column's line, and a longer one on a line of its own.
    fn columns_and_constraints(&mut self, table: &str) -> Result<Vec<String>> {
        let columns: Vec<Column> = self.select(COLUMNS, table)?;
        let references: Vec<Reference> = self.select(FOREIGN_KEYS, table)?;
        let unique: Vec<UniqueColumn> = self.select(UNIQUE_COLUMNS, table)?;
        let foreign_keys = || references.chunk_by(|a, b| a.id == b.id);
        let mut primary_key: Vec<_> = columns.iter().filter(|column| column.place_in_key > 0).collect();
        primary_key.sort_by_key(|column| column.place_in_key);

        let mut lines = Vec::new();
        for column in &columns {
            let mut words = vec![quoted(&column.name)];
            words.extend((!column.kind.is_empty()).then(|| column.kind.clone()));
            words.extend((column.not_null > 0).then(|| "NOT NULL".to_owned()));
            words.extend(column.default.as_ref().map(|default| format!("DEFAULT {default}")));
            words.extend((column.generated > 0).then(|| "GENERATED".to_owned()));
            words.extend((column.place_in_key > 0 && primary_key.len() == 1).then(|| "PRIMARY KEY".to_owned()));
            words.extend(foreign_keys().filter(|key| matches!(key, [only] if only.from == column.name)).map(target));
            lines.push(words.join(" "));
        }
        if primary_key.len() > 1 {
            lines.push(format!("PRIMARY KEY ({})", list(primary_key.iter().map(|column| &column.name))));
        }
        for key in foreign_keys().filter(|key| key.len() > 1) {
            lines.push(format!("FOREIGN KEY ({}) {}", list(key.iter().map(|column| &column.from)), target(key)));
        }
        for key in unique.chunk_by(|a, b| a.index == b.index) {
            lines.push(format!("UNIQUE ({})", list(key.iter().map(|column| &column.name))));
        }
        Ok(lines)
    }
}

/// The `REFERENCES` clause of a foreign key.
fn target(key: &[Reference]) -> String {
    let Some(first) = key.first() else { return String::new() };
    let mut clause = format!("REFERENCES {}", quoted(&first.table));
    if first.to.is_some() {
        clause += &format!("({})", list(key.iter().flat_map(|column| &column.to)));
    }
    for (event, action) in [("UPDATE", &first.on_update), ("DELETE", &first.on_delete)] {
        if action != "NO ACTION" {
            clause += &format!(" ON {event} {action}");
        }
    }
    clause
}

fn has_unlisted_parts(sql: &str) -> bool {
    let mut words = sql.split(|c: char| !c.is_alphanumeric() && c != '_');
    words.any(|word| UNLISTED.iter().any(|unlisted| unlisted.eq_ignore_ascii_case(word)))
}

fn list<'a>(names: impl Iterator<Item = &'a String>) -> String {
    names.map(|name| quoted(name)).collect::<Vec<_>>().join(", ")
}

fn quoted(name: &str) -> String {
    let is_plain =
        name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(|c| c.is_alphanumeric() || c == '_');
    if is_plain { name.to_owned() } else { format!("\"{}\"", name.replace('"', "\"\"")) }
}
