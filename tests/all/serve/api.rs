//! The JSON API.

use axum::body::Body;
use axum::http::Request;
use reqwest::Method;
use serde_json::json;
use toolcell::model::Format;
use toolcell_server::Server;
use tower::ServiceExt;

use super::served::{Tools, serve};
use super::wire::{Events, body, fetch, names, status, text};

#[tokio::test]
async fn tools_are_listed_in_every_format() {
    let (served, tools) = serve("").await;
    assert_eq!(names(&fetch(served.get("/v1/tools")).await.1), ["echo", "flood", "hold", "whoami"]);
    for format in Format::ALL {
        let listed = fetch(served.get(&format!("/v1/tools?format={format}"))).await;
        assert_eq!(listed, (200, format.definitions(&tools.host.tools()).unwrap()));
    }
    let strict = fetch(served.get("/v1/tools?format=openai&strict=true")).await.1;
    assert_eq!(strict, Format::OpenAi.strict_definitions(&tools.host.tools()).unwrap());
}

#[tokio::test]
async fn any_result_is_a_200() {
    let (served, _tools) = serve("").await;
    for (body, structured) in [("\u{feff}{\"a\": 1}\r\n", json!({"a": 1})), ("", json!({}))] {
        let (status, result) = fetch(served.post("/v1/tools/echo/call", body)).await;
        assert_eq!((status, &result["is_error"], &result["structured"]), (200, &json!(false), &structured));
    }
    let deep = format!("{}1{}", r#"{"a":"#.repeat(100_000), "}".repeat(100_000));
    for (tool, body, kind) in [
        ("missing", "{}", "unknown_tool"),
        ("echo", "what?", "invalid_arguments"),
        ("echo", &deep, "invalid_arguments"),
    ] {
        let (status, result) = fetch(served.post(&format!("/v1/tools/{tool}/call"), body)).await;
        assert_eq!((status, &result["error"]["kind"]), (200, &json!(kind)));
    }
}

#[tokio::test]
async fn a_request_that_makes_no_call_is_refused_in_json() {
    let (served, _tools) = serve("").await;
    for (request, expected) in [
        (served.get("/v1/tools?format=klingon"), 400),
        (served.get("/v1/tools?fromat=openai"), 400),
        (served.get("/v1/tools?strict=true"), 400),
        (served.post("/v1/answer", "{}"), 400),
        (served.post("/v1/answer?format=openai", "{"), 400),
        (served.post("/v1/answer?format=openai", "[".repeat(100_000)), 400),
        (served.post("/v1/answer?format=anthropic", "42"), 400),
        (served.request(Method::POST, "/v1/tools/echo/call").body(vec![0xff]), 400),
        (served.call("%ff"), 400),
        (served.get("/v2"), 404),
        (served.get("/v1/tools/echo/call"), 405),
    ] {
        let (status, body) = fetch(request).await;
        assert!(status == expected && body["error"]["message"].is_string(), "{status} {body}");
    }
}

#[tokio::test]
async fn a_spent_rate_is_a_429_streamed_or_not() {
    let (served, _tools) = serve("[tool.echo]\nrate = \"1/hour\"").await;
    assert_eq!(status(served.call("echo")).await, 200);
    for response in [served.call("echo").send().await.unwrap(), served.stream("echo").await] {
        assert_eq!(response.status(), 429);
        let wait: u64 = response.headers()["retry-after"].to_str().unwrap().parse().unwrap();
        assert!((3000..=3600).contains(&wait));
        assert_eq!(body(response).await["error"]["kind"], "rate_limited");
    }
}

#[tokio::test]
async fn a_call_that_has_changed_something_is_never_a_429() {
    let steps = r#"steps = [{ tool = "whoami", arguments = {} }, { tool = "echo", arguments = {} }]"#;
    let (served, _tools) =
        serve(&format!("[tool.echo]\nrate = \"1/hour\"\n[composite.both]\ndescription = \"Both.\"\n{steps}")).await;
    assert_eq!(status(served.call("echo")).await, 200);
    for response in [served.call("both").send().await.unwrap(), served.stream("both").await] {
        assert!(response.status() == 200 && !response.headers().contains_key("retry-after"));
        let (mut events, mut result) = (Events::of(response), json!(null));
        while let Some(event) = events.next().await {
            result = event;
        }
        let error = &result.get("result").unwrap_or(&result)["error"];
        assert_eq!((&error["kind"], &error["retryable"]), (&json!("rate_limited"), &json!(false)));
    }
}

#[tokio::test]
async fn a_stream_is_live_and_ends_in_the_result() {
    let (served, tools) = serve("").await;
    let mut events = Events::of(served.stream("hold").await);
    assert_eq!(events.next().await.unwrap(), json!({"type": "chunk", "text": "holding"}));
    tools.gate.add_permits(1);
    assert_eq!(text(&events.next().await.unwrap()["result"]), "released");
    assert_eq!(events.next().await, None);
}

#[tokio::test]
async fn a_client_that_leaves_cancels_its_call() {
    let (served, tools) = serve("").await;
    let turn = json!({"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "hold", "input": {}}]});
    for post in [
        served.call("hold"),
        served.call("hold").header("accept", "text/event-stream"),
        served.post("/v1/answer?format=anthropic", turn),
    ] {
        let waiting = tokio::spawn(async { post.send().await?.bytes().await });
        tools.until_running(1).await;
        waiting.abort();
        tools.until_running(0).await;
    }
}

#[tokio::test]
async fn a_turn_is_answered_side_by_side() {
    let (served, tools) = serve("[tool.hold]\nread_only = true").await;
    let call = |id, name| json!({"id": id, "type": "function", "function": {"name": name, "arguments": "{}"}});
    let turn = json!({"role": "assistant", "tool_calls": [call("a", "hold"), call("b", "hold"), call("c", "missing")]});
    let answer = tokio::spawn(fetch(served.post("/v1/answer?format=openai&with_turn=true", turn)));
    tools.until_running(2).await;
    tools.gate.add_permits(2);
    let (status, messages) = answer.await.unwrap();
    assert_eq!((status, &messages[0]["role"], &messages[3]["tool_call_id"]), (200, &json!("assistant"), &json!("c")));
    assert_eq!(messages[1], json!({"role": "tool", "tool_call_id": "a", "content": "released"}));
}

#[tokio::test]
async fn the_prompt_format_takes_text_a_string_or_a_response() {
    let (served, _tools) = serve("").await;
    let said = "TOOL: whoami\nARGS: {}";
    let response = json!({"choices": [{"message": {"role": "assistant", "content": said}}]});
    for body in [said.to_owned(), json!(said).to_string(), response.to_string()] {
        assert_eq!(fetch(served.post("/v1/answer?format=prompt", body)).await.1, "RESULT of whoami:\noperator");
    }
}

#[tokio::test]
async fn metrics_count_by_tool_and_outcome_and_take_no_labels_from_clients() {
    let (served, tools) = serve("").await;
    for tool in ["echo", "echo", "made_up"] {
        status(served.call(tool)).await;
    }
    let _held = served.stream("hold").await;
    tools.until_running(1).await;
    let page = served.get("/metrics").send().await.unwrap().text().await.unwrap();
    for line in [
        r#"toolcell_calls_total{tool="echo",outcome="ok"} 2"#,
        r#"toolcell_calls_total{tool="",outcome="unknown_tool"} 1"#,
        r#"toolcell_call_duration_seconds_count{tool="echo"} 2"#,
        "toolcell_calls_running 1",
        "toolcell_calls_queued 0",
    ] {
        assert!(page.lines().any(|each| each == line), "no {line} in {page}");
    }
}

#[tokio::test]
async fn it_mounts_under_a_prefix_in_another_app() {
    let tools = Tools::new("").await;
    let app = axum::Router::new().nest_service("/tools", Server::builder(tools.host.clone()).build().unwrap());
    let request = Request::post("/tools/v1/tools/whoami/call").header("host", "localhost").body(Body::empty());
    let response = app.oneshot(request.unwrap()).await.unwrap();
    let length = response.headers()["content-length"].clone();
    let body = axum::body::to_bytes(response.into_body(), usize::MAX).await.unwrap();
    assert_eq!(length, body.len().to_string());
    assert_eq!(text(&serde_json::from_slice(&body).unwrap()), "operator");
}
