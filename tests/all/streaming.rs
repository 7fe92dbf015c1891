//! Events from a running tool, to a reader who may be slow or may leave.

use std::time::Duration;

use futures::StreamExt;
use serde_json::{Value, json};
use toolcell::ErrorKind::{Timeout, ToolError, UnknownTool};
use toolcell::config::{ComponentConfig, Secret};
use toolcell::{CallContext, Host, Limits, ToolCall, ToolEvent, ToolResult, ToolStream, Toolbox};
use toolcell_tests::{Site, builder_with_own_engine};

use crate::outcome::{assert_fails, value};
use crate::rig::{Probe, builder, echo, eventually, forward, host, spec, with_guests};

const CONFIG: &str = "[limits]\nsteps = 1_000_000\n[component.relay]\ncalls = ['*']\n";

/// The events before the end, as JSON, and the result.
async fn read_all(stream: ToolStream) -> (Vec<Value>, ToolResult) {
    let mut events: Vec<_> = stream.collect().await;
    let Some(ToolEvent::Done { result }) = events.pop() else { panic!("the stream does not end in its result") };
    (events.iter().map(|event| json!(event)).collect(), *result)
}

fn narration(text: &str) -> [Value; 3] {
    [
        json!({"type": "log", "level": "warning", "message": text}),
        json!({"type": "progress", "done": 1.0, "total": 2.0, "message": text}),
        json!({"type": "chunk", "text": text}),
    ]
}

/// A call that sends `count` chunks, and reaches the probe after each.
fn count_aloud(count: u32) -> ToolCall {
    ToolCall::new("count_aloud", json!({"count": count, "after_each": "tick"}))
}

/// A host whose status counts only this test's calls.
async fn lone_host(probe: &Probe) -> Host {
    probe.attach(with_guests(builder_with_own_engine(), CONFIG)).build().await.unwrap()
}

#[tokio::test]
async fn events_come_in_order_and_are_no_part_of_the_result() {
    let (host, call) = (host("").await, ToolCall::new("narrate", json!({"text": "hi"})));
    let (events, result) = read_all(host.stream(call.clone())).await;
    assert_eq!(events, narration("hi"));
    assert_eq!([value(result), value(host.execute(call).await)], ["told", "told"]);
}

#[tokio::test]
async fn events_come_while_the_tool_runs() {
    let probe = Probe::new();
    let host = probe.attach(builder(CONFIG)).build().await.unwrap();
    let mut stream = host.stream(ToolCall::new("narrate", json!({"text": "hi", "then": "hold"})));
    for expected in narration("hi") {
        assert_eq!(json!(stream.next().await), expected);
    }
    probe.release();
    assert_eq!(value(read_all(stream).await.1), "told");
}

#[tokio::test]
async fn a_failure_or_a_refusal_ends_the_stream_like_any_result() {
    let host = host(CONFIG).await;
    let (events, result) = read_all(host.stream(ToolCall::new("narrate", json!({"text": "hi", "then": "fail"})))).await;
    assert_eq!(events, narration("hi"));
    assert_fails(result, ToolError, "/message");
    assert_fails(read_all(host.stream(ToolCall::new("missing", json!({})))).await.1, UnknownTool, "missing");
}

#[tokio::test]
async fn a_slow_reader_slows_the_tool_and_loses_nothing() {
    let probe = Probe::new();
    let host = probe.attach(builder(CONFIG)).build().await.unwrap();
    let mut stream = host.stream(count_aloud(500));
    for read in 1..=3 {
        stream.next().await.unwrap();
        probe.reached(8 + read).await;
        tokio::time::sleep(Duration::from_millis(50)).await;
        assert_eq!(probe.calls(), 8 + read, "the tool stays eight events ahead");
    }
    let (events, result) = read_all(stream).await;
    assert!(events.iter().map(|event| event["text"].as_str().unwrap().parse::<u32>().unwrap()).eq(3..500));
    assert_eq!(value(result), 500);
}

