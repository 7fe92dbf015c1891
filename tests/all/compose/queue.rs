//! A tree of calls takes one turn, so no queue can deadlock on it.

use futures::future::join_all;
use serde_json::json;
use toolcell::ErrorKind::{Denied, Overloaded, ToolError};
use toolcell::{ToolCall, Toolbox};
use toolcell_tests::builder_with_own_engine;

use crate::outcome::{assert_fails, kind, value};
use crate::rig::{Probe, echo, eventually, forward, spec, start, with_guests};

#[tokio::test(flavor = "multi_thread")]
async fn a_full_queue_of_tools_that_call_tools_all_end() {
    let config = "[host]\nconcurrency = 2\nqueue = 24\n[component.relay]\ncalls = ['*']\n[composite.plan]
        steps = [{ tool = 'hold' }, { tool = 'descend', arguments = { levels = 4 } }]";
    let probe = Probe::new();
    let host = probe.attach(with_guests(builder_with_own_engine(), config)).build().await.unwrap();
    let running = [start(&host, ToolCall::new("plan", json!({}))), start(&host, forward("plan", json!({})))];
    probe.reached(2).await;

    let kinds = [
        (forward("echo", json!({"text": "hi"})), None),
        (ToolCall::new("plan", json!({})), None),
        (ToolCall::new("descend", json!({"levels": 8})), None),
        (ToolCall::new("descend", json!({"levels": u32::MAX})), Some(Denied)),
    ];
    let waiting = kinds.iter().cycle().take(24).map(|(call, expected)| (start(&host, call.clone()), *expected));
    let waiting: Vec<_> = waiting.collect();
    eventually("the queue is full", async || host.status().queued == 24).await;
    assert_fails(host.execute(echo("one more")).await, Overloaded, "busy");

    probe.release();
    for result in join_all(running).await {
        assert_eq!(value(result.unwrap())["final_result"], 4);
    }
    for (call, expected) in waiting {
        assert_eq!(kind(&call.await.unwrap()), expected);
    }
    eventually("every turn is given back", async || host.status().running == 0).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn trees_that_need_more_instances_than_there_are_fail_and_do_not_wait() {
    let config = "[host]\nconcurrency = 1\n[limits]\ndepth = 1_000\nsteps = 1_000\n[component.relay]\ncalls = ['*']";
    let host = with_guests(builder_with_own_engine(), config).build().await.unwrap();
    let result = host.call("descend", json!({"levels": 1_000})).await;
    assert!(result.error.as_ref().unwrap().retryable);
    assert_fails(result, ToolError, "busy with too many instances");
    assert_eq!(value(host.call("descend", json!({"levels": 100})).await), 100);
}

#[tokio::test]
async fn cancelling_a_call_stops_its_whole_tree() {
    let config =
        "[host]\nconcurrency = 1\nmemory = '4MiB'\n[limits]\nmemory = '4MiB'\n[component.relay]\ncalls = ['*']";
    let probe = Probe::new();
    let host = probe.attach(with_guests(builder_with_own_engine(), config)).build().await.unwrap();
    // Each round needs the one turn, and most of the memory, that the last one held.
    for round in 1..=3 {
        let call = start(&host, forward("forward", json!({"tool": "hold", "arguments": {}})));
        probe.reached(round).await;
        call.abort();
        eventually("the memory is free", async || !host.call("descend", json!({"levels": 2})).await.is_error()).await;
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_results_that_composites_keep_count_toward_the_hosts_memory() {
    let config = "[host]\nmemory = '8MiB'\n[limits]\nmemory = '4MiB'
        [composite.plan]\nsteps = [{ tool = 'zeros' }, { tool = 'hold' }]";
    let probe = Probe::new();
    // This is 200 KB of JSON, and most of the host's memory as a tree.
    let zeros = async |_| Ok::<_, toolcell::ToolError>(json!({"zeros": vec![0; 100_000]}));
    let builder = probe.attach(with_guests(builder_with_own_engine(), config));
    let host = builder.native(spec("zeros"), zeros).build().await.unwrap();

    let first = start(&host, ToolCall::new("plan", json!({})));
    probe.reached(1).await;
    assert_fails(host.call("plan", json!({})).await, Overloaded, "all of its memory");
    probe.release();
    assert_eq!(kind(&first.await.unwrap()), None);
    assert_eq!(kind(&host.call("plan", json!({})).await), None);
}
