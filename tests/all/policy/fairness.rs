//! No caller can hold every turn. How soon another is served is for the benchmark.

use std::sync::{Arc, Mutex};

use serde_json::json;
use tokio::task::JoinHandle;
use toolcell::{CallContext, ErrorKind, Host, HostBuilder, ToolCall, ToolError, ToolResult, Toolbox};
use toolcell_tests::builder_with_own_engine;

use crate::handmade;
use crate::outcome::{kind, value};
use crate::rig::{Probe, echo, eventually, spec, start, with_guests};

fn builder(caps: &str, probe: &Probe) -> HostBuilder {
    probe.attach(with_guests(builder_with_own_engine(), &format!("limits.timeout = '1h'\n[host]\n{caps}")))
}

fn call(tool: &str, caller: &str) -> ToolCall {
    ToolCall::new(tool, json!({})).caller(caller)
}

/// Starts `count` of `call`, and waits until each runs or is queued.
async fn start_many(host: &Host, count: usize, call: ToolCall) -> Vec<JoinHandle<ToolResult>> {
    let load = || host.status().running + host.status().queued;
    let (before, calls) = (load(), Vec::from_iter((0..count).map(|_| start(host, call.clone()))));
    eventually("the calls have come", async || load() == before + count).await;
    calls
}

#[tokio::test]
async fn a_lone_caller_gets_nearly_all_and_others_still_start_at_once() {
    let probe = Probe::new();
    let host = builder("", &probe).build().await.unwrap();
    let mut held = start_many(&host, 1_000, call("hold", "a")).await;
    assert_eq!(host.status().running, 120);
    value(host.execute(call("tick", "b")).await);

    held.extend(start_many(&host, 100, call("hold", "b")).await);
    value(host.execute(call("tick", "c")).await);
    probe.release();
    for call in held {
        value(call.await.unwrap());
    }
    assert_eq!((host.status().running, host.status().queued), (0, 0));
}

#[tokio::test]
async fn a_busy_caller_leaves_memory_to_others() {
    // Exactly 32 of these would fill the host.
    let large = handmade::function("large", "(memory 64)", "(loop (br 0)) unreachable");
    let caps = "memory = '128MiB'\n[component.large.limits]\nfuel = 9_000_000_000_000_000";
    let host = builder(caps, &Probe::new()).bytes("large", large).build().await.unwrap();
    let calls = Vec::from_iter((0..40).map(|_| start(&host, call("large", "a"))));
    eventually("ten are refused", async || calls.iter().filter(|call| call.is_finished()).count() == 10).await;
    assert_eq!(value(host.execute(echo("hi").caller("b")).await), "hi");
}

#[tokio::test]
async fn the_operator_may_take_every_place() {
    let host = builder("", &Probe::new()).build().await.unwrap();
    let _held = start_many(&host, 130, ToolCall::new("hold", json!({}))).await;
    assert_eq!(host.status().running, 128);
}

#[tokio::test]
async fn callers_take_turns_and_a_full_queue_costs_the_one_who_filled_it() {
    let (probe, order) = (Probe::new(), Arc::new(Mutex::new(String::new())));
    let noted = order.clone();
    let note = move |_, context: CallContext| {
        noted.lock().unwrap().push_str(context.caller().unwrap());
        async { Ok::<_, ToolError>("ok") }
    };
    let host = builder("concurrency = 1\nqueue = 6", &probe).native_with_context(spec("note"), note);
    let host = host.build().await.unwrap();
    let mut calls = start_many(&host, 1, call("hold", "a")).await;
    calls.extend(start_many(&host, 6, call("note", "a")).await);
    assert_eq!(kind(&host.execute(call("note", "a")).await), Some(ErrorKind::Overloaded));

    let late = [start(&host, call("note", "b")), start(&host, call("note", "b"))];
    for displaced in calls.split_off(5) {
        assert_eq!(kind(&displaced.await.unwrap()), Some(ErrorKind::Overloaded));
    }
    probe.release();
    for call in calls.into_iter().chain(late) {
        value(call.await.unwrap());
    }
    assert_eq!(*order.lock().unwrap(), "ababaa");
}
