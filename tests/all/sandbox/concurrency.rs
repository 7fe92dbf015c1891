//! Calls side by side: the `[host]` caps, cancellation, and the embedder's executor. Each test has its own engine.

use std::time::Duration;

use serde_json::json;
use tokio::task::{JoinHandle, JoinSet};
use toolcell::ErrorKind::{Overloaded, Timeout};
use toolcell::config::HostConfig;
use toolcell::{Host, HostBuilder, ToolCall, ToolEvent, ToolResult, ToolStream, Toolbox};
use toolcell_tests::{builder_with_own_engine, guest};

use super::{MIB, call, limits, only_time};
use crate::handmade;
use crate::outcome::{ended, value};

const AN_HOUR: Duration = Duration::from_secs(3600);

fn capped(caps: HostConfig) -> HostBuilder {
    builder_with_own_engine().file(guest("unruly")).configure(move |config| config.host = caps)
}

async fn one_at_a_time(queue: usize) -> Host {
    capped(HostConfig::default().concurrency(1).queue(queue)).build().await.unwrap()
}

/// A call of `spin` or `sleep` that has begun, and ends only when it is dropped.
async fn started(host: &Host, tool: &str) -> ToolStream {
    let mut stream = host.stream(ToolCall::new(tool, json!({"announce": true})).limits(only_time(AN_HOUR)));
    assert_eq!(stream.next().await, Some(ToolEvent::Chunk { text: "started".into() }));
    stream
}

fn spawn(host: &Host, tool: &'static str) -> JoinHandle<ToolResult> {
    let host = host.clone();
    tokio::spawn(async move { call(&host, tool, json!({}), only_time(AN_HOUR)).await })
}

async fn until_load(host: &Host, running: usize, queued: usize) {
    let wait = async {
        while (host.status().running, host.status().queued) != (running, queued) {
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), wait).await.unwrap_or_else(|_| panic!("{:?}", host.status()));
}

#[tokio::test]
async fn dropping_a_call_stops_its_guest() {
    let host = one_at_a_time(1).await;
    for tool in ["spin", "sleep", "pester"] {
        let running = spawn(&host, tool);
        until_load(&host, 1, 0).await;
        running.abort();
        // There is one slot, and it is held until the instance is gone.
        assert_eq!(value(host.call("ping", json!({})).await), "pong");
    }
}

#[tokio::test]
async fn a_call_past_the_queue_is_overloaded_and_those_in_it_are_served() {
    let host = one_at_a_time(2).await;
    let first = started(&host, "sleep").await;
    let waiting = [spawn(&host, "ping"), spawn(&host, "ping")];
    until_load(&host, 1, 2).await;

    let refused = host.call("ping", json!({})).await;
    ended(&refused, Overloaded, "busy");
    assert!(refused.error.is_some_and(|error| error.retryable && error.retry_after_ms.is_some()));

    drop(first);
    for call in waiting {
        assert_eq!(value(call.await.unwrap()), "pong");
    }
    until_load(&host, 0, 0).await;
}

#[tokio::test]
async fn time_in_the_queue_counts_and_a_call_that_leaves_frees_its_place() {
    let host = one_at_a_time(1).await;
    let _first = started(&host, "sleep").await;
    for _ in 0..3 {
        ended(&call(&host, "ping", json!({}), limits().timeout(Duration::from_millis(10))).await, Timeout, "10ms");
    }
}

#[tokio::test]
async fn all_calls_together_stay_within_the_hosts_memory() {
    let hold = handmade::function("hold", "(memory 640)", "(loop (br 0)) unreachable");
    let host = capped(HostConfig::default().memory(64 * MIB)).bytes("hold", hold).build().await.unwrap();
    let holding = spawn(&host, "hold");
    until_load(&host, 1, 0).await;
    ended(&host.call("allocate", json!({"mib": 40})).await, Overloaded, "memory");

    holding.abort();
    until_load(&host, 0, 0).await;
    value(host.call("allocate", json!({"mib": 40})).await);
}

#[tokio::test(flavor = "current_thread")]
async fn spinning_guests_starve_neither_the_executor_nor_a_quick_call() {
    let host = capped(HostConfig::default()).build().await.unwrap();
    let spinning: Vec<_> = (0..64).map(|_| spawn(&host, "spin")).collect();
    until_load(&host, 64, 0).await;
    assert_eq!(value(host.call("ping", json!({})).await), "pong");
    assert_eq!(value(host.call("sleep", json!({"ms": 1})).await), "ok");
    assert_eq!(host.status().running, 64);

    spinning.iter().for_each(JoinHandle::abort);
    until_load(&host, 0, 0).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn calls_side_by_side_each_get_their_own_answer() {
    let host = capped(HostConfig::default().concurrency(8)).build().await.unwrap();
    let mut calls = JoinSet::new();
    for number in 0..300 {
        let (host, message) = (host.clone(), format!("number {number}."));
        calls.spawn(async move {
            let tool = if number % 2 == 0 { "panic" } else { "fail" };
            let result = host.call(tool, json!({"message": message})).await;
            assert!(result.text().contains(&message), "{result:?}");
        });
    }
    calls.join_all().await;
    until_load(&host, 0, 0).await;
}

#[test]
fn a_host_outlives_the_runtime_that_built_it() {
    let runtime = || tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let host = runtime().block_on(one_at_a_time(1));
    for _ in 0..2 {
        assert_eq!(value(runtime().block_on(host.call("sleep", json!({"ms": 1})))), "ok");
    }
}
