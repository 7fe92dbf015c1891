//! The `parallel` interface, from a Rust guest.

use std::time::Duration;

use serde_json::{Value, json};
use toolcell::ErrorKind::{OutOfFuel, Timeout};
use toolcell::{Approver, HostBuilder, Limits, ToolCall, Toolbox};
use toolcell_tests::{Site, builder_with_own_engine, guest};

use super::Steps;
use crate::outcome::{assert_fails, ended, value};
use crate::rig::{Probe, audit_lines, builder, echo, eventually, start, with_guests};

const GRANT: &str = "component.batch.calls = ['*']\n";
const HOLD_READS: &str = "tool.hold.read_only = true\ntool.tick.read_only = true\n";

fn with_batch(config: &str) -> HostBuilder {
    builder(&format!("{GRANT}{config}")).file(guest("batch"))
}

fn all(calls: impl IntoIterator<Item = (&'static str, Value)>) -> ToolCall {
    ToolCall::new("all", json!({"calls": Vec::from_iter(calls)}))
}

fn times(count: usize, tool: &'static str, arguments: Value) -> Vec<(&'static str, Value)> {
    vec![(tool, arguments); count]
}

#[tokio::test]
async fn calls_run_side_by_side_but_for_those_that_can_change_something() {
    let steps = Steps::default();
    let host = steps.attach(with_batch(Steps::CONFIG)).build().await.unwrap();
    assert_eq!(value(host.execute(all(Steps::turn())).await), json!(["ok", "ok", "ok", "ok", "ok", "ok"]));
    steps.assert_turn_kept_its_order();
}

#[tokio::test]
async fn each_call_has_its_own_result_grant_and_approval() {
    let config = "component.batch.calls = ['echo', 'nap', 'mirror']\ntool.mirror.approval = 'ask'";
    let host = builder(config).file(guest("batch")).build().await.unwrap();
    let calls = [
        ("nap", json!({"ms": 20})),
        ("echo", json!({"text": "a"})),
        ("echo", json!({})),
        ("mirror", json!({"value": 1})),
        ("mirror", json!({"value": 2})),
        ("burn", json!({"rounds": 1})),
        ("ecko", json!({})),
    ];
    let approver = Approver::new(async |asked| asked.nested && asked.arguments["value"] == 2);
    let expected = json!(["ok", "a", "invalid_arguments", "denied", "2", "denied", "unknown_tool"]);
    assert_eq!(value(host.execute(all(calls).approver(approver)).await), expected);
}

#[tokio::test]
async fn a_whole_tree_runs_at_most_eight_calls_side_by_side() {
    let probe = Probe::new();
    let host = probe.attach(with_batch(HOLD_READS)).build().await.unwrap();
    let inner = json!({"calls": times(10, "hold", json!({}))});
    let running = start(&host, all(times(3, "all", inner)));
    probe.reached(8).await;
    tokio::time::sleep(Duration::from_millis(100)).await;
    assert_eq!(probe.calls(), 8);
    probe.release();
    value(running.await.unwrap());
    assert_eq!(probe.calls(), 30);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_host_full_of_wide_trees_has_instances_and_a_turn_left_for_another_call() {
    let (probe, config) = (Probe::new(), format!("{GRANT}{HOLD_READS}component.relay.calls = ['hold']"));
    let base = with_guests(builder_with_own_engine(), &config).file(guest("batch"));
    let host = probe.attach(base).build().await.unwrap();
    // Without the host's cap, these would ask for 1,143 instances, of 512.
    let wide = || all(times(8, "forward", json!({"tool": "hold", "arguments": {}})));
    let running = Vec::from_iter((0..127).map(|_| start(&host, wide())));
    probe.reached(127 + 120).await;
    eventually("every tree has its turn", async || host.status().running == 127).await;
    assert_eq!(value(host.execute(echo("still here")).await), "still here");
    probe.release();
    for tree in running {
        assert_eq!(value(tree.await.unwrap()), json!(vec!["ok"; 8]));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn calls_side_by_side_share_one_budget_of_fuel() {
    const FUEL: u64 = 1_000_000_000;
    let host = with_batch("").build().await.unwrap();
    let run = async |calls| host.execute(all(calls).limits(Limits::default().fuel(FUEL))).await;
    let runaway = run(times(8, "burn", json!({"rounds": u64::MAX}))).await;
    ended(&runaway, OutOfFuel, "Calls made (8): burn");
    assert!((FUEL..2 * FUEL).contains(&runaway.usage.fuel), "{:?}", runaway.usage);

    // The budget is shared, not split, so one call may take most of it.
    let each_round = host.call("burn", json!({"rounds": 1_000_000})).await.usage.fuel / 1_000_000;
    let mut uneven = times(7, "nap", json!({"ms": 50}));
    uneven.push(("burn", json!({"rounds": FUEL / (each_round + 1) * 3 / 4})));
    let result = run(uneven).await;
    assert!(result.usage.fuel > FUEL / 2, "{:?}", result.usage);
    assert_eq!(value(result), json!(vec!["ok"; 8]));
}

#[tokio::test]
async fn cancelling_a_call_stops_each_call_that_it_started() {
    let (probe, config) = (Probe::new(), format!("{GRANT}{HOLD_READS}audit.path = 'audit.jsonl'"));
    let site = Site::new(&["batch"], &config);
    let host = probe.attach(site.builder()).build().await.unwrap();
    let running = start(&host, all(times(3, "hold", json!({}))));
    probe.reached(3).await;
    running.abort();
    eventually("each call is recorded", async || site.read("audit.jsonl").matches('\n').count() == 4).await;
    assert!(audit_lines(&site).iter().all(|line| line["outcome"] == "cancelled"));
}

#[tokio::test]
async fn the_deadline_ends_the_whole_tree_and_the_error_says_what_had_run() {
    let host = with_batch("").build().await.unwrap();
    let calls = || [("echo", json!({"text": "a"})), ("nap", json!({"ms": 600_000}))];
    value(host.execute(all([("echo", json!({"text": "a"})), ("nap", json!({"ms": 0}))])).await);
    let result = host.execute(all(calls()).limits(Limits::default().timeout(Duration::from_secs(1)))).await;
    assert_fails(result, Timeout, "Calls made (2): echo succeeded and nap ");
}
