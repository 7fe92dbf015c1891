//! `move_file` and `create_directory`.

use futures::future::join_all;
use serde_json::json;
use toolcell::{ErrorKind, ToolResult};

use super::{Tools, allowed, failed};

async fn rename(tools: &Tools, from: &str, to: &str) -> ToolResult {
    tools.host.call("move_file", json!({"source": format!("/out/{from}"), "destination": format!("/out/{to}")})).await
}

#[tokio::test]
async fn files_and_folders_move_and_replace_nothing() {
    let tools = Tools::new().await;
    tools.put("a", "first");
    tools.put("9\u{202f}AM", "second");
    for _ in 0..2 {
        tools.text("create_directory", "x/y", json!({})).await;
    }
    tools.refuses("create_directory", "a", json!({}), "exists").await;
    for (from, to, words) in [
        ("a", "9 AM", "already exists"),
        ("a", "x/y", "already exists"),
        ("a", "a", "already exists"),
        ("a", "z/", "add the file's name"),
        ("a", ".toolcell-draft", "reserved"),
        ("x", "x/y/z/x", "into itself"),
        ("absent", "z/a", "No such file"),
    ] {
        failed(rename(&tools, from, to).await, ErrorKind::ToolError, words);
    }
    for (from, to) in [("a", "A"), ("A", "x/../x/y/b"), ("x", "new/x"), ("9 AM", "9 AM")] {
        allowed(rename(&tools, from, to).await);
    }
    assert_eq!(tools.names(), ["9 AM", "new"]);
    assert_eq!((tools.bytes("new/x/y/b"), tools.bytes("9 AM")), (b"first".into(), b"second".into()));
}

#[tokio::test(flavor = "multi_thread")]
async fn of_several_moves_to_one_name_one_is_made() {
    let tools = Tools::new().await;
    let sources = ["a", "b", "c/d", "e/f"];
    sources.into_iter().for_each(|name| tools.put(name, name));
    let results = join_all(sources.map(|name| rename(&tools, name, "c/target"))).await;
    assert_eq!(results.iter().filter(|result| !result.is_error()).count(), 1, "{results:?}");
    for (name, result) in sources.into_iter().zip(results) {
        assert_eq!(tools.bytes(if result.is_error() { name } else { "c/target" }), name.as_bytes());
    }
}
