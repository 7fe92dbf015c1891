//! What every store must do.

use std::time::{Duration, SystemTime};

use futures::future::join_all;
use serde_json::{Value, json};
use toolcell::{ErrorKind, Host, ToolCall, ToolResult};
use toolcell_tests::guest;

use super::Store;
use crate::outcome::kind;

pub(super) const STATE: &str = "component.memory.state = '1MiB'";
const DAY_MS: u64 = 86_400_000;

pub(super) async fn remember(host: &Host, key: &str, text: &str) -> Option<ErrorKind> {
    kind(&host.call("remember", json!({"key": key, "text": text})).await)
}

pub(super) async fn recall(host: &Host, key: &str) -> Result<String, ErrorKind> {
    let result = host.call("recall", json!({"key": key})).await;
    kind(&result).map_or_else(|| Ok(result.text().into_owned()), Err)
}

async fn keys(host: &Host, prefix: &str) -> Value {
    host.call("list_memories", json!({"prefix": prefix})).await.value()["keys"].take()
}

/// A daily quota starts again at midnight UTC, which must not fall inside a test.
pub(super) async fn avoid_midnight() {
    let left = 86_400 - SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs() % 86_400;
    if left < 120 {
        tokio::time::sleep(Duration::from_secs(left + 1)).await;
    }
}

/// Makes `calls` calls at once, spread over `hosts`.
async fn at_once(hosts: &[Host], calls: usize, call: impl Fn(usize) -> ToolCall) -> Vec<ToolResult> {
    let tasks = hosts.iter().cloned().cycle().take(calls).enumerate().map(|(index, host)| {
        let call = call(index);
        tokio::spawn(async move { host.execute(call).await })
    });
    join_all(tasks).await.into_iter().map(Result::unwrap).collect()
}

async fn assert_appends_are_kept(hosts: &[Host]) {
    let append = |line: usize| ToolCall::new("remember", json!({"key": "k", "text": line.to_string(), "append": true}));
    assert_eq!(at_once(hosts, 24, append).await.iter().find_map(kind), None);
    let mut lines: Vec<usize> =
        recall(&hosts[0], "k").await.unwrap().lines().map(|line| line.parse().unwrap()).collect();
    lines.sort_unstable();
    assert_eq!(lines, Vec::from_iter(0..24));
}

async fn assert_25_of_60_are_admitted(hosts: &[Host]) {
    avoid_midnight().await;
    let results = at_once(hosts, 60, |_| ToolCall::new("list_memories", json!({}))).await;
    let refusals: Vec<_> = results.into_iter().filter_map(|result| result.error).collect();
    assert_eq!(refusals.len(), 35);
    for refusal in refusals {
        assert_eq!((refusal.kind, refusal.retryable), (ErrorKind::RateLimited, true));
        assert!((1..=DAY_MS).contains(&refusal.retry_after_ms.unwrap()));
    }
}

pub(super) async fn values_are_kept_listed_and_deleted(store: &Store) {
    let host = store.host(STATE).await;
    for key in ["b", "a/é", "a/%", "a/*", "a\0b", "A/1", "a/1"] {
        assert_eq!(remember(&host, key, "old").await, None);
        assert_eq!(remember(&host, key, key).await, None);
        assert_eq!(recall(&host, key).await.as_deref(), Ok(key));
    }
    assert_eq!(keys(&host, "").await, json!(["A/1", "a\0b", "a/%", "a/*", "a/1", "a/é", "b"]));
    assert_eq!(keys(&host, "a/").await, json!(["a/%", "a/*", "a/1", "a/é"]));
    assert_eq!(keys(&host, "a/%").await, json!(["a/%"]));
    assert_eq!(keys(&host, "a/*").await, json!(["a/*"]));
    for existed in [true, false] {
        assert_eq!(host.call("forget", json!({"key": "b"})).await.value(), json!({"existed": existed}));
    }
    assert_eq!(recall(&host, "b").await, Err(ErrorKind::ToolError));
}

pub(super) async fn state_is_private_to_the_component_and_the_caller(store: &Store) {
    let builder = store.builder(&format!("{STATE}\ncomponent.twin.state = '1MiB'"));
    let host = builder.bytes("twin", std::fs::read(guest("memory")).unwrap()).build().await.unwrap();
    let spaces = [("memory", None), ("memory", Some("ann")), ("memory", Some("bob")), ("twin", Some("ann"))];
    let call = |(component, caller): (&str, Option<&str>), tool, arguments: Value| {
        let mut call = ToolCall::new(format!("{component}_{tool}"), arguments);
        call.caller = caller.map(str::to_owned);
        host.execute(call)
    };
    for space in spaces {
        assert_eq!(call(space, "list_memories", json!({})).await.value(), json!({"keys": []}));
        assert_eq!(kind(&call(space, "remember", json!({"key": "k", "text": format!("{space:?}")})).await), None);
    }
    for space in spaces {
        assert_eq!(call(space, "recall", json!({"key": "k"})).await.text(), format!("{space:?}"));
    }
}

pub(super) async fn state_needs_a_grant(store: &Store) {
    let host = store.host("").await;
    assert_eq!(remember(&host, "k", "v").await, Some(ErrorKind::Denied));
    assert_eq!(recall(&host, "k").await, Err(ErrorKind::Denied));
}

