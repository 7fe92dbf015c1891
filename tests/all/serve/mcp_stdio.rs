//! MCP on stdio, with a real guest behind the real command.

use serde_json::{Value, json};

use super::process::{Process, site};
use super::wire::{LAST_WITH_SESSIONS, call, cancel, names, request, stateless, text, with_progress};

async fn server() -> Process {
    Process::greeted("", &[], LAST_WITH_SESSIONS).await
}

#[tokio::test]
async fn each_revision_gets_only_blocks_that_it_knows() {
    for (revision, audio, link) in [
        ("2024-11-05", "text", "text"),
        ("2025-03-26", "audio", "text"),
        ("2025-06-18", "audio", "resource_link"),
        ("2025-11-25", "audio", "resource_link"),
    ] {
        let mut server = Process::greeted("", &[], revision).await;
        assert_eq!(server.call("test_audio_content", json!({})).await["content"][0]["type"], audio);
        assert_eq!(server.call("link", json!({})).await["content"][0]["type"], link);
    }
}

#[tokio::test]
async fn a_stateless_client_needs_no_hello() {
    let mut server = Process::start(site(""), &[]);
    let reply = server.ask(stateless(call(1, "add", json!({"a": 2, "b": 3})), json!({}))).await;
    assert_eq!(reply["result"]["structuredContent"], json!({"sum": 5}));
    assert_eq!(reply["result"]["resultType"], "complete");
}

#[tokio::test]
async fn a_value_that_is_no_object_is_wrapped_like_its_schema() {
    let mut server = server().await;
    let tools = server.ask(request(1, "tools/list", json!({}))).await["result"]["tools"].take();
    let range = tools.as_array().unwrap().iter().find(|tool| tool["name"] == "range").unwrap();
    assert_eq!(range["outputSchema"]["properties"]["result"]["type"], "array");
    let result = server.call("range", json!({"end": 2})).await;
    assert_eq!(result["structuredContent"], json!({"result": [0, 1]}));
    assert_eq!(text(&result), "[0,1]");
}

#[tokio::test]
async fn failures_are_results_but_an_unknown_tool_is_an_error() {
    let mut server = Process::greeted("[limits]\nfuel = 50_000_000", &[], LAST_WITH_SESSIONS).await;
    for (tool, kind) in [("add", "invalid_arguments"), ("test_error_handling", "tool_error"), ("churn", "out_of_fuel")]
    {
        let result = server.call(tool, json!({})).await;
        assert_eq!((&result["isError"], &result["_meta"]["toolcell/error"]["kind"]), (&json!(true), &json!(kind)));
    }
    assert_eq!(server.ask(call(1, "missing", json!({}))).await["error"]["code"], -32602);
}

#[tokio::test]
async fn chunks_come_as_rising_progress_and_prints_stay_off_stdout() {
    let mut server = server().await;
    server.send(with_progress(call(1, "recite", json!({"text": "one two three"})))).await;
    let mut last = -1.0;
    for word in ["one", "two", "three"] {
        let params = server.next().await["params"].take();
        assert_eq!((&params["message"], &params["_meta"]["toolcell/chunk"]), (&json!(word), &json!(true)));
        let progress = params["progress"].as_f64().unwrap();
        assert!(progress > last);
        last = progress;
    }
    assert_eq!(text(&server.next().await["result"]), "one two three");
}

#[tokio::test]
async fn logs_come_only_at_or_above_the_level_that_was_set() {
    let mut server = server().await;
    let log = || call(1, "test_logging_tool", json!({}));
    assert_eq!(server.ask(log()).await["id"], 1);
    server.ask(request(2, "logging/setLevel", json!({"level": "warning"}))).await;
    assert_eq!(server.ask(log()).await["id"], 1);
    server.ask(request(3, "logging/setLevel", json!({"level": "info"}))).await;
    assert_eq!(server.ask(log()).await["params"]["data"], "Tool execution started");
}

#[tokio::test]
async fn cancelling_stops_the_guest_and_frees_its_place() {
    let config = "[host]\nconcurrency = 1\n[limits]\ntimeout = \"1h\"\nfuel = 1_000_000_000_000_000";
    let mut server = Process::greeted(config, &[], LAST_WITH_SESSIONS).await;
    assert_eq!(server.ask(with_progress(call(1, "churn", json!({})))).await["params"]["message"], "started");
    assert_eq!(server.ask(request(2, "ping", json!({}))).await["id"], 2);
    server.send(cancel(1)).await;
    assert_eq!(server.call("add", json!({"a": 1, "b": 1})).await["structuredContent"]["sum"], 2);
}

#[tokio::test]
async fn a_bad_line_is_answered_and_the_next_is_served() {
    let mut server = Process::greeted("", &["--max-request-size", "4KiB"], LAST_WITH_SESSIONS).await;
    let long = "x".repeat(1 << 20);
    let id_last = format!(r#"{{"method":"tools/call","params":{{"name":"{long}"}},"jsonrpc":"2.0","id":8}}"#);
    let deep = format!(r#"{{"id":9,"method":"tools/call","params":{}{}}}"#, "[".repeat(900), "]".repeat(900));
    for (line, id, code) in [
        ("not json".to_owned(), Value::Null, -32700),
        (call(7, "recite", json!({"text": long})).to_string(), json!(7), -32600),
        (id_last, json!(8), -32600),
        (deep, json!(9), -32700),
    ] {
        let reply = server.ask(line).await;
        assert_eq!((&reply["id"], &reply["error"]["code"]), (&id, &json!(code)));
    }
    let as_windows_writes = format!("\r\n\u{feff}{}\r", request(10, "ping", json!({})));
    assert_eq!(server.ask(as_windows_writes).await["result"], json!({}));
}

#[tokio::test]
async fn many_calls_at_once_are_each_answered() {
    let mut server = server().await;
    for id in 1..=200 {
        server.send(call(id, "add", json!({"a": id, "b": 0}))).await;
    }
    let mut sums = Vec::new();
    for _ in 1..=200 {
        let reply = server.next().await;
        assert_eq!(reply["result"]["structuredContent"]["sum"], reply["id"]);
        sums.push(reply["id"].as_u64().unwrap());
    }
    sums.sort_unstable();
    assert_eq!(sums, Vec::from_iter(1..=200));
}

#[tokio::test]
async fn a_misspelt_caller_gets_no_tools_and_a_warning() {
    let mut server = Process::greeted("[caller.bot]", &["--caller", "bto"], LAST_WITH_SESSIONS).await;
    assert_eq!(server.ask(request(1, "tools/list", json!({}))).await["result"]["tools"], json!([]));
    server.until_logged("bto").await;
    assert_eq!(server.log().matches("bto").count(), 1, "{}", server.log());
}

#[tokio::test]
async fn the_caller_flag_narrows_the_tools() {
    let mut server =
        Process::greeted("[caller.bot]\nallow = [\"add\"]", &["--caller", "bot"], LAST_WITH_SESSIONS).await;
    assert_eq!(names(&server.ask(request(1, "tools/list", json!({}))).await["result"]["tools"]), ["add"]);
    assert_eq!(server.ask(call(2, "link", json!({}))).await["error"]["code"], -32602);
}
