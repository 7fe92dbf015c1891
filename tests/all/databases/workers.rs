//! SQLite in worker processes.

use std::process::Stdio;
use std::time::Duration;

use futures::future::join_all;
use rustix::process::{Pid, Signal, kill_process, test_kill_process};
use serde_json::json;
use toolcell::{Compiler, ErrorKind, Host, Limits, ToolCall};
use toolcell_tests::{builder_with_own_engine, cli};

use super::{ENDLESS, SLOW, connect, count_orders, query, shop, sql, table};
use crate::files::site::{Site, failed};
use crate::rig::{eventually, refusal, start};

/// A host whose child processes each add their id to the file `children`.
async fn with_workers(site: &Site) -> Host {
    let (list, command) = (site.path("children"), cli());
    let arguments = ["-c".as_ref(), r#"echo $$ >> "$0"; exec "$1""#.as_ref(), list.as_os_str(), command.get_program()];
    let builder = builder_with_own_engine().compiler(Compiler::child_process("sh").arguments(arguments));
    builder.tools_dir(site.path("tools")).config_file(site.path("toolcell.toml")).build().await.unwrap()
}

fn living_children(site: &Site) -> Vec<Pid> {
    let ids = site.read("children");
    ids.lines()
        .map(|id| Pid::from_raw(id.parse().unwrap()).unwrap())
        .filter(|id| test_kill_process(*id).is_ok())
        .collect()
}

fn kill_workers(site: &Site) {
    living_children(site).into_iter().for_each(|id| kill_process(id, Signal::KILL).unwrap());
}

/// Whether `statement` is kept out by a worker's lock.
fn is_locked_out(site: &Site, statement: &str) -> bool {
    let connection = connect(site);
    connection.busy_timeout(Duration::ZERO).unwrap();
    connection.execute_batch(statement).is_err()
}

fn endless_write() -> String {
    format!("{ENDLESS} DELETE FROM orders WHERE id < (SELECT count(*) FROM n)")
}

#[tokio::test]
async fn the_deadline_kills_a_function_that_sqlite_cannot_stop() {
    let site = shop("");
    let host = with_workers(&site).await;
    let slow =
        || host.execute(ToolCall::new("query", sql(SLOW)).limits(Limits::default().timeout(Duration::from_secs(1))));
    for result in join_all((0..8).map(|_| slow())).await {
        failed(result, ErrorKind::Timeout, "time limit");
    }
    eventually("the workers have gone", async || living_children(&site).is_empty()).await;
    assert_eq!(table(query(&host, "SELECT 1").await)["rows"], json!([[1]]));
}

#[tokio::test]
async fn memory_grows_up_to_half_the_hosts_cap_and_is_given_back() {
    let site = shop("write = true\n[limits]\nmemory = '64MiB'\ntimeout = '5m'\n[host]\nmemory = '128MiB'");
    let host = with_workers(&site).await;
    let sorted = |rows| {
        let numbers = format!("WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT {rows})");
        format!("{numbers} SELECT i, zeroblob(100000) || i FROM n ORDER BY -i")
    };
    let huge = sorted(1_000_000);
    for result in join_all((0..4).map(|_| query(&host, &huge))).await {
        failed(result, ErrorKind::ToolError, "SQLite may take 64MiB");
    }
    assert_eq!(living_children(&site), []);

    // This one needs a second, larger worker, and is applied once.
    table(query(&host, "CREATE TABLE copies (i, filler)").await);
    assert_eq!(table(query(&host, &format!("INSERT INTO copies {}", sorted(250))).await)["changed"], 250);
    assert_eq!(living_children(&site), []);
    assert_eq!(table(query(&host, "SELECT count(*) FROM copies").await)["rows"], json!([[250]]));
}

#[tokio::test]
async fn a_worker_is_kept_for_the_next_query_and_replaced_if_it_died() {
    let site = shop("");
    let host = with_workers(&site).await;
    table(query(&host, "SELECT 1").await);
    let first = living_children(&site);
    table(query(&host, "SELECT 1").await);
    assert!(first.len() == 1 && living_children(&site) == first);
    kill_workers(&site);
    eventually("a new worker answers", async || !query(&host, "SELECT 1").await.is_error()).await;
    drop(host);
    eventually("the worker ends with its host", async || living_children(&site).is_empty()).await;
}

#[tokio::test]
async fn a_write_is_retryable_only_if_its_worker_died_before_the_commit() {
    let site = shop("write = true\n[limits]\ntimeout = '5m'");
    let host = with_workers(&site).await;
    let running = start(&host, ToolCall::new("query", sql(&endless_write())));
    eventually("the write starts", async || is_locked_out(&site, "BEGIN IMMEDIATE")).await;
    kill_workers(&site);
    let error = running.await.unwrap().error.unwrap();
    assert!(error.kind == ErrorKind::Unavailable && error.retryable, "{error:?}");

    // A reader holds the commit up.
    let reader = connect(&site);
    reader.execute_batch("BEGIN; SELECT * FROM orders").unwrap();
    let running = start(&host, ToolCall::new("query", sql("DELETE FROM orders")));
    eventually("the commit starts", async || is_committing(&site)).await;
    kill_workers(&site);
    let error = running.await.unwrap().error.unwrap();
    assert!(!error.retryable && error.message.contains("may have been applied"), "{error:?}");
}

/// A commit that waits keeps new readers out. This process would share its reader's lock, so another must ask.
fn is_committing(site: &Site) -> bool {
    // If the commit starts after the command has loaded, its query waits for the lock until its deadline.
    site.write("probe.toml", site.read("toolcell.toml").replace("'5m'", "'2s'"));
    let mut command = site.cli();
    let output =
        command.args(["call", "--config", "probe.toml", "query", &sql("SELECT 1").to_string()]).output().unwrap();
    String::from_utf8_lossy(&output.stderr).contains("database is locked")
}

#[tokio::test]
async fn a_killed_write_is_rolled_back_at_once() {
    let site = shop("write = true\n[limits]\ntimeout = '5m'");
    connect(&site).execute_batch("CREATE TABLE filler (a)").unwrap();
    let size = || std::fs::metadata(site.path("shop.db")).unwrap().len();
    let (host, before) = (with_workers(&site).await, size());
    let spilling = format!("{ENDLESS} INSERT INTO filler SELECT zeroblob(100000) FROM n WHERE i < 50");
    let running = start(&host, ToolCall::new("query", sql(&spilling)));
    eventually("the write reaches the file", async || size() > before).await;
    running.abort();
    eventually("it is rolled back", async || size() == before && !site.path("shop.db-journal").exists()).await;
}

#[tokio::test]
async fn a_worker_ends_when_its_parent_is_killed() {
    let site = shop("write = true\n[limits]\ntimeout = '5m'");
    let arguments = sql(&endless_write()).to_string();
    let mut parent = site.cli().args(["call", "query", &arguments]).stderr(Stdio::null()).spawn().unwrap();
    eventually("the write starts", async || is_locked_out(&site, "BEGIN IMMEDIATE")).await;
    parent.kill().and_then(|()| parent.wait()).unwrap();
    eventually("the worker ends", async || !is_locked_out(&site, "BEGIN IMMEDIATE")).await;
    assert_eq!(count_orders(&site), 14);
}

#[tokio::test]
async fn the_store_has_a_worker_too_which_is_replaced_if_it_died() {
    let site = Site::new("[store]\nurl = 'sqlite:state.db'\n[tool.databases]\nrate = '1/day'");
    let host = with_workers(&site).await;
    table(host.call("databases", json!({})).await);
    assert_eq!(living_children(&site).len(), 1);
    kill_workers(&site);
    eventually("a new worker finds the count", async || {
        let error = host.call("databases", json!({})).await.error.unwrap();
        error.kind == ErrorKind::RateLimited && error.retry_after_ms.is_some()
    })
    .await;
}

#[tokio::test]
async fn a_program_that_is_no_worker_is_an_error_at_load() {
    let site = shop("");
    let builder = builder_with_own_engine().compiler(Compiler::child_process("echo"));
    let error = refusal(builder.config_file(site.path("toolcell.toml"))).await;
    assert!(error.contains("serve_if_child"), "{error}");
}
