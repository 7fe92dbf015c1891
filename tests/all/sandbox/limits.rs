//! Where a call's limits come from, and that each holds at its edge.

use std::time::Duration;

use serde_json::json;
use toolcell::ErrorKind::{InvalidArguments, OutOfFuel, OutOfMemory, OutputTooLarge, Timeout};
use toolcell::config::Config;
use toolcell::{Error, Host};
use toolcell_tests::{builder, guest};

use super::{MIB, call, limits, unruly};
use crate::outcome::{ended, value};

async fn configured(toml: &str) -> Result<Host, Error> {
    builder().file(guest("unruly")).file(guest("echo")).config(Config::from_toml(toml, "toolcell.toml")?).build().await
}

#[tokio::test]
async fn a_call_overrides_its_component_which_overrides_the_host() {
    let host = configured("limits.output = 10\ncomponent.unruly.limits.output = 20").await.unwrap();
    ended(&host.call("echo", json!({"text": "x".repeat(11)})).await, OutputTooLarge, "10 bytes");
    value(host.call("flood", json!({"bytes": 20})).await);
    ended(&host.call("flood", json!({"bytes": 21})).await, OutputTooLarge, "20 bytes");
    value(call(&host, "flood", json!({"bytes": 30}), limits().output(30)).await);
    ended(&call(&host, "flood", json!({"bytes": 6}), limits().output(5)).await, OutputTooLarge, "5 bytes");
}

#[tokio::test]
async fn a_limit_that_is_not_overridden_is_inherited() {
    let host = configured("limits.fuel = 7_000_000\ncomponent.unruly.limits.memory = '8MiB'").await.unwrap();
    let own = limits().output(MIB);
    ended(&call(&host, "spin", json!({}), own).await, OutOfFuel, "7000000");
    ended(&call(&host, "allocate", json!({}), own).await, OutOfMemory, "8MiB");
}

#[tokio::test]
async fn a_components_timeout_binds_no_other() {
    let host = configured("component.unruly.limits.timeout = '20ms'").await.unwrap();
    ended(&host.call("sleep", json!({})).await, Timeout, "20ms");
    value(call(&host, "sleep", json!({"ms": 40}), limits().timeout(Duration::from_secs(60))).await);
    value(host.call("echo", json!({"text": "x".repeat(1_000_000)})).await);
}

#[tokio::test]
async fn the_same_call_burns_the_same_fuel() {
    let host = unruly().await;
    let fuel = host.call("flood", json!({"bytes": 1000})).await.usage.fuel;
    assert!(fuel > 1000);
    assert_eq!(host.call("flood", json!({"bytes": 1000})).await.usage.fuel, fuel);
    ended(&call(&host, "flood", json!({"bytes": 1000}), limits().fuel(fuel / 2)).await, OutOfFuel, "fuel");
}

#[tokio::test]
async fn input_is_taken_up_to_its_limit_and_refused_past_it_before_any_guest_runs() {
    let host = configured("limits.output = '4MiB'").await.unwrap();
    let text = "x".repeat((4 << 20) - r#"{"text":""}"#.len());
    assert!(value(host.call("echo", json!({"text": text})).await) == text);

    let result = host.call("echo", json!({"text": text + "x"})).await;
    ended(&result, InvalidArguments, "input limit of 4MiB");
    assert_eq!(result.usage.fuel, 0);
}

#[tokio::test]
async fn raised_limits_let_a_large_result_through() {
    let result = call(&unruly().await, "flood", json!({"bytes": 20 * MIB}), limits().output(20 * MIB)).await;
    assert_eq!(result.text().len(), 20 << 20);
}

#[tokio::test]
async fn the_most_extreme_limits_still_end_in_a_result() {
    let host = unruly().await;
    let most = limits().fuel(u64::MAX).memory(u64::MAX).timeout(Duration::MAX).input(u64::MAX).output(u64::MAX);
    assert_eq!(value(call(&host, "sleep", json!({"ms": 1}), most).await), "ok");
    for (least, kind) in [
        (limits().fuel(0), OutOfFuel),
        (limits().memory(0), OutOfMemory),
        (limits().input(0), InvalidArguments),
        (limits().output(0), OutputTooLarge),
    ] {
        ended(&call(&host, "ping", json!({}), least).await, kind, "limit");
    }
    ended(&call(&host, "sleep", json!({}), limits().timeout(Duration::ZERO)).await, Timeout, "limit");
}

#[tokio::test]
async fn a_limit_that_cannot_hold_is_an_error_at_load() {
    for (toml, words) in [
        ("[limits]\nmemory = '3GiB'", "[host] memory"),
        ("[limits]\ntimeout = 30", "with its unit"),
        ("[limits]\nfuel = -1", "whole number"),
        ("[limits]\nfeul = 1", "did you mean `fuel`?"),
        ("[host]\nconcurrency = 0", "from 1 to"),
        ("\n[component.unrully]\nlimits.fuel = 1", "did you mean `unruly`?"),
    ] {
        let error = configured(toml).await.unwrap_err().to_string();
        assert!(error.contains("toolcell.toml:2") && error.contains(words), "{error}");
    }
}

#[test]
fn every_limit_is_in_the_reference() {
    let (reference, all) = (include_str!("../../../docs/limits.md"), format!("{:#?}", limits()));
    let names: Vec<_> = all.lines().filter_map(|line| line.trim().strip_suffix(": None,")).collect();
    assert!(names.contains(&"fuel"));
    for name in names {
        assert!(reference.contains(&format!("\n| `{name}` |")), "docs/limits.md lacks {name}");
    }
}
