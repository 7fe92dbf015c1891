//! `describe_database`. It reads the catalog with plain `SELECT`s, so it needs no more than a read-only grant.

mod postgres;
mod sqlite;

use std::collections::BTreeMap;

use toolcell_sdk::{Result, data, sql, tool};

use crate::choose;

#[data]
#[derive(Default)]
pub(crate) struct Description {
    database: String,
    /// `sqlite` or `postgres`.
    dialect: String,
    writable: bool,
    /// The columns of each table, and then its other constraints.
    tables: BTreeMap<String, Vec<String>>,
    /// The columns of each view.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    views: BTreeMap<String, Vec<String>>,
    /// By table, the indexes besides those of its constraints.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    indexes: BTreeMap<String, Vec<String>>,
    /// The SQL of each view, and of each SQLite table that has more to it than is listed.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    definitions: BTreeMap<String, String>,
    /// There is more than this. Ask for fewer tables.
    truncated: bool,
    /// The tables and views that there was no room to describe.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    omitted: Vec<String>,
}

/// Get a database's SQL dialect, tables and views, with their columns, types, defaults, keys and indexes.
#[tool(read_only, open_world = false)]
pub(crate) fn describe_database(
    /// The database's name. It can be left out when there is only one.
    database: Option<String>,
    /// Describe only the tables and views whose names contain this.
    table: Option<String>,
) -> Result<Description> {
    let database = choose(database)?;
    // A name that is not granted goes to the host all the same, which says what is wrong with it.
    let granted = sql::databases()?.into_iter().find(|granted| granted.name == database);
    let (dialect, writable) = granted.map(|granted| (granted.dialect, granted.writable)).unwrap_or_default();

    let describe = if dialect == "postgres" { postgres::describe } else { sqlite::describe };
    let described = describe(&database, &table.unwrap_or_default())?;
    Ok(Description { database, dialect, writable, ..described })
}
