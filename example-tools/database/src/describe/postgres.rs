//! PostgreSQL's catalog. One query describes every table, since the server may be far away.

use toolcell_sdk::{Result, data, sql};

use super::Description;

/// The tables and views that the role may read, and whose names contain `$1`.
const RELATIONS: &str = "
    WITH relations AS (
        SELECT t.oid, t.oid::regclass::text AS name, t.relkind
        FROM pg_class t JOIN pg_namespace s ON s.oid = t.relnamespace
        WHERE t.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT t.relispartition
            AND s.nspname !~ '^(pg_|information_schema$)' AND has_any_column_privilege(t.oid, 'SELECT')
            AND strpos(lower(t.oid::regclass::text), lower($1)) > 0)";
const NAMES: &str = "SELECT name FROM relations ORDER BY name";
const LINES: &str = include_str!("postgres.sql");

#[data]
struct Relation {
    name: String,
}

#[data]
struct Line {
    name: String,
    section: Section,
    text: String,
}

#[data]
#[serde(rename_all = "lowercase")]
enum Section {
    Tables,
    Views,
    Indexes,
    Definitions,
}

pub(super) fn describe(database: &str, filter: &str) -> Result<Description> {
    let query = |select: &str| sql::query(database, &format!("{RELATIONS}\n{select}"), &[filter.into()], None);
    let answer = query(LINES)?;
    let mut described = Description { truncated: answer.truncated, ..Description::default() };
    let mut lines: Vec<Line> = answer.records()?;
    if described.truncated {
        // The last table may lack its keys, so it is left out whole, unless it is the only one.
        let last = lines.last().map(|line| line.name.clone());
        if lines.first().map(|line| &line.name) != last.as_ref() {
            lines.retain(|line| Some(&line.name) != last.as_ref());
        }
        let names = query(NAMES)?.records()?.into_iter().map(|Relation { name }| name);
        described.omitted = names.filter(|name| lines.iter().all(|line| line.name != *name)).collect();
    }
    for Line { name, section, text } in lines {
        match section {
            Section::Tables => described.tables.entry(name).or_default().push(text),
            Section::Views => described.views.entry(name).or_default().push(text),
            Section::Indexes => described.indexes.entry(name).or_default().push(text),
            Section::Definitions => _ = described.definitions.insert(name, text),
        }
    }
    Ok(described)
}