pub(super) async fn a_write_past_the_grant_changes_nothing(store: &Store) {
    let host = store.host("component.memory.state = 100").await;
    // The key, the text in quotes, and 32 bytes.
    let fits = "x".repeat(100 - 1 - 2 - 32);
    assert_eq!(remember(&host, "a", &fits).await, None);
    assert_eq!(remember(&host, "a", &format!("{fits}x")).await, Some(ErrorKind::Denied));
    assert_eq!(remember(&host, "b", "").await, Some(ErrorKind::Denied));
    assert_eq!(recall(&host, "a").await.as_ref(), Ok(&fits));
    host.call("forget", json!({"key": "a"})).await;
    assert_eq!(remember(&host, "b", &fits).await, None);
}

pub(super) async fn an_expired_value_is_gone_and_frees_its_room(store: &Store) {
    let host = store.host("component.memory.state = 200").await;
    for (key, seconds) in [("brief", 1), ("renewed", 1), ("long", u64::MAX)] {
        assert_eq!(kind(&host.call("remember", json!({"key": key, "text": "v", "seconds": seconds})).await), None);
    }
    assert_eq!(remember(&host, "renewed", "v").await, None);
    tokio::time::sleep(Duration::from_millis(1_100)).await;
    assert_eq!(recall(&host, "brief").await, Err(ErrorKind::ToolError));
    assert_eq!(keys(&host, "").await, json!(["long", "renewed"]));
    assert_eq!(remember(&host, "new", &"x".repeat(70)).await, None);
}

pub(super) async fn a_long_key_is_refused(store: &Store) {
    let host = store.host(STATE).await;
    assert_eq!(remember(&host, &"🔑".repeat(128), "512 bytes").await, None);
    let result = host.call("forget", json!({"key": "k".repeat(513)})).await;
    assert!(result.is_error() && result.text().contains("at most 512 bytes"), "{result:?}");
}

pub(super) async fn concurrent_updates_are_all_kept(store: &Store) {
    assert_appends_are_kept(&[store.host(STATE).await]).await;
}

pub(super) async fn a_quota_admits_exactly_its_calls(store: &Store) {
    assert_25_of_60_are_admitted(&[store.host(&format!("{STATE}\ntool.list_memories.quota = '25/day'")).await]).await;
}

pub(super) async fn a_rate_refills(store: &Store) {
    let host = store.host(&format!("{STATE}\ntool.list_memories.rate = '1/s'")).await;
    let results = at_once(std::slice::from_ref(&host), 20, |_| ToolCall::new("list_memories", json!({}))).await;
    assert!(results.iter().any(|result| !result.is_error()));
    let refusal = results.into_iter().find_map(|result| result.error).unwrap();
    assert_eq!(refusal.kind, ErrorKind::RateLimited);
    assert!((1..=1_000).contains(&refusal.retry_after_ms.unwrap()));
    tokio::time::sleep(Duration::from_millis(1_100)).await;
    assert_eq!(keys(&host, "").await, json!([]));
}

pub(super) async fn a_refused_call_counts_against_no_limit(store: &Store) {
    avoid_midnight().await;
    let host = store.host(&format!("{STATE}\ntool.forget.quota = '1/day'\ncaller.ann.rate = '3/day'")).await;
    let (limited, invalid) = (Some(ErrorKind::RateLimited), Some(ErrorKind::InvalidArguments));
    for (tool, arguments, expected) in [
        ("forget", json!({}), invalid),
        ("forget", json!({"key": "k"}), None),
        ("forget", json!({"key": "k"}), limited),
        ("list_memories", json!({}), None),
        ("list_memories", json!({}), None),
        ("list_memories", json!({}), limited),
    ] {
        assert_eq!(kind(&host.execute(ToolCall::new(tool, arguments).caller("ann")).await), expected, "{tool}");
    }
}

pub(super) async fn state_and_quotas_outlast_a_host(store: &Store) {
    avoid_midnight().await;
    let config = format!("{STATE}\ntool.remember.quota = '1/day'");
    assert_eq!(remember(&store.host(&config).await, "k", "first").await, None);
    let host = store.host(&config).await;
    assert_eq!(remember(&host, "k", "second").await, Some(ErrorKind::RateLimited));
    assert_eq!(recall(&host, "k").await.as_deref(), Ok("first"));
}

pub(super) async fn hosts_share_one_quota_and_one_state(store: &Store) {
    let config = format!("{STATE}\ntool.list_memories.quota = '25/day'");
    let hosts = join_all([(); 3].map(|()| store.host(&config))).await;
    assert_25_of_60_are_admitted(&hosts).await;
    assert_appends_are_kept(&hosts).await;
}

pub(super) async fn a_lowered_grant_still_lets_state_shrink(store: &Store) {
    assert_eq!(remember(&store.host(STATE).await, "k", &"x".repeat(500)).await, None);
    let host = store.host("component.memory.state = 100").await;
    assert_eq!(remember(&host, "k", &"x".repeat(501)).await, Some(ErrorKind::Denied));
    assert_eq!(remember(&host, "k", &"x".repeat(400)).await, None);
}
