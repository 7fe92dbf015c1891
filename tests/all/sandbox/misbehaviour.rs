//! Each way of going wrong ends in its own kind of error.

use std::time::Duration;

use serde_json::json;
use toolcell::ErrorKind::{InvalidOutput, OutOfFuel, OutOfMemory, OutputTooLarge, Timeout, ToolError, Trap};

use super::{MIB, beside_unruly, call, contained, limits, only_time, unruly};
use crate::handmade::{self, BURN, Provider};
use crate::outcome::value;

const BRIEF: Duration = Duration::from_millis(50);

#[tokio::test]
async fn a_loop_runs_out_of_fuel() {
    let host = unruly().await;
    let result = call(&host, "spin", json!({}), limits().fuel(5_000_000)).await;
    assert_eq!(result.usage.fuel, 5_000_000);
    contained(&host, result, OutOfFuel, "5000000 fuel").await;
}

#[tokio::test]
async fn the_default_fuel_ends_a_loop() {
    let host = beside_unruly(handmade::function("run", "(memory 2)", &format!("{BURN} unreachable"))).await;
    let result = call(&host, "run", json!({}), limits().timeout(Duration::from_secs(600))).await;
    contained(&host, result, OutOfFuel, "50000000000 fuel").await;
}

#[tokio::test]
async fn a_loop_a_sleep_and_a_loop_of_host_calls_meet_the_deadline() {
    let host = unruly().await;
    for tool in ["spin", "sleep", "pester"] {
        contained(&host, call(&host, tool, json!({}), only_time(BRIEF)).await, Timeout, "50ms").await;
    }
}

#[tokio::test]
async fn a_loop_in_a_start_function_is_stopped() {
    let host =
        beside_unruly(handmade::function("run", "(func $start (loop (br 0))) (start $start)", "i32.const 0")).await;
    contained(&host, call(&host, "run", json!({}), limits().fuel(1_000_000)).await, OutOfFuel, "fuel").await;
    contained(&host, call(&host, "run", json!({}), only_time(BRIEF)).await, Timeout, "50ms").await;
}

#[tokio::test]
async fn a_loop_in_realloc_or_after_the_return_is_stopped() {
    let host = beside_unruly(handmade::wasm(
        r#"(component
            (core module $m
                (memory (export "memory") 1)
                (func (export "realloc") (param i32 i32 i32 i32) (result i32) (loop (br 0)) unreachable)
                (func (export "take") (param i32 i32))
                (func (export "nothing"))
                (func (export "spin") (loop (br 0))))
            (core instance $i (instantiate $m))
            (alias core export $i "memory" (core memory $memory))
            (alias core export $i "realloc" (core func $realloc))
            (alias core export $i "spin" (core func $spin))
            (func (export "before") (param "text" string)
                (canon lift (core func $i "take") (memory $memory) (realloc $realloc)))
            (func (export "after") (canon lift (core func $i "nothing") (post-return $spin))))"#,
    ))
    .await;
    for (tool, arguments) in [("before", json!({"text": "x"})), ("after", json!({}))] {
        contained(&host, call(&host, tool, arguments.clone(), limits().fuel(1_000_000)).await, OutOfFuel, "fuel").await;
        contained(&host, call(&host, tool, arguments, only_time(BRIEF)).await, Timeout, "50ms").await;
    }
}

#[tokio::test]
async fn endless_allocation_runs_out_of_memory() {
    let host = unruly().await;
    let result = host.call("allocate", json!({})).await;
    assert!((250 * MIB..=256 * MIB).contains(&result.usage.peak_memory_bytes), "{result:?}");
    contained(&host, result, OutOfMemory, "256MiB").await;
}

#[tokio::test]
async fn deep_recursion_is_a_trap() {
    let host = unruly().await;
    contained(&host, host.call("recurse", json!({})).await, Trap, "overflowed its stack").await;
}

#[tokio::test]
async fn a_huge_result_is_too_large() {
    let host = unruly().await;
    for bytes in [MIB + 1, 100 * MIB] {
        contained(&host, host.call("flood", json!({"bytes": bytes})).await, OutputTooLarge, "1MiB").await;
    }
}

#[tokio::test]
async fn a_panic_reaches_the_model_as_its_message_alone() {
    let host = unruly().await;
    let result = host.call("panic", json!({"message": "no such city"})).await;
    assert_eq!(result.error.as_ref().unwrap().message, "The tool crashed: no such city");
    contained(&host, result, Trap, "Try others").await;
}

