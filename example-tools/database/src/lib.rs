//! Lets a model explore and query SQL databases.
//!
//! Nothing here looks at the SQL. The component's `databases` grant decides what it can reach, and the database
//! enforces whether it may write.

mod describe;

use toolcell_sdk::sql::{self, Database};
use toolcell_sdk::{Result, ToolError, Value, data, tool};

#[data]
struct Rows {
    columns: Vec<String>,
    rows: Vec<Vec<Value>>,
    /// There are more rows than these.
    truncated: bool,
    /// How many rows a write changed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    changed: Option<u64>,
}

/// Run one SQL statement and get its rows. Call describe_database first, for the tables and the SQL dialect.
/// Binary data shows as "[N bytes]"; select it as hex to read it.
#[tool(open_world = false)]
fn query_database(
    /// One SQL statement, such as "SELECT name FROM products WHERE price < $1".
    #[schemars(length(min = 1))]
    query: String,
    /// The database's name. It can be left out when there is only one.
    database: Option<String>,
    /// How many rows to give at most. 100 by default.
    #[schemars(range(min = 1, max = 1000))]
    limit: Option<u32>,
    /// Values for $1, $2 and so on.
    parameters: Option<Vec<Option<Parameter>>>,
) -> Result<Rows> {
    let parameters: Vec<sql::Value> = parameters.into_iter().flatten().map(Into::into).collect();
    let table = sql::query(&choose(database)?, &query, &parameters, Some(limit.unwrap_or(100)))?;
    let meta = table.meta.and_then(|meta| meta.parse::<Value>().ok());
    let is_counted = meta.is_none_or(|meta| meta["counted"] != false);
    Ok(Rows {
        changed: (is_counted && (table.changed > 0 || table.columns.is_empty())).then_some(table.changed),
        columns: table.columns.into_iter().map(|column| column.name).collect(),
        rows: table.rows.into_iter().map(|row| row.into_iter().map(to_json).collect()).collect(),
        truncated: table.truncated,
    })
}

#[data]
#[serde(untagged)]
enum Parameter {
    Text(String),
    Integer(i64),
    /// Too large for SQL's integers. As a real it would be another number.
    #[schemars(skip)]
    Large(u64),
    Real(f64),
    Boolean(bool),
}

impl From<Parameter> for sql::Value {
    fn from(parameter: Parameter) -> Self {
        match parameter {
            Parameter::Text(text) => text.into(),
            Parameter::Integer(integer) => integer.into(),
            Parameter::Large(integer) => integer.to_string().into(),
            Parameter::Real(real) => real.into(),
            Parameter::Boolean(boolean) => boolean.into(),
        }
    }
}

fn to_json(cell: sql::Value) -> Value {
    match cell {
        sql::Value::Null => Value::Null,
        sql::Value::Boolean(boolean) => boolean.into(),
        sql::Value::Integer(integer) => integer.into(),
        sql::Value::Real(real) if real.is_finite() => real.into(),
        sql::Value::Real(real) => real.to_string().into(),
        sql::Value::Text(text) => text.into(),
        sql::Value::Blob(bytes) => format!("[{} bytes]", bytes.len()).into(),
    }
}

/// The database that the model named, or else the only one.
fn choose(name: Option<String>) -> Result<String> {
    name.map_or_else(|| only(&sql::databases()?), Ok)
}

fn only(databases: &[Database]) -> Result<String> {
    let names: Vec<&str> = databases.iter().map(|database| database.name.as_str()).collect();
    match names[..] {
        [] => Err(ToolError::new("There is no database to use.")),
        [only] => Ok(only.to_owned()),
        _ => Err(ToolError::new("There is more than one database.")
            .suggestion(format!("Set `database` to one of: {}.", names.join(", ")))),
    }
}

toolcell_sdk::export!(query_database, describe::describe_database);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_database_goes_unnamed_only_when_it_is_alone() {
        let database =
            |name: &str| Database { name: name.into(), dialect: "sqlite".into(), writable: false, meta: None };
        assert_eq!(only(&[database("shop")]).unwrap(), "shop");
        let error = only(&[database("shop"), database("logs")]).unwrap_err();
        assert_eq!(error.suggestion.as_deref(), Some("Set `database` to one of: shop, logs."));
    }

    #[test]
    fn what_json_cannot_hold_is_described() {
        assert_eq!(to_json(f64::INFINITY.into()), "inf");
        assert_eq!(to_json(vec![0_u8; 3].into()), "[3 bytes]");
    }
}
