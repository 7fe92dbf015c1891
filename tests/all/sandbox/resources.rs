//! What fuel and a limit on one memory would leave unbounded.

use serde_json::json;
use toolcell::ErrorKind::{OutOfFuel, OutOfMemory, OutputTooLarge, Trap};

use super::{MIB, beside_unruly, call, contained, limits, unruly};
use crate::handmade;
use crate::outcome::value;

#[tokio::test]
async fn many_memories_count_together() {
    let host = beside_unruly(handmade::function("run", &"(memory 64)".repeat(8), "i32.const 0")).await;
    let fitting = call(&host, "run", json!({}), limits().memory(32 * MIB)).await;
    assert_eq!((fitting.is_error(), fitting.usage.peak_memory_bytes), (false, 32 * MIB));
    contained(&host, call(&host, "run", json!({}), limits().memory(31 * MIB)).await, OutOfMemory, "31MiB").await;
}

#[tokio::test]
async fn the_memories_of_many_instances_count_together() {
    let instances = "(core instance (instantiate $big))".repeat(8);
    let items = format!(r#"(core module $big (memory 64)) {instances} (export "run" (func $seven))"#);
    let host = beside_unruly(handmade::component(&items)).await;
    contained(&host, call(&host, "run", json!({}), limits().memory(16 * MIB)).await, OutOfMemory, "16MiB").await;
}

#[tokio::test]
async fn tables_count_as_memory() {
    let grow = "(loop (br_if 0 (i32.ne (table.grow (ref.null func) (i32.const 1024)) (i32.const -1)))) unreachable";
    let host = beside_unruly(handmade::function("run", "(table 0 funcref)", grow)).await;
    contained(&host, call(&host, "run", json!({}), limits().memory(MIB)).await, OutOfMemory, "1MiB").await;
}

#[tokio::test]
async fn a_guest_may_do_without_memory_that_it_is_refused() {
    let host = unruly().await;
    for (mib, granted) in [(8, true), (32, false)] {
        assert_eq!(value(call(&host, "try_allocate", json!({"mib": mib}), limits().memory(16 * MIB)).await), granted);
    }
}

#[tokio::test]
async fn a_bulk_copy_costs_fuel_by_its_length() {
    let fill = "(memory.fill (i32.const 0) (i32.const 1) (i32.const 0x100000)) (i32.const 0)";
    let host = beside_unruly(handmade::function("run", "(memory 16)", fill)).await;
    contained(&host, call(&host, "run", json!({}), limits().fuel(100_000)).await, OutOfFuel, "fuel").await;
}

#[tokio::test]
async fn host_resources_are_capped() {
    let host = unruly().await;
    contained(&host, host.call("hoard", json!({})).await, Trap, "limit of 512 streams").await;
}

#[tokio::test]
async fn a_guests_own_handles_are_capped() {
    let host = beside_unruly(handmade::wasm(
        r#"(component
            (type $thing (resource (rep i32)))
            (core func $new (canon resource.new $thing))
            (core module $m
                (import "host" "new" (func $new (param i32) (result i32)))
                (func (export "f") (loop (drop (call $new (i32.const 0))) (br 0))))
            (core instance $i (instantiate $m (with "host" (instance (export "new" (func $new))))))
            (func (export "run") (canon lift (core func $i "f"))))"#,
    ))
    .await;
    contained(&host, host.call("run", json!({})).await, Trap, "handle").await;
}

#[tokio::test]
async fn one_request_for_random_bytes_is_capped() {
    let host = unruly().await;
    contained(&host, host.call("pester", json!({"bytes": 32 * MIB})).await, Trap, "exceeds").await;
}

#[tokio::test]
async fn a_small_memory_cannot_stand_for_a_vast_result() {
    // A list of 8,000 strings that are all the same 60,000 bytes.
    let host = beside_unruly(handmade::wasm(
        r#"(component
            (core module $m
                (memory (export "memory") 2)
                (func (export "f") (result i32) (local $at i32)
                    (loop
                        (i32.store offset=8 (local.get $at) (i32.const 65536))
                        (i32.store offset=12 (local.get $at) (i32.const 60000))
                        (br_if 0 (i32.lt_u (local.tee $at (i32.add (local.get $at) (i32.const 8))) (i32.const 64000))))
                    (i32.store (i32.const 0) (i32.const 8))
                    (i32.store (i32.const 4) (i32.const 8000))
                    (i32.const 0)))
            (core instance $i (instantiate $m))
            (alias core export $i "memory" (core memory $memory))
            (func (export "run") (result (list string)) (canon lift (core func $i "f") (memory $memory))))"#,
    ))
    .await;
    contained(&host, host.call("run", json!({})).await, OutputTooLarge, "1MiB").await;
}

#[tokio::test]
async fn a_guest_sees_nothing_of_the_host() {
    let nothing = json!({"stdin": "", "arguments": [], "environment": [], "files": 0});
    assert_eq!(value(unruly().await.call("look_around", json!({})).await), nothing);
}
