//! SQLite databases, through the `disk` guest. `tests/interop/test_postgres.py` does the same for PostgreSQL,
//! and `tests/interop/test_sqlite.py` compares statements with the `sqlite3` shell.

mod example;
mod grants;
mod limits;
mod meaning;
#[cfg(unix)]
mod mounts;
mod statements;
#[cfg(unix)]
mod workers;

use rusqlite::Connection;
use serde_json::{Value, json};
use toolcell::{Host, ToolResult};

use crate::files::site::{Site, allowed};

const READ_ONLY: &str = "[component.disk]\ndatabases = ['shop']\n[database.shop]\nurl = 'sqlite:shop.db'\n";
const ENDLESS: &str = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)";
/// One call of a function that takes minutes.
const SLOW: &str = "SELECT instr(printf('%.*c', 4000000, 'a'), printf('%.*c', 2000000, 'a') || 'b')";
const SHOP: &str = include_str!("../../../example-tools/database/shop.sql");

/// A site with `shop.db`, whose config is [`READ_ONLY`] and then `more`.
fn shop(more: &str) -> Site {
    let site = Site::new(&format!("{READ_ONLY}{more}"));
    connect(&site).execute_batch(SHOP).unwrap();
    site
}

fn connect(site: &Site) -> Connection {
    Connection::open(site.path("shop.db")).unwrap()
}

fn count_orders(site: &Site) -> i64 {
    connect(site).query_row("SELECT count(*) FROM orders", [], |row| row.get(0)).unwrap()
}

fn sql(statement: &str) -> Value {
    json!({"database": "shop", "sql": statement})
}

async fn query(host: &Host, statement: &str) -> ToolResult {
    host.call("query", sql(statement)).await
}

#[track_caller]
fn table(result: ToolResult) -> Value {
    serde_json::from_str(&allowed(result)).unwrap()
}
