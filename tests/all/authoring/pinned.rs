//! A tool that was built against the first release of the contract keeps working.

use futures::StreamExt;
use serde_json::{json, to_value};
use toolcell::{ErrorKind, Host, ToolCall};
use toolcell_tests::Site;

const GRANTS: &str = "
    component.pinned = { calls = ['mirror'], state = '1KiB', databases = ['shop'] }
    database.shop.url = 'sqlite:shop.sql'";

async fn pinned(config: &str) -> (Site, Host) {
    let site = Site::new(&["pinned"], config);
    site.write("shop.sql", "CREATE TABLE products (name TEXT);");
    let host = site.builder().strict(true).build().await.unwrap();
    (site, host)
}

#[tokio::test]
async fn it_imports_every_interface_and_lists_its_tools() {
    let (_site, host) = pinned("").await;
    let imports = &host.components()[0].imports;
    for interface in ["calls", "events", "sql", "state"] {
        assert!(imports.contains(&format!("toolcell:tool/{interface}@1.0.0")), "{interface}: {imports:?}");
    }
    let mirror = json!({
        "name": "mirror",
        "description": "The pinned mirror.",
        "input_schema": {"type": "object"},
        "output_schema": {"type": "object"},
        "hints": {"read_only": true, "destructive": false, "open_world": true},
    });
    assert_eq!(to_value(&host.tools()[0]).unwrap(), mirror);
}

#[tokio::test]
async fn every_kind_of_output_arrives_directly_and_through_another_tool() {
    let (_site, host) = pinned(GRANTS).await;
    let content = json!([
        {"type": "text", "text": "words"},
        {"type": "image", "mime_type": "image/png", "data": "YWJj"},
        {"type": "audio", "mime_type": "audio/wav", "data": "YWJj"},
        {"type": "resource", "resource": {"uri": "note:1", "text": "abc"}},
        {"type": "resource", "resource": {"uri": "note:1", "blob": "YWJj"}},
        {"type": "resource_link", "uri": "note:2", "name": "Two", "description": "The second.", "mime_type": "text/plain"},
    ]);
    for tool in ["mirror", "relay"] {
        let result = host.call(tool, json!({"né": [1]})).await;
        assert_eq!(to_value(&result.content).unwrap(), content);
        assert_eq!(result.structured, Some(json!({"né": [1]})));
    }
    let usage = host.call("mirror", json!({})).await.usage;
    assert_eq!((usage.tokens, usage.cost), (Some(7), Some(0.5)));
}

#[tokio::test]
async fn its_events_state_and_queries_work() {
    let (_site, host) = pinned(GRANTS).await;
    let events = to_value(host.stream(ToolCall::new("report", json!({}))).collect::<Vec<_>>().await).unwrap();
    assert_eq!(events[0], json!({"type": "chunk", "text": "early"}));
    assert_eq!(events[1], json!({"type": "progress", "done": 1.0, "total": 2.0, "message": "half"}));
    assert_eq!(events[2], json!({"type": "log", "level": "warning", "message": "mind"}));
    assert_eq!(events[3]["result"]["content"][0]["text"], "late");

    assert_eq!(host.call("remember", json!({})).await.text(), r#"(true, Some([2]), ["key"], true)"#);
    let row =
        r#"Value::Null, Value::Integer(1), Value::Integer(2), Value::Real(0.5), Value::Text("a"), Value::Blob([3])"#;
    let table = format!(r#"[("shop", "sqlite", false)] Some("first") [[{row}]] false"#);
    assert_eq!(host.call("query", json!({})).await.text(), table);
}

#[tokio::test]
async fn it_reads_a_refusal_and_its_own_error_arrives() {
    let (_site, host) = pinned("").await;
    for tool in ["relay", "remember", "query"] {
        let error = host.call(tool, json!({})).await.error.unwrap();
        assert!(error.kind == ErrorKind::Denied && error.message.contains("The host said denied."), "{error:?}");
    }
}
