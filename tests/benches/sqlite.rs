//! What it costs to run SQLite in a worker process.

use serde_json::json;
use toolcell::{Compiler, Host, HostBuilder};
use toolcell_tests::{Site, builder_with_own_engine};

use crate::measure::{Target, block_on, report, side_by_side};

pub(crate) fn run() {
    let site = Site::new(&["disk"], "[component.disk]\ndatabases = ['shop']\n[database.shop]\nurl = 'sqlite:shop.db'");
    rusqlite::Connection::open(site.path("shop.db")).unwrap().execute_batch("CREATE TABLE t (a)").unwrap();
    let build = async |builder: HostBuilder| {
        builder.tools_dir(site.path("tools")).config_file(site.path("toolcell.toml")).build().await.unwrap()
    };
    let [in_worker, in_process] = block_on(async {
        let child = Compiler::child_process(std::env::current_exe().unwrap());
        let with_worker = build(builder_with_own_engine().compiler(child)).await;
        let without = build(builder_with_own_engine()).await;
        side_by_side(async || select_one(&with_worker).await, async || select_one(&without).await).await
    });
    let added = (in_worker.as_secs_f64() - in_process.as_secs_f64()) * 1e6;
    let detail = format!("{in_worker:.1?}, against {in_process:.1?} in the host's process");
    report("added to SELECT 1 by an SQLite worker", &detail, added, "µs", Target::AtMost(150.0));
}

async fn select_one(host: &Host) {
    let result = host.call("query", json!({"database": "shop", "sql": "SELECT 1"})).await;
    assert_eq!(result.value()["rows"], json!([[1]]));
}
