//! Queries the databases in the component's `databases` grant.
//!
//! ```
//! use toolcell_sdk::{Result, data, sql};
//!
//! #[data]
//! struct Product {
//!     name: String,
//!     price: f64,
//! }
//!
//! fn cheaper_than(price: f64) -> Result<Vec<Product>> {
//!     sql::query("shop", "SELECT name, price FROM products WHERE price < $1", &[price.into()], Some(20))?.records()
//! }
//! ```

use serde::de::DeserializeOwned;

pub use crate::bindings::toolcell::tool::sql::{Column, Database, Table, Value};
use crate::{Result, ToolError, bindings::toolcell::tool::sql, error::ask_host};

/// The granted databases, by name.
pub fn databases() -> Result<Vec<Database>> {
    ask_host("sql", || Ok(sql::databases()))
}

/// Runs one statement. Parameters bind to `$1`, `$2` and so on.
///
/// At most `limit` rows come back, and never more than the operator allows; [`Table::truncated`] says when there were
/// more.
pub fn query(database: &str, statement: &str, parameters: &[Value], limit: Option<u32>) -> Result<Table> {
    ask_host("sql", || sql::query(database, statement, parameters, limit))
}

impl Table {
    /// The rows as structs, whose fields are named after the columns.
    pub fn records<T: DeserializeOwned>(self) -> Result<Vec<T>> {
        let record = |row: Vec<Value>| {
            let fields = self.columns.iter().zip(row).map(|(column, cell)| (column.name.clone(), to_json(cell)));
            serde_json::from_value(fields.collect())
                .map_err(|error| ToolError::new(format!("The database gave an unexpected row: {error}.")))
        };
        self.rows.into_iter().map(record).collect()
    }
}

fn to_json(cell: Value) -> serde_json::Value {
    match cell {
        Value::Null => serde_json::Value::Null,
        Value::Boolean(value) => value.into(),
        Value::Integer(value) => value.into(),
        Value::Real(value) => value.into(),
        Value::Text(value) => value.into(),
        Value::Blob(value) => value.into(),
    }
}

macro_rules! value_from {
    ($($from:ty => $case:ident),*) => {$(
        impl From<$from> for Value {
            fn from(value: $from) -> Self {
                Self::$case(value.into())
            }
        }
    )*};
}

value_from!(
    bool => Boolean, i32 => Integer, u32 => Integer, i64 => Integer, f64 => Real,
    &str => Text, String => Text, &[u8] => Blob, Vec<u8> => Blob
);

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}
