//! The embedder's hooks, and the span of a call.

use std::future::ready;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use toolcell::ErrorKind::{Denied, Internal, InvalidArguments};
use toolcell::{Approver, HookCall, ToolCall, ToolError, ToolResult};
use toolcell_tests::Site;
use tracing::instrument::WithSubscriber;
use tracing_subscriber::fmt::format::FmtSpan;

use crate::outcome::{assert_fails, value};
use crate::rig::{Probe, builder, echo, forward, host};

fn append(call: &HookCall, suffix: &str) -> Result<Value, ToolError> {
    Ok(json!({"text": format!("{}{suffix}", call.arguments["text"].as_str().unwrap())}))
}

#[tokio::test]
async fn hooks_rewrite_in_order_and_the_approver_sees_what_they_gave() {
    let host = builder("[tool.echo]\napproval = 'ask'")
        .before_call(|call| ready(append(&call, " 1")))
        .before_call(|call| ready(append(&call, " 2")))
        .approver(Approver::new(|request| ready(request.arguments["text"] == "0 1 2")))
        .after_call(|call, result| ready(ToolResult::success(call.tool, format!("{} 3", result.text()))))
        .after_call(|call, result| ready(ToolResult::success(call.tool, format!("{} 4", result.text()))));
    let result = host.build().await.unwrap().execute(echo("0")).await;
    assert!(result.usage.fuel > 0, "a new result keeps the usage of the call");
    assert_eq!(value(result), "0 1 2 3 4");
}

#[tokio::test]
async fn a_hook_can_block_a_call_before_it_runs() {
    let probe = Probe::new();
    let guard = |call: HookCall| match call.caller.as_deref() {
        Some("guest") => Err(ToolError::new("Sign in first.")),
        _ => Ok(call.arguments),
    };
    let host = probe.attach(builder("")).before_call(move |call| ready(guard(call))).build().await.unwrap();
    assert_fails(host.execute(ToolCall::new("tick", json!({})).caller("guest")).await, Denied, "Sign in first.");
    assert_eq!(probe.calls(), 0);
    value(host.call("tick", json!({})).await);
}

#[tokio::test]
async fn what_a_hook_gives_is_validated_again() {
    let host = builder("").before_call(|_| ready(Ok(json!({"text": []})))).build().await.unwrap();
    assert_fails(host.execute(echo("hi")).await, InvalidArguments, "/text must be a string");
}

#[tokio::test]
async fn a_hook_that_panics_fails_only_its_call_and_lets_nothing_out() {
    let before = builder("").before_call(|call| ready(append(&call, ""))).build().await.unwrap();
    assert_fails(before.call("mirror", json!({"value": 1})).await, Internal, "The host failed");
    assert_eq!(value(before.execute(echo("hi")).await), "hi");

    let after = builder("").after_call(|call, result| ready(call.id.map(|_| result).unwrap())).build().await.unwrap();
    let result = after.execute(echo("private")).await;
    assert!(!result.text().contains("private"));
    assert_fails(result, Internal, "The host failed");
}

#[tokio::test]
async fn hooks_see_the_calls_that_tools_make() {
    let seen = Arc::new(Mutex::new(Vec::new()));
    let record = seen.clone();
    let builder = builder("[component.relay]\ncalls = ['echo']").before_call(move |call| {
        record.lock().unwrap().push(json!([call.tool, call.caller, call.nested]));
        ready(Ok(call.arguments))
    });
    value(builder.build().await.unwrap().execute(forward("echo", json!({"text": "hi"})).caller("a")).await);
    assert_eq!(*seen.lock().unwrap(), [json!(["forward", "a", false]), json!(["echo", "a", true])]);
}

#[tokio::test]
async fn a_call_has_a_span_with_its_outcome_and_not_its_arguments() {
    let (host, site) = (host("").await, Site::new(&[], ""));
    let log = Arc::new(std::fs::File::create(site.path("log")).unwrap());
    // While there is only one subscriber, tracing lets whichever thread first reaches a span turn it off for all.
    let _second = tracing::Dispatch::new(tracing::subscriber::NoSubscriber::new());
    let subscriber = tracing_subscriber::fmt().with_ansi(false).with_span_events(FmtSpan::CLOSE).with_writer(log);
    value(host.execute(echo("private").caller("a")).with_subscriber(subscriber.finish()).await);

    let log = site.read("log");
    assert!(log.contains(r#"call{tool="echo" caller="a" id="#) && log.contains(r#"outcome="ok""#), "{log}");
    assert!(!log.contains("private"), "{log}");
}
