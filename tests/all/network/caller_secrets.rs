//! Each caller's own secrets, from the config or from the call.

use serde_json::json;
use toolcell::{ErrorKind, Host, ToolCall, ToolEvent};
use toolcell_tests::Site;

use super::mock::Mock;
use super::{assert_denied, assert_fails, assert_ok, value};
use crate::rig::{audit_lines, forward, refusal};

pub(super) const ALICE: &str = "dummy-key-of-alice";
pub(super) const BOB: &str = "dummy-key-of-bob";
const BROUGHT: &str = "dummy/key+brought";

/// `alice` and `bob` have keys in files, and `more` has any other callers.
pub(super) fn site(mock: &Mock, more: &str) -> Site {
    let config = format!(
        "audit = {{ path = 'audit.jsonl', arguments = true }}
         component.relay.calls = ['request', 'say']
         [component.net]
         http = ['{url}']
         secrets = [{{ from_caller = 'tickets', url = '{url}', header = 'Authorization', format = 'Bearer {{}}' }}]
         [caller.alice]
         secrets = {{ tickets = {{ from_file = 'keys/alice' }} }}
         [caller.bob]
         secrets = {{ tickets = {{ from_file = 'keys/bob' }} }}
         [caller.'*']
         {more}",
        url = mock.url
    );
    let site = Site::new(&["net", "relay"], &config);
    site.write("keys/alice", format!("\u{feff}{ALICE}\r\n"));
    site.write("keys/bob", BOB);
    site
}

async fn start(more: &str) -> (Mock, Site, Host) {
    let mock = Mock::start().await;
    let site = site(&mock, more);
    let host = site.builder().build().await.unwrap();
    (mock, site, host)
}

pub(super) fn request(mock: &Mock) -> ToolCall {
    ToolCall::new("request", json!({"url": mock.url}))
}

fn say(text: &str, by: &str) -> ToolCall {
    ToolCall::new("say", json!({"text": text, "by": by}))
}

/// The key that `call` sent, unless it failed.
pub(super) async fn key_sent(host: &Host, mock: &Mock, call: ToolCall) -> Option<String> {
    let result = host.execute(call).await;
    (!result.is_error()).then(|| mock.last_header("authorization").unwrap().replace("Bearer ", ""))
}

