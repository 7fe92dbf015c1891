//! The task that `docs/many-tools.md` shows both ways.

use std::fs;

use serde_json::json;
use toolcell_tests::{Site, repository};

use super::script;

#[tokio::test]
async fn the_manual_gives_the_bytes_that_a_model_reads_each_way() {
    let page = fs::read_to_string(repository().join("docs/many-tools.md")).unwrap();
    let task = page.split_once("## One task, both ways").unwrap().1;
    let block = |language: &str| task.split_once(&format!("```{language}\n")).unwrap().1.split_once("```").unwrap().0;
    let site = Site::new(&["database", "files", "script"], block("toml"));
    site.write("shop.sql", fs::read(repository().join("example-tools/database/shop.sql")).unwrap());
    let orders = (0..2000).map(|n| format!("2026-04-{:02},{},{}\n", n % 30 + 1, n * 5 % 8 + 1, n % 7 + 1));
    site.write("exports/orders.csv", format!("date,product_id,quantity\n{}", String::from_iter(orders)));
    let host = site.builder().build().await.unwrap();

    let file = host.call("read_file", json!({"path": "/exports/orders.csv"})).await;
    let prices = host.call("query_database", json!({"query": "SELECT id, category, price FROM products"})).await;
    let scripted = host.execute(script(block("ts"))).await;
    assert!(!file.is_error() && !prices.is_error());
    assert_eq!(scripted.text(), block("json").trim());

    let definition = host.tools().into_iter().find(|tool| tool.name == "run_script").unwrap();
    let sizes = [
        file.text().len() + prices.text().len(),
        scripted.text().len(),
        block("ts").len(),
        definition.description.len(),
    ];
    let shown = Vec::from_iter(sizes.map(|bytes| format!(" {bytes} bytes")));
    assert!(shown.iter().all(|size| task.replace(',', "").replace('\n', " ").contains(size)), "{shown:?}");
}
