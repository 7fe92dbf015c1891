//! Rows, memory and time.

use std::time::Duration;

use serde_json::json;
use toolcell::ErrorKind;

use super::{ENDLESS, SLOW, connect, count_orders, query, shop, sql, table};
use crate::files::site::failed;

#[tokio::test]
async fn the_lower_row_limit_holds_and_says_when_it_cut() {
    let site = shop("[limits]\nsql_rows = 8");
    let host = site.host().await;
    for (statement, limit, rows, truncated) in [
        ("SELECT id FROM products", None, 8, false),
        ("SELECT id FROM products", Some(7), 7, true),
        ("SELECT id FROM orders", Some(100), 8, true),
        (&format!("{ENDLESS} SELECT i FROM n"), None, 8, true),
    ] {
        let table = table(host.call("query", json!({"database": "shop", "sql": statement, "limit": limit})).await);
        assert_eq!((table["rows"].as_array().unwrap().len(), &table["truncated"]), (rows, &json!(truncated)));
    }
}

#[tokio::test]
async fn an_answer_is_bounded_by_the_memory_limit() {
    let site = shop("[limits]\nmemory = '16MiB'");
    let host = site.host().await;
    table(query(&host, "SELECT hex(zeroblob(100000))").await);
    for statement in ["SELECT zeroblob(900000000)", "SELECT hex(zeroblob(100000)) FROM orders"] {
        failed(query(&host, statement).await, ErrorKind::ToolError, "output_too_large: ");
    }
}

#[test]
fn a_sort_that_never_stops_growing_runs_out_of_memory() {
    let site = shop("[limits]\ntimeout = '5m'");
    let (result, _) =
        site.call("query", &sql(&format!("{ENDLESS} SELECT i, zeroblob(8000000) || i FROM n ORDER BY -i")));
    assert!(result["error"]["message"].as_str().unwrap().contains("may take 1GiB"), "{result}");
}

#[tokio::test]
async fn with_no_worker_a_function_that_could_not_be_stopped_is_refused() {
    let site = shop("");
    let host = site.host().await;
    let (long, other) = ("printf('%.*c', 4000000, 'a')", "printf('%.*c', 100000, 'b')");
    for statement in [
        SLOW.to_owned(),
        format!("SELECT replace({long}, {other}, '')"),
        format!("SELECT trim({long}, {other} || 'a')"),
        format!("SELECT unhex({long}, {other})"),
        format!("SELECT json_patch({long}, {other})"),
        format!("SELECT {long} LIKE '%' || printf('%.*c', 900, 'a') || 'b'"),
        format!("SELECT {long} GLOB '*' || printf('%.*c', 900, 'a') || 'b'"),
    ] {
        failed(query(&host, &statement).await, ErrorKind::ToolError, "is too slow for values of");
    }
    let ordinary = format!(
        r"SELECT instr({long} || 'é!', '!'), replace('banana', 'an', 1), trim('xxaxx', 'x'), ltrim(' a'), instr(NULL, 1),
            'A_c' LIKE 'a\_%' ESCAPE '\', 'abc' GLOB 'A*', unhex('41-42', '-'), json_array(json_patch('{{}}', '[1]'))"
    );
    let expected = json!([[4_000_002, "b11a", "a", "a", null, 1, 0, [65, 66], "[[1]]"]]);
    assert_eq!(table(query(&host, &ordinary).await)["rows"], expected);
}

#[tokio::test]
async fn deeply_nested_sql_is_an_error_and_not_a_crash() {
    let site = shop("");
    let host = site.host().await;
    let chain: String = (1..20_000).map(|n| format!(", t{n} AS (SELECT * FROM t{})", n - 1)).collect();
    for statement in [
        format!("SELECT 1{}", " + 1".repeat(100_000)),
        format!("{}SELECT 1{}", "SELECT * FROM (".repeat(50_000), ")".repeat(50_000)),
        format!("WITH t0 AS (SELECT 1){chain} SELECT * FROM t19999"),
        "SELECT 1;".repeat(100_000),
    ] {
        failed(query(&host, &statement).await, ErrorKind::ToolError, "refused the statement");
    }
}

#[tokio::test]
async fn the_deadline_stops_the_query_itself() {
    let site = shop("write = true\n[limits]\ntimeout = '2s'");
    let host = site.host().await;
    let statement = format!("{ENDLESS} DELETE FROM orders WHERE id < (SELECT count(*) FROM n)");
    failed(query(&host, &statement).await, ErrorKind::Timeout, "time limit");

    // The query holds this lock for as long as it runs.
    let connection = connect(&site);
    connection.busy_timeout(Duration::from_secs(60)).unwrap();
    connection.execute_batch("BEGIN EXCLUSIVE; COMMIT").unwrap();
    assert_eq!(count_orders(&site), 14);
}

#[tokio::test]
async fn writers_wait_for_each_other() {
    let site = shop("write = true");
    let host = site.host().await;
    let restock = || query(&host, "UPDATE products SET stock = stock + 1 WHERE id = 4");
    futures::future::join_all((0..20).map(|_| restock())).await.into_iter().for_each(|result| _ = table(result));
    assert_eq!(table(query(&host, "SELECT stock FROM products WHERE id = 4").await)["rows"], json!([[20]]));
}