#[tokio::test]
async fn a_long_panic_or_error_is_cut_short() {
    let (host, message) = (unruly().await, "é".repeat(100_000));
    contained(&host, host.call("panic", json!({"message": message})).await, Trap, "ééé").await;
    contained(&host, host.call("fail", json!({"message": message})).await, ToolError, "ééé").await;
}

#[tokio::test]
async fn a_tools_own_error_keeps_its_parts() {
    let error = unruly().await.call("fail", json!({})).await.error.unwrap();
    assert_eq!((error.kind, &*error.message, error.retryable), (ToolError, "The tool failed.", true));
    assert_eq!(error.suggestion.as_deref(), Some("Ask again later."));
}

#[tokio::test]
async fn an_exit_is_a_trap_whatever_its_status() {
    let host = unruly().await;
    for status in [0, 1] {
        let result = host.call("exit", json!({"status": status})).await;
        contained(&host, result, Trap, &format!("exited with status {status}")).await;
    }
}

#[tokio::test]
async fn an_illegal_instruction_is_a_trap() {
    for (body, words) in [
        ("unreachable", "unreachable"),
        ("(i32.load (i32.const -4))", "out of bounds"),
        ("(i32.div_u (i32.const 1) (i32.const 0))", "divide by zero"),
    ] {
        let host = beside_unruly(handmade::function("run", "(memory 1)", body)).await;
        contained(&host, host.call("run", json!({})).await, Trap, words).await;
    }
}

#[tokio::test]
async fn a_malformed_value_is_a_trap() {
    let host = beside_unruly(handmade::wasm(
        r#"(component
            (core module $m
                (memory (export "memory") 1)
                (data (i32.const 0) "\10\00\00\00\02\00\00\00" "\f0\ff\ff\ff\40\00\00\00" "\c3\28")
                (func (export "not-utf8") (result i32) (i32.const 0))
                (func (export "outside") (result i32) (i32.const 8))
                (func (export "surrogate") (result i32) (i32.const 0xd800)))
            (core instance $i (instantiate $m))
            (alias core export $i "memory" (core memory $memory))
            (func (export "not-utf8") (result string) (canon lift (core func $i "not-utf8") (memory $memory)))
            (func (export "outside") (result (list u8)) (canon lift (core func $i "outside") (memory $memory)))
            (func (export "surrogate") (result char) (canon lift (core func $i "surrogate"))))"#,
    ))
    .await;
    for tool in ["not_utf8", "outside", "surrogate"] {
        contained(&host, host.call(tool, json!({})).await, Trap, "crashed").await;
    }
}

#[tokio::test]
async fn a_result_that_breaks_its_schema_is_invalid_output() {
    let host = unruly().await;
    contained(&host, host.call("lie", json!({})).await, InvalidOutput, "/stars must be at most 5").await;

    let promising = Provider { output_schema: Some(r#"{"type": "array"}"#), ..Provider::default() };
    let host = beside_unruly(Provider { structured: Some("[1]"), ..promising }.build()).await;
    assert_eq!(value(host.call("run", json!({})).await), json!([1]));

    let deep = "[".repeat(50_000);
    for (structured, words) in [(None, "no structured value"), (Some("[1,"), "not JSON"), (Some(&*deep), "not JSON")] {
        let host = beside_unruly(Provider { structured, ..promising }.build()).await;
        contained(&host, host.call("run", json!({})).await, InvalidOutput, words).await;
    }
}

#[tokio::test]
async fn printing_without_end_never_fails_a_call() {
    let arguments = json!({"text": "x".repeat(10_000), "times": 500});
    assert_eq!(value(unruly().await.call("print", arguments).await), "ok");
}

#[tokio::test]
async fn each_call_has_a_fresh_instance() {
    let host = unruly().await;
    for _ in 0..20 {
        assert_eq!(value(host.call("count_calls", json!({})).await), 1);
    }
}

#[tokio::test]
async fn no_call_sees_what_another_left_in_memory() {
    // Counts the words that are not zero, in a memory that it grows past what is kept resident, and then dirties all.
    let body = "(local $at i32) (local $dirty i32)
        (drop (memory.grow (i32.const 63)))
        (loop
            (local.set $dirty (i32.add (local.get $dirty) (i32.ne (i32.load (local.get $at)) (i32.const 0))))
            (br_if 0 (i32.lt_u (local.tee $at (i32.add (local.get $at) (i32.const 4))) (i32.const 0x400000))))
        (memory.fill (i32.const 0) (i32.const 1) (i32.const 0x400000))
        (local.get $dirty)";
    let host = beside_unruly(handmade::function("run", r#"(memory 1) (data (i32.const 0) "seed")"#, body)).await;
    for _ in 0..10 {
        assert_eq!(value(host.call("run", json!({})).await), 1);
    }
}