#[tokio::test]
async fn a_reader_that_leaves_cancels_the_call() {
    let probe = Probe::new();
    let host = lone_host(&probe).await;
    let mut stream = host.stream(count_aloud(u32::MAX).limits(Limits::default().timeout(Duration::from_secs(600))));
    stream.next().await.unwrap();
    probe.reached(9).await;
    assert_eq!(host.status().running, 1);
    drop(stream);
    eventually("the guest stops", async || host.status().running == 0).await;
    assert!(probe.calls() < 1_000, "{}", probe.calls());
}

#[tokio::test]
async fn a_reader_that_stalls_holds_a_guest_only_until_its_deadline() {
    let host = lone_host(&Probe::new()).await;
    value(host.execute(count_aloud(1)).await);
    let mut stream = host.stream(count_aloud(u32::MAX).limits(Limits::default().timeout(Duration::from_secs(1))));
    stream.next().await.unwrap();
    eventually("the guest stops", async || host.status().running == 0).await;
    assert_fails(read_all(stream).await.1, Timeout, "time limit of 1s");
}

#[tokio::test]
async fn a_tool_that_never_stops_talking_meets_its_deadline_with_or_without_a_reader() {
    let host = host("[limits]\ntimeout = '100ms'").await;
    let endless = ToolCall::new("count_aloud", json!({"count": u32::MAX}));
    assert_fails(host.execute(endless.clone()).await, Timeout, "100ms");
    assert_fails(read_all(host.stream(endless)).await.1, Timeout, "100ms");
}

#[tokio::test]
async fn a_composite_reports_its_steps_and_inner_tools_are_not_heard() {
    let step = "{ tool = 'narrate', arguments = { text = 'hi' } }";
    let host = host(&format!("{CONFIG}[composite.plan]\nsteps = [{step}, {step}]")).await;
    let progress = |done: f64| json!({"type": "progress", "done": done, "total": 2.0, "message": "narrate"});
    assert_eq!(read_all(host.stream(ToolCall::new("plan", json!({})))).await.0, [progress(1.0), progress(2.0)]);
    assert!(read_all(host.stream(forward("narrate", json!({"text": "hi"})))).await.0.is_empty());
}

#[tokio::test]
async fn a_native_tool_streams_but_cannot_fake_the_end() {
    let speak = |_, context: CallContext| async move {
        context.emit(ToolEvent::Done { result: Box::new(ToolResult::success("speak", "early")) }).await;
        context.emit(ToolEvent::Chunk { text: "hi".into() }).await;
        Ok("late")
    };
    let host = builder("").native_with_context(spec("speak"), speak).build().await.unwrap();
    let (events, result) = read_all(host.stream(ToolCall::new("speak", json!({})))).await;
    assert_eq!((events, value(result)), (vec![json!({"type": "chunk", "text": "hi"})], json!("late")));
    assert!(read_all(host.stream(echo("hi"))).await.0.is_empty());
}

#[tokio::test]
async fn secrets_are_removed_from_events() {
    let (key, url) = ("dummy-key-4f9a7c1e", "http://127.0.0.1:9");
    let section = ComponentConfig::default().http(url).secret(Secret::new("KEY", key, url).header("X-Key"));
    let host = builder("").component("relay", section).build().await.unwrap();
    let (events, _) = read_all(host.stream(ToolCall::new("narrate", json!({"text": format!("key {key}")})))).await;
    let events = json!(events).to_string();
    assert_eq!((events.matches("key ").count(), events.contains(key)), (3, false), "{events}");
}

#[test]
fn the_command_line_shows_events_apart_from_the_result() {
    let site = Site::new(&["relay"], "");
    let output = site.cli().args(["call", "narrate", r#"{"text": "hi\u001b[2J"}"#]).output().unwrap();
    assert_eq!(output.stdout, b"told\n");
    let log = String::from_utf8(output.stderr).unwrap();
    assert_eq!((log.matches("hi\\u{1b}[2J").count(), log.contains('\u{1b}')), (3, false), "{log}");
}
