//! `describe_database`.

use std::collections::BTreeMap;

use toolcell_sdk::{Result, data, sql, tool};

use crate::choose;

const MAX_COLUMNS: usize = 1000;

const SQLITE_TABLES: &str = "
    SELECT name FROM pragma_table_list WHERE type <> 'shadow' AND name NOT GLOB 'sqlite_*' AND name LIKE $1 ORDER BY name";
const SQLITE_COLUMNS: &str = "
    SELECT $1 AS owner, trim(c.name || ' ' || c.type)
        || iif(c.pk, ' PRIMARY KEY', iif(c.\"notnull\", ' NOT NULL', ''))
        || coalesce((SELECT ' REFERENCES ' || k.\"table\" FROM pragma_foreign_key_list($1) k WHERE k.\"from\" = c.name), '')
        AS definition
    FROM pragma_table_xinfo($1) c WHERE c.hidden <> 1 ORDER BY c.cid";
const POSTGRES_COLUMNS: &str = "
    SELECT t.oid::regclass::text AS owner, concat_ws(' ',
        quote_ident(c.attname), format_type(c.atttypid, c.atttypmod), CASE WHEN c.attnotnull THEN 'NOT NULL' END,
        (SELECT string_agg(CASE k.contype WHEN 'p' THEN 'PRIMARY KEY' ELSE 'REFERENCES ' || k.confrelid::regclass END, ' ')
            FROM pg_constraint k WHERE k.conrelid = t.oid AND k.contype IN ('p', 'f') AND c.attnum = ANY (k.conkey))
        ) AS definition
    FROM pg_class t JOIN pg_namespace s ON s.oid = t.relnamespace JOIN pg_attribute c ON c.attrelid = t.oid
    WHERE t.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT t.relispartition AND c.attnum > 0 AND NOT c.attisdropped
        AND s.nspname !~ '^(pg_|information_schema$)' AND has_column_privilege(t.oid, c.attnum, 'SELECT')
        AND t.oid::regclass::text ILIKE $1
    ORDER BY owner, c.attnum";

#[data]
pub(crate) struct Description {
    database: String,
    /// `sqlite` or `postgres`.
    dialect: String,
    writable: bool,
    /// The columns of each table and view.
    tables: BTreeMap<String, Vec<String>>,
    /// There are more columns than these. Ask for fewer tables.
    truncated: bool,
}

#[data]
struct Table {
    name: String,
}

#[data]
struct Column {
    owner: String,
    definition: String,
}

/// Get a database's SQL dialect and its tables, with their columns, types and keys.
#[tool(read_only, open_world = false)]
pub(crate) fn describe_database(
    /// The database's name. It can be left out when there is only one.
    database: Option<String>,
    /// Describe only the tables whose names contain this.
    table: Option<String>,
) -> Result<Description> {
    let database = choose(database)?;
    // A name that is not granted goes to the host all the same, which says what is wrong with it.
    let granted = sql::databases()?.into_iter().find(|granted| granted.name == database);
    let (dialect, writable) = granted.map(|granted| (granted.dialect, granted.writable)).unwrap_or_default();

    let pattern = format!("%{}%", table.unwrap_or_default());
    let (columns, truncated) = match dialect.as_str() {
        "postgres" => postgres_columns(&database, pattern)?,
        _ => sqlite_columns(&database, pattern)?,
    };
    let mut tables = BTreeMap::<_, Vec<_>>::new();
    for Column { owner, definition } in columns {
        tables.entry(owner).or_default().push(definition);
    }
    Ok(Description { database, dialect, writable, tables, truncated })
}

/// The columns of the tables whose names are like `pattern`, and whether there are more.
fn postgres_columns(database: &str, pattern: String) -> Result<(Vec<Column>, bool)> {
    let columns = sql::query(database, POSTGRES_COLUMNS, &[pattern.into()], None)?;
    let truncated = columns.truncated;
    Ok((columns.records()?, truncated))
}

/// It asks about one table at a time, since a view of a dropped table or a table of a missing extension fails its query.
fn sqlite_columns(database: &str, pattern: String) -> Result<(Vec<Column>, bool)> {
    let tables = sql::query(database, SQLITE_TABLES, &[pattern.into()], None)?;
    let (mut all, mut truncated) = (Vec::<Column>::new(), tables.truncated);
    for Table { name } in tables.records::<Table>()? {
        if all.len() >= MAX_COLUMNS {
            return Ok((all, true));
        }
        match sql::query(database, SQLITE_COLUMNS, &[name.as_str().into()], None) {
            Ok(columns) => {
                truncated |= columns.truncated;
                all.extend(columns.records::<Column>()?);
            }
            Err(error) if error.kind().is_none_or(|kind| kind == "tool_error") => {
                all.push(Column { owner: name, definition: format!("(unusable) {error}") });
            }
            Err(error) => return Err(error),
        }
    }
    Ok((all, truncated))
}
