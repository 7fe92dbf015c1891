//! `describe_database`.

use std::collections::BTreeMap;

use toolcell_sdk::{Result, data, sql, tool};

use crate::choose;

// Each gives one row for each column of the tables whose names are like $1.
const SQLITE: &str = "
    SELECT t.name AS owner, trim(c.name || ' ' || c.type)
        || iif(c.pk, ' PRIMARY KEY', iif(c.\"notnull\", ' NOT NULL', ''))
        || coalesce((SELECT ' REFERENCES ' || k.\"table\" FROM pragma_foreign_key_list(t.name) k WHERE k.\"from\" = c.name), '')
        AS definition
    FROM pragma_table_list t, pragma_table_xinfo(t.name) c
    WHERE t.type <> 'shadow' AND t.name NOT GLOB 'sqlite_*' AND t.name LIKE $1 AND c.hidden <> 1
    ORDER BY t.name, c.cid";
const POSTGRES: &str = "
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
    let columns =
        sql::query(&database, if dialect == "postgres" { POSTGRES } else { SQLITE }, &[pattern.into()], None)?;
    let truncated = columns.truncated;
    let mut tables = BTreeMap::<_, Vec<_>>::new();
    for Column { owner, definition } in columns.records()? {
        tables.entry(owner).or_default().push(definition);
    }
    Ok(Description { database, dialect, writable, tables, truncated })
}
