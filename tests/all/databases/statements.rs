//! What a statement may do.

use serde_json::json;
use toolcell::ErrorKind;

use super::{connect, count_orders, query, shop, table};
use crate::files::site::{denied, failed};

#[tokio::test]
async fn parameters_are_bound_and_cells_keep_their_types() {
    let site = shop("");
    let host = site.host().await;
    let bound = |sql, parameters| host.call("query", json!({"database": "shop", "sql": sql, "parameters": parameters}));

    let values = json!([null, i64::MIN, 1.5, "'); DROP TABLE orders; --\u{0}é", [0, 255]]);
    assert_eq!(table(bound("SELECT ?, ?, ?, ?, ?", values.clone()).await)["rows"][0], values);
    assert_eq!(table(bound("SELECT $2, $1, $2", json!(["a", true])).await)["rows"], json!([[1, "a", 1]]));
    failed(bound("SELECT $1, $2", json!([1])).await, ErrorKind::ToolError, "takes 2 parameters, not 1");

    let empty = table(query(&host, "SELECT name, price, 1 AS one FROM products WHERE 0").await);
    assert_eq!(empty["columns"], json!([["name", "TEXT"], ["price", "NUMERIC"], ["one", null]]));
}

#[tokio::test]
async fn any_query_passes_however_it_starts() {
    let site = shop("");
    connect(&site)
        .execute_batch("CREATE VIRTUAL TABLE docs USING fts5(body); INSERT INTO docs VALUES ('tea')")
        .unwrap();
    let host = site.host().await;
    for statement in [
        "WITH cheap AS (SELECT * FROM products WHERE price < 7) SELECT count(*) FROM cheap",
        "/* DELETE */ select 'DROP TABLE orders; --'; -- done",
        "VALUES (1)",
        "EXPLAIN QUERY PLAN SELECT * FROM orders",
        "PRAGMA table_info(orders)",
        "SELECT * FROM json_each('[1]')",
        "SELECT * FROM docs WHERE docs MATCH 'tea'",
    ] {
        assert_ne!(table(query(&host, statement).await)["rows"], json!([]), "{statement}");
    }
}

#[tokio::test]
async fn a_read_only_database_takes_no_write() {
    let site = shop("");
    let before = std::fs::read(site.path("shop.db")).unwrap();
    let host = site.host().await;
    for statement in [
        "DELETE FROM orders",
        "WITH ids AS (SELECT id FROM orders) DELETE FROM orders WHERE id IN ids RETURNING id",
        "UPDATE products SET price = 0",
        "DROP TABLE orders",
        "CREATE TABLE t (a)",
    ] {
        denied(query(&host, statement).await, "read-only");
    }
    assert!(std::fs::read(site.path("shop.db")).unwrap() == before);
}

#[tokio::test]
async fn no_database_reaches_other_files_or_changes_its_settings() {
    for write in [false, true] {
        let site = shop(&format!("write = {write}"));
        let (host, other) = (site.host().await, site.path("other.db"));
        for statement in [
            &format!("ATTACH '{}' AS other", other.display()),
            "ATTACH ':mem' || 'ory:' AS other",
            "PRAGMA query_only = off",
            "PRAGMA writable_schema = on",
            "PRAGMA database_list",
            "VACUUM",
        ] {
            denied(query(&host, statement).await, "Not allowed");
        }
        for statement in [&format!("VACUUM INTO '{}'", other.display()), "SELECT load_extension('none')"] {
            assert!(query(&host, statement).await.is_error(), "{statement}");
        }
        assert!(!other.exists());
    }
}

#[tokio::test]
async fn a_second_statement_stops_the_first_too() {
    let site = shop("write = true");
    let host = site.host().await;
    for statement in ["SELECT 1; DELETE FROM orders", "DELETE FROM orders; SELECT 1", "DELETE FROM orders; nonsense"] {
        failed(query(&host, statement).await, ErrorKind::ToolError, "one statement at a time");
    }
    failed(query(&host, "DELETE FROM orders\0 WHERE id = 1").await, ErrorKind::ToolError, "NUL");
    failed(query(&host, " -- nothing").await, ErrorKind::ToolError, "empty");
    assert_eq!(count_orders(&site), 14);
}

#[tokio::test]
async fn a_write_is_committed_whole_or_not_at_all() {
    let site = shop("write = true");
    let host = site.host().await;
    assert_eq!(table(query(&host, "DELETE FROM orders WHERE id > 10").await)["changed"], 4);
    failed(query(&host, "UPDATE OR FAIL orders SET id = 99").await, ErrorKind::ToolError, "UNIQUE");
    assert_eq!(table(query(&host, "SELECT max(id) FROM orders").await)["rows"], json!([[10]]));

    let cut = json!({"database": "shop", "sql": "DELETE FROM orders RETURNING id", "limit": 1});
    let cut = table(host.call("query", cut).await);
    assert_eq!((&cut["truncated"], &cut["changed"], count_orders(&site)), (&json!(true), &json!(10), 0));
}

#[tokio::test]
async fn writes_side_by_side_wait_for_one_another() {
    let site = shop("write = true");
    // To compile a statement on this kind of table, SQLite reads the database.
    connect(&site).execute_batch("CREATE VIRTUAL TABLE docs USING fts5(body)").unwrap();
    let host = site.host().await;
    for result in futures::future::join_all((0..30).map(|_| query(&host, "INSERT INTO docs VALUES ('tea')"))).await {
        assert_eq!(table(result)["changed"], 1);
    }
    assert_eq!(table(query(&host, "SELECT count(*) FROM docs").await)["rows"], json!([[30]]));
}
