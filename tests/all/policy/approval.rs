//! `approval = "ask"`.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::json;
use toolcell::ErrorKind::{Denied, Internal, InvalidArguments, RateLimited};
use toolcell::{ApprovalRequest, Approver, CallContext, Decision, Limits, ToolCall};
use toolcell_tests::builder_with_own_engine;

use crate::outcome::{assert_fails, value};
use crate::rig::{Probe, builder, echo, eventually, forward, host, spec, start, with_guests};

const ASK: &str = "[tool.echo]\napproval = 'ask'\n";

/// An approver that always gives `decision`, and what it was asked.
fn deciding(decision: impl Into<Decision>) -> (Approver, Arc<Mutex<Vec<ApprovalRequest>>>) {
    let (decision, asked) = (decision.into(), Arc::new(Mutex::new(Vec::new())));
    let seen = asked.clone();
    let approver = Approver::new(move |request| {
        seen.lock().unwrap().push(request);
        std::future::ready(decision.clone())
    });
    (approver, asked)
}

#[tokio::test]
async fn the_approver_sees_the_final_arguments_of_only_the_tools_that_ask() {
    let (approver, asked) = deciding(true);
    let builder = builder("[tool.nap]\napproval = 'ask'").approver(approver);
    let host = builder.build().await.unwrap();
    value(host.execute(echo("hi")).await);
    value(host.execute(ToolCall::new("nap", json!({"ms": "1"})).caller("support").id("call_7")).await);

    let mut expected = ApprovalRequest::new("nap", json!({"ms": 1}));
    (expected.caller, expected.id) = (Some("support".into()), Some("call_7".into()));
    assert_eq!(*asked.lock().unwrap(), [expected]);
}

#[tokio::test]
async fn a_call_that_is_not_approved_never_runs() {
    let probe = Probe::new();
    let host = probe.attach(builder("[tool.tick]\napproval = 'ask'")).build().await.unwrap();
    let tick = |approver| host.execute(ToolCall::new("tick", json!({})).approver(approver));
    assert_fails(tick(deciding(false).0).await, Denied, "was not approved.");
    assert_fails(tick(deciding(Decision::Deny(Some("Not today.".into()))).0).await, Denied, "not approved: Not today.");
    let panics = Approver::new(|request| async move { request.id.unwrap().is_empty() });
    assert_fails(tick(panics).await, Internal, "The host failed");
    assert_eq!(probe.calls(), 0);
    value(tick(deciding(true).0).await);
    assert_eq!(probe.calls(), 1);
}

#[tokio::test]
async fn with_no_approver_the_call_is_denied() {
    assert_fails(host(ASK).await.execute(echo("hi")).await, Denied, "there is nobody to ask");
}

#[tokio::test]
async fn a_calls_own_approver_replaces_the_hosts() {
    let host = builder(ASK).approver(deciding(true).0).build().await.unwrap();
    assert_fails(host.execute(echo("hi").approver(deciding(false).0)).await, Denied, "not approved");
    assert_eq!(value(host.execute(echo("hi")).await), "hi");
}

#[tokio::test]
async fn nobody_is_asked_about_a_call_that_cannot_run_and_a_refusal_costs_no_rate() {
    let (approver, asked) = deciding(true);
    let host = builder(&format!("{ASK}rate = '1/day'")).approver(approver).build().await.unwrap();
    assert_fails(host.call("echo", json!({})).await, InvalidArguments, "/text");
    assert_fails(host.execute(echo("no").approver(deciding(false).0)).await, Denied, "not approved");
    value(host.execute(echo("first")).await);
    assert_fails(host.execute(echo("second")).await, RateLimited, "1/day");
    assert_eq!(asked.lock().unwrap().len(), 1);
}

#[tokio::test]
async fn a_tool_cannot_get_round_approval_by_calling_for_the_model() {
    let host = host(&format!("{ASK}[component.relay]\ncalls = ['echo']")).await;
    let call = forward("echo", json!({"text": "hi"}));
    assert_fails(host.execute(call.clone()).await, Denied, "nobody to ask");

    let (approver, asked) = deciding(true);
    assert_eq!(value(host.execute(call.caller("support").approver(approver)).await), "hi");
    let request = asked.lock().unwrap().pop().unwrap();
    assert_eq!((&*request.tool, request.caller.as_deref(), request.nested), ("echo", Some("support"), true));
}

#[tokio::test]
async fn the_wait_for_approval_counts_against_no_deadline() {
    let config = format!("{ASK}[component.relay]\ncalls = ['echo']");
    let slow = Approver::new(|_| async {
        tokio::time::sleep(Duration::from_millis(2_500)).await;
        true
    });
    let host = builder(&config).approver(slow).build().await.unwrap();
    // This loads the code of both guests.
    value(host.execute(forward("echo", json!({"text": "hi"})).approver(deciding(true).0)).await);

    let brief = |call: ToolCall| host.execute(call.limits(Limits::default().timeout(Duration::from_secs(2))));
    let (direct, nested) = tokio::join!(brief(echo("hi")), brief(forward("echo", json!({"text": "hi"}))));
    assert_eq!([value(direct), value(nested)], ["hi", "hi"]);
}

#[tokio::test]
async fn the_clock_stands_until_the_last_of_several_approvals() {
    let pair = |_, context: CallContext| async move {
        let (a, b) = tokio::join!(context.call("tick", json!({"ms": 10})), context.call("tick", json!({"ms": 1_200})));
        Ok(json!([a.text(), b.text()]))
    };
    let slow = Approver::new(|request| async move {
        tokio::time::sleep(Duration::from_millis(request.arguments["ms"].as_u64().unwrap())).await;
        true
    });
    let builder = Probe::new().attach(builder("[limits]\ntimeout = '1s'\n[tool.tick]\napproval = 'ask'"));
    let host = builder.native_with_context(spec("pair"), pair).approver(slow).build().await.unwrap();
    assert_eq!(value(host.call("pair", json!({})).await), json!(["ok", "ok"]));
}

#[tokio::test]
async fn a_call_that_waits_for_approval_holds_no_turn() {
    let asked = Arc::new(Mutex::new(false));
    let seen = asked.clone();
    let never = Approver::new(move |_| {
        *seen.lock().unwrap() = true;
        std::future::pending::<bool>()
    });
    let builder = with_guests(builder_with_own_engine(), &format!("[host]\nconcurrency = 1\nqueue = 0\n{ASK}"));
    let host = builder.approver(never).build().await.unwrap();
    let _waiting = start(&host, echo("hi"));
    eventually("the approver is asked", async || *asked.lock().unwrap()).await;
    assert_eq!(value(host.call("mirror", json!({"value": 1})).await), 1);
}