#[tokio::test]
async fn each_caller_sends_their_own_key_and_one_with_none_sends_nothing() {
    let (mock, _site, host) = start("").await;
    for (caller, key) in [("alice", ALICE), ("bob", BOB), ("alice", ALICE)] {
        assert_eq!(key_sent(&host, &mock, request(&mock).caller(caller)).await.unwrap(), key);
    }
    for call in [request(&mock).caller("carol"), request(&mock), request(&mock).secret("other", BROUGHT)] {
        assert_denied(host.execute(call).await, r#"the caller's own secret "tickets""#);
    }
    assert_eq!(mock.requests().len(), 3);
    assert_eq!(value(host.execute(ToolCall::new("environment", json!({})).caller("alice")).await), json!({}));
}

#[tokio::test]
async fn a_call_may_bring_a_key_and_a_configured_one_wins() {
    let (mock, _site, host) = start("[caller.dave]\nsecrets.tickets.from_env = 'TOOLCELL_TEST_UNSET'").await;
    for (caller, sent) in [("carol", Some(BROUGHT)), ("alice", Some(ALICE)), ("dave", None)] {
        let call = request(&mock).caller(caller).secret("Tickets", BROUGHT);
        assert!(!format!("{call:?}").contains(BROUGHT));
        assert_eq!(key_sent(&host, &mock, call).await.as_deref(), sent);
    }
    assert_eq!(key_sent(&host, &mock, request(&mock).caller("carol")).await, None);
}

#[tokio::test]
async fn a_brought_key_that_cannot_be_used_stops_the_call() {
    let (mock, _site, host) = start("").await;
    let long = "x".repeat(20_000);
    for (key, why) in [("1234567", "fewer than 8"), (" ", "empty"), ("dummy\r\nx: y", "line break"), (&long, "16KiB")] {
        assert_denied(host.execute(request(&mock).secret("tickets", key)).await, why);
    }
    assert!(mock.requests().is_empty());
}

#[tokio::test]
async fn inner_calls_use_the_original_callers_key() {
    let (mock, _site, host) = start("[caller.'role:support']\nsecrets.tickets = 'dummy-key-of-support'").await;
    let inner = || forward("request", json!({"url": mock.url}));
    for (call, sent) in [
        (inner().caller("bob"), Some(BOB)),
        (inner().caller("carol").secret("tickets", BROUGHT), Some(BROUGHT)),
        (inner().caller("carol").role("support"), Some("dummy-key-of-support")),
        (inner().caller("carol"), None),
    ] {
        assert_eq!(key_sent(&host, &mock, call).await.as_deref(), sent);
    }
}

#[tokio::test]
async fn no_guest_reads_any_callers_key_in_a_reply() {
    let (mock, _site, host) = start("").await;
    mock.page("/recent", "text/plain", format!("{ALICE} {BOB}"));
    for (path, seen) in [("/echo", r#""Bearer [redacted] /echo" "Bearer"#), ("/recent", r#""[redacted] [redacted]""#)] {
        for caller in ["alice", "carol"] {
            let call = ToolCall::new("smuggle", json!({"url": mock.at(path)})).caller(caller);
            let result = value(host.execute(call.secret("tickets", BROUGHT)).await);
            let read: String = result.as_str().unwrap().chars().rev().collect();
            assert!(read.contains(seen) && !read.contains("dummy"), "{read}");
        }
    }
}

#[tokio::test]
async fn keys_reach_no_result_event_or_audit_line() {
    let (_mock, site, host) = start("").await;
    let text = format!("{ALICE} {BROUGHT}");
    let inner = forward("say", json!({"text": text, "by": "error"}));
    for call in [say(&text, "result"), say(&text, "error"), say(&text, "panic"), inner] {
        let mut events = host.stream(call.caller("carol").secret("tickets", BROUGHT));
        while let Some(event) = events.next().await {
            let shown = json!(event).to_string();
            assert!(!shown.contains("dummy"), "{shown}");
            assert!(!matches!(event, ToolEvent::Done { .. }) || shown.contains("[redacted]"), "{shown}");
        }
    }
    assert_eq!(audit_lines(&site).len(), 5);
    assert!(!site.read("audit.jsonl").contains("dummy"));
}

#[tokio::test]
async fn a_client_cannot_choose_text_to_erase() {
    let (mock, site, host) = start("").await;
    let erasing = request(&mock).caller("a-long-name").id("call-0001").secret("tickets", BROUGHT);
    assert_ok(host.execute(erasing.secret("a", "a-long-name").secret("b", "call-0001").secret("c", "127.0.0.1")).await);
    host.execute(ToolCall::new("expect_success", json!({})).secret("a", "expect_success")).await;
    let lines = audit_lines(&site);
    let kept = json!([lines[0]["caller"], lines[0]["tool_call_id"], lines[0]["hosts"], lines[1]["tool"]]);
    assert_eq!(kept, json!(["a-long-name", "call-0001", ["127.0.0.1"], "expect_success"]));
    assert_eq!(value(host.execute(say("call-0001", "result").caller("bob")).await), "call-0001");
}

#[tokio::test]
async fn a_short_key_is_scrubbed_for_its_owner_alone() {
    let (mock, _site, host) = start("[caller.dave]\nsecrets.tickets = 'todo'").await;
    assert_eq!(key_sent(&host, &mock, request(&mock).caller("dave")).await.unwrap(), "todo");
    assert_fails(host.execute(say("my todo", "error").caller("dave")).await, ErrorKind::ToolError, "my [redacted]");
    assert_eq!(value(host.execute(say("my todo", "result").caller("bob")).await), "my todo");
}

#[tokio::test]
async fn no_mount_may_cover_a_key() {
    let mock = Mock::start().await;
    let site = site(&mock, "");
    let mounted = "[component.net]\nmounts = [{ host = 'keys', guest = '/keys' }]";
    site.write("toolcell.toml", site.read("toolcell.toml").replace("[component.net]", mounted));
    let error = refusal(site.builder()).await;
    assert!(error.contains("toolcell.toml:4") && error.contains("covers the file of a setting"), "{error}");
}
