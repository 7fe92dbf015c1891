//! Large messages, and clients that do not read.

use std::time::Duration;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

use super::clients::{call_text, on_each_http_path};
use super::process::{Process, command, site};
use super::served::{serve, serve_with};
use super::wire::{LAST_WITH_SESSIONS, call, fetch, request, soon, stateless, text, until};

#[tokio::test]
async fn arguments_past_the_input_limit_are_refused_before_they_are_parsed() {
    // Parsed as a tree, these would be refused for their depth.
    let arguments = format!(r#"{{"a":{}{},"b":"{}"}}"#, "[".repeat(200), "]".repeat(200), "x".repeat(4 << 20));
    let (served, _tools) = serve("").await;
    let mut server = Process::greeted("", &[], LAST_WITH_SESSIONS).await;
    let mut answers = on_each_http_path(&served, &call_text("echo", &arguments)).await.to_vec();
    answers.push(server.ask(call_text("add", &arguments)).await);
    answers.push(fetch(served.post("/v1/tools/echo/call", &arguments)).await.1);
    let turn = format!(r#"[{{"type": "tool_use", "id": "a", "name": "echo", "input": {arguments}}}]"#);
    answers.push(fetch(served.post("/v1/answer?format=anthropic", turn)).await.1);
    for answer in answers {
        assert!(answer.to_string().contains("over the input limit of 4MiB"), "{answer}");
    }
}

#[tokio::test]
async fn many_values_outside_the_arguments_are_refused() {
    let (served, _tools) = serve("").await;
    let many = format!("[{}0]", r#"{"a":1},"#.repeat(150_000));
    let message = format!(r#"{{"jsonrpc":"2.0","method":"tools/list","params":{{"more":{many}}},"id":7}}"#);
    for reply in on_each_http_path(&served, &message).await {
        assert_eq!((&reply["id"], &reply["error"]["code"]), (&json!(7), &json!(-32600)));
    }
    let turn = format!(r#"{{"role": "assistant", "content": [], "more": {many}}}"#);
    assert_eq!(fetch(served.post("/v1/answer?format=anthropic", turn)).await.0, 413);
}

#[tokio::test]
async fn large_values_go_in_and_out_whole() {
    let (served, _tools) = serve("").await;
    let value = json!({"rows": vec![json!({"a": "é"}); 10_000]});
    for reply in on_each_http_path(&served, &call_text("echo", &value.to_string())).await {
        assert!(reply["result"]["structuredContent"] == value);
    }
    let response = served.post("/v1/tools/echo/call", &value).send().await.unwrap();
    assert!(response.headers().contains_key("content-length"));
    assert!(super::wire::body(response).await["structured"] == value);
    let turn = json!([{"type": "tool_use", "id": "a", "name": "echo", "input": value}]);
    let answer = fetch(served.post("/v1/answer?format=anthropic", turn)).await.1;
    assert!(answer.to_string().contains(&Value::from(value.to_string()).to_string()));
}

#[tokio::test]
async fn a_call_waits_for_memory_and_is_then_told_to_retry() {
    let (served, tools) = serve_with("", |server| server.client_timeout(Duration::from_secs(3))).await;
    // Repair may read a string as JSON, so this counts as a tree of 256 MiB.
    let large = json!({"text": "{".repeat(700_000)});
    let held = [(); 2].map(|()| tokio::spawn(fetch(served.post("/v1/tools/hold/call", &large))));
    tools.until_running(2).await;
    let (status, result) = fetch(served.post("/v1/tools/echo/call", &large)).await;
    assert_eq!((status, &result["error"]["kind"]), (503, &json!("overloaded")));
    assert_eq!(result["call_id"].as_str().unwrap().len(), 32);
    assert_eq!(fetch(served.call("echo")).await.0, 200);
    tools.gate.add_permits(2);
    for call in held {
        assert_eq!(text(&call.await.unwrap().1), "released");
    }
    assert_eq!(fetch(served.post("/v1/tools/echo/call", &large)).await.0, 200);
}

#[tokio::test]
async fn calls_wait_while_a_stdio_client_does_not_read() {
    let config = "audit = { path = \"audit.jsonl\" }\nhost = { queue = 0 }\nlimits = { timeout = \"1h\" }";
    let mut server = Process::greeted(config, &[], LAST_WITH_SESSIONS).await;
    let log = server.dir.path().join("audit.jsonl");
    let ended = || std::fs::read_to_string(&log).unwrap().lines().count();
    for id in 1..=600 {
        server.send(call(id, "test_custom_headers", json!({"region": "x".repeat(20_000)}))).await;
    }
    until(async || ended() > 0).await;
    // A slow machine can only make this pass.
    tokio::time::sleep(Duration::from_secs(1)).await;
    assert!(ended() < 200, "{} results are held", ended());
    for _ in 1..=600 {
        assert_eq!(text(&server.next().await["result"]).len(), 20_000);
    }
    assert_eq!(server.ask(request(601, "ping", json!({}))).await["id"], 601);
}

#[tokio::test]
async fn log_lines_are_dropped_and_counted_while_stderr_is_not_read() {
    let dir = site("limits = { timeout = \"1h\" }");
    let mut child = command(dir.path(), &[]).spawn().unwrap();
    let (mut input, mut output) = (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()).lines());
    // Each call prints a line of 10 kB.
    for id in 1..=150 {
        let message = stateless(call(id, "recite", json!({"text": "x".repeat(10_000)})), json!({}));
        input.write_all(format!("{message}\n").as_bytes()).await.unwrap();
        assert!(soon(output.next_line()).await.unwrap().unwrap().contains(r#""isError":false"#));
    }
    let (mut log, mut kept) = (BufReader::new(child.stderr.take().unwrap()).lines(), 0);
    let dropped: u32 = loop {
        let line = soon(log.next_line()).await.unwrap().unwrap();
        kept += u32::from(line.contains("recite stdout"));
        if let Some((_, rest)) = line.split_once("warning: dropped ") {
            break rest.split(' ').next().unwrap().parse().unwrap();
        }
    };
    assert_eq!(kept + dropped, 150);
}
