//! Tools that call tools.

use std::time::Duration;

use serde_json::{Value, json};
use toolcell::ErrorKind::{Denied, OutOfFuel, Timeout, ToolError, Trap};
use toolcell::{CallContext, Limits, ToolCall};

use crate::outcome::{assert_fails, value};
use crate::rig::{Probe, builder, forward, host, spec};

const ANY: &str = "[component.relay]\ncalls = ['*']\n";

fn repeat(tool: &str, arguments: Value, times: u32) -> ToolCall {
    ToolCall::new("repeat", json!({"tool": tool, "arguments": arguments, "times": times}))
}

#[tokio::test]
async fn a_tool_may_call_only_what_it_is_granted() {
    let probe = Probe::new();
    let build = async |config| probe.attach(builder(config)).build().await.unwrap();
    let tick = forward("tick", json!({}));
    for config in ["", "[component.relay]\ncalls = ['echo']", "[component.echo]\ncalls = ['tick']"] {
        assert_fails(
            build(config).await.execute(tick.clone()).await,
            Denied,
            "was refused a call of the tool \"tick\"",
        );
    }
    assert_eq!(probe.calls(), 0);
    for config in ["[component.relay]\ncalls = ['tick']", "[component.relay]\ncalls = ['ti*']"] {
        assert_eq!(value(build(config).await.execute(tick.clone()).await), "ok");
    }
}

#[tokio::test]
async fn a_grant_gives_no_tool_that_the_caller_lacks() {
    let host =
        host(&format!("{ANY}[caller.narrow]\ndeny = ['echo']\n[caller.full]\n[tool.nap]\nenabled = false")).await;
    let call = repeat("echo", json!({"text": "hi"}), 1);
    assert_eq!(value(host.execute(call.clone().caller("full")).await), json!(["hi"]));
    assert_eq!(value(host.execute(call.caller("narrow")).await), json!(["unknown_tool"]));
    assert_eq!(value(host.execute(repeat("nap", json!({"ms": 0}), 1)).await), json!(["unknown_tool"]));
}

#[tokio::test]
async fn values_and_errors_come_back_to_the_tool() {
    let host = host(ANY).await;
    assert_eq!(value(host.execute(forward("mirror", json!({"value": {"a": [1]}}))).await), json!({"a": [1]}));
    assert_fails(host.execute(forward("fail", json!({"message": "No."}))).await, ToolError, "No.");
    assert_eq!(value(host.execute(repeat("echo", json!({"text": []}), 1)).await), json!(["invalid_arguments"]));
}

#[tokio::test]
async fn depth_is_capped() {
    let host = host(ANY).await;
    assert_eq!(value(host.call("descend", json!({"levels": 8})).await), 8);
    assert_fails(host.call("descend", json!({"levels": 9})).await, Denied, "only 8 deep");
    let deeper = ToolCall::new("descend", json!({"levels": 60})).limits(Limits::default().depth(60));
    assert_fails(host.execute(deeper.clone()).await, Denied, "only 8 deep");
    assert_eq!(value(crate::rig::host(&format!("{ANY}limits.depth = 60")).await.execute(deeper).await), 60);
}

#[tokio::test]
async fn steps_are_counted_over_the_whole_tree_whether_or_not_they_succeed() {
    let host = host(&format!("{ANY}[limits]\nsteps = 3")).await;
    let inner = json!({"tool": "echo", "arguments": {"text": "hi"}});
    assert_eq!(value(host.execute(repeat("forward", inner, 3)).await), json!(["hi", "denied", "denied"]));
    let failures = value(host.execute(repeat("missing", json!({}), 4)).await);
    assert_eq!(failures, json!(["unknown_tool", "unknown_tool", "unknown_tool", "denied"]));
}

#[tokio::test]
async fn a_tree_shares_one_budget_of_fuel() {
    let host = host(ANY).await;
    let rounds = json!({"rounds": 1_000_000});
    let one = host.call("burn", rounds.clone()).await.usage.fuel;
    let within =
        |times| host.execute(repeat("burn", rounds.clone(), times).limits(Limits::default().fuel(one * 7 / 2)));
    let enough = within(3).await;
    assert!(enough.usage.fuel > 3 * one);
    assert_eq!(value(enough), json!(["ok", "ok", "ok"]));
    assert_fails(within(50).await, OutOfFuel, &format!("its limit of {} fuel", one * 7 / 2));
}

#[tokio::test]
async fn a_tree_shares_one_deadline() {
    let host = host(ANY).await;
    let brief = Limits::default().timeout(Duration::from_millis(200));
    for call in [
        repeat("nap", json!({"ms": 100}), 90),
        repeat("nap", json!({"ms": 600_000}), 1),
        forward("burn", json!({"rounds": u64::MAX})),
    ] {
        assert_fails(host.execute(call.limits(brief)).await, Timeout, "time limit of 200ms");
    }
}

#[tokio::test]
async fn an_inner_tool_keeps_its_own_tighter_limits() {
    let host = host(&format!("{ANY}[component.echo]\nlimits.fuel = 10")).await;
    assert_eq!(value(host.execute(repeat("echo", json!({"text": "hi"}), 1)).await), json!(["out_of_fuel"]));
}

#[tokio::test]
async fn a_guest_can_call_the_deepest_nest_of_composites() {
    let link = |level: u32| format!("[composite.c{level}]\nsteps = [{{ tool = 'c{}' }}]\n", level + 1);
    let last = "[composite.c7]\nsteps = [{ tool = 'echo', arguments = { text = 'deep' } }]";
    let host = host(&format!("{ANY}{}{last}", (1..7).map(link).collect::<String>())).await;
    assert_eq!(
        value(host.execute(forward("c1", json!({}))).await).pointer(&"/final_result".repeat(7)).unwrap(),
        "deep"
    );
}

#[tokio::test]
async fn a_native_tool_has_the_caller_and_data_of_the_outer_call() {
    let describe = |_, context: CallContext| async move {
        let text = format!("{} {}", context.caller().unwrap(), context.data::<u32>().unwrap());
        Ok(context.call("echo", json!({ "text": text })).await.value())
    };
    let host = builder(ANY).native_with_context(spec("describe"), describe).build().await.unwrap();
    assert_eq!(value(host.execute(forward("describe", json!({})).caller("a").data(7_u32)).await), "a 7");
    assert_fails(host.call("describe", json!({})).await, Trap, "The tool crashed");
}
