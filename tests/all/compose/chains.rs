//! Chains, in which the embedder picks each next call.

use std::time::Duration;

use serde_json::json;
use toolcell::ErrorKind::{Denied, Internal, OutOfFuel, Timeout, ToolError, UnknownTool};
use toolcell::{Limits, ToolCall};

use crate::outcome::{assert_fails, value};
use crate::rig::{Probe, builder, echo, host};

#[tokio::test]
async fn each_result_picks_the_next_call_until_there_is_none() {
    let host = host("").await;
    let result = host.chain(echo("a"), |last| match &*last.text() {
        "a" => Some(echo("ab")),
        "ab" => Some(ToolCall::new("mirror", json!({"value": [1]}))),
        _ => None,
    });
    let steps =
        json!([{"tool": "echo", "value": "a"}, {"tool": "echo", "value": "ab"}, {"tool": "mirror", "value": [1]}]);
    assert_eq!(value(result.await), json!({"steps": steps, "final_result": [1]}));
}

#[tokio::test]
async fn an_error_ends_the_chain() {
    let host = host("").await;
    let result = host.chain(echo("a"), |_| Some(ToolCall::new("fail", json!({"message": "No."})))).await;
    assert_fails(result, ToolError, "Step 2 (fail) failed, after step 1 had run: No.");
    assert_fails(
        host.chain(echo("a"), |last| last.error.clone().map(|_| None).unwrap()).await,
        Internal,
        "host failed",
    );
}

#[tokio::test]
async fn every_step_is_made_as_the_first_caller() {
    let host = host("[caller.narrow]\nallow = ['echo']\n[caller.full]").await;
    let next = ToolCall::new("mirror", json!({"value": 1})).caller("full");
    assert_fails(host.chain(echo("a").caller("narrow"), |_| Some(next.clone())).await, UnknownTool, "Step 2 (mirror)");
}

#[tokio::test]
async fn an_endless_chain_ends_at_its_steps_fuel_or_deadline() {
    let probe = Probe::new();
    let host = probe.attach(builder("")).build().await.unwrap();
    let endless = async |call: ToolCall, limits| host.chain(call.clone().limits(limits), |_| Some(call.clone())).await;
    let (tick, burn) = (ToolCall::new("tick", json!({})), ToolCall::new("burn", json!({"rounds": 100_000})));

    assert_fails(endless(tick.clone(), Limits::default()).await, Denied, "only 100 others");
    assert_eq!(probe.calls(), 100);
    assert_fails(endless(burn, Limits::default().fuel(5_000_000)).await, OutOfFuel, "after steps 1 to");
    let brief = Limits::default().steps(u64::MAX).output(u64::MAX).timeout(Duration::from_millis(50));
    assert_fails(endless(tick, brief).await, Timeout, "time limit of 50ms");
}

#[tokio::test]
async fn no_step_starts_after_the_deadline() {
    let probe = Probe::new();
    let host = probe.attach(builder("[limits]\ntimeout = '500ms'")).build().await.unwrap();
    let tick = ToolCall::new("tick", json!({}));
    let result = host.chain(tick.clone(), |_| {
        std::thread::sleep(Duration::from_millis(550));
        Some(tick.clone())
    });
    assert_fails(result.await, Timeout, "Step 2 (tick)");
    assert_eq!(probe.calls(), 1);
}
