//! Whatever a guest does, its call ends in a result and no other call is affected.

mod arguments;
mod concurrency;
mod limits;
mod misbehaviour;
mod native;
mod resources;

use std::time::Duration;

use serde_json::{Value, json};
use toolcell::{ErrorKind, Host, Limits, ToolCall, ToolResult};
use toolcell_tests::{builder, guest};

use crate::outcome::{ended, value};

const MIB: u64 = 1 << 20;

fn limits() -> Limits {
    Limits::default()
}

/// Only the deadline can end a call under these.
fn only_time(timeout: Duration) -> Limits {
    limits().fuel(u64::MAX).timeout(timeout)
}

async fn unruly() -> Host {
    builder().file(guest("unruly")).strict(true).build().await.unwrap()
}

/// A host with `wasm` beside the `unruly` guest.
async fn beside_unruly(wasm: Vec<u8>) -> Host {
    builder().file(guest("unruly")).bytes("handmade", wasm).strict(true).build().await.unwrap()
}

async fn call(host: &Host, tool: &str, arguments: Value, limits: Limits) -> ToolResult {
    host.execute(ToolCall::new(tool, arguments).limits(limits)).await
}

/// Checks how a call ended, and that the next one is unaffected.
async fn contained(host: &Host, result: ToolResult, kind: ErrorKind, words: &str) {
    ended(&result, kind, words);
    assert_eq!(value(host.call("count_calls", json!({})).await), 1);
}
