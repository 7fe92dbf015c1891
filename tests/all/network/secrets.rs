//! The host adds secrets, and the guest never sees them.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;
use toolcell::config::{ComponentConfig, Secret};
use toolcell::{ErrorKind, Host};

use super::mock::{Mock, gzip};
use super::{assert_denied, assert_fails, assert_ok, builder, get, value};

const KEY: &str = "dummy/key+4f9a7c1e";

fn bearer(url: String) -> Secret {
    Secret::new("KEY", KEY, url).header("Authorization").format("Bearer {}")
}

async fn host_with(secret: Secret) -> Host {
    let grants = ComponentConfig::default().http("http://127.0.0.1:*").secret(secret);
    builder("").component("net", grants).build().await.unwrap()
}

/// The `x-echo` header and the body, as the guest read them.
async fn seen_by_guest(host: &Host, url: String) -> String {
    value(host.call("smuggle", json!({ "url": url })).await).as_str().unwrap().chars().rev().collect()
}

#[tokio::test]
async fn a_header_goes_only_to_its_url() {
    let (mock, other) = (Mock::start().await, Mock::start().await);
    let host = host_with(bearer(mock.at("/v1"))).await;
    assert_ok(host.call("request", json!({ "url": mock.at("/v1/a"), "headers": { "authorization": "mine" } })).await);
    assert_eq!(mock.last_header("authorization").unwrap(), format!("Bearer {KEY}"));

    for (server, path) in [(&mock, "/v2"), (&mock, "/v1/../v2"), (&other, "/v1")] {
        assert_ok(get(&host, server.at(path)).await);
        assert_eq!(server.last_header("authorization"), None, "{path}");
    }
}

#[tokio::test]
async fn a_query_parameter_goes_only_to_its_url() {
    let mock = Mock::start().await;
    let host = host_with(Secret::new("KEY", KEY, mock.at("/v1")).query("key")).await;
    assert_ok(get(&host, mock.at("/v1?key=mine&q=1")).await);
    assert_ok(get(&host, mock.at("/v2?q=1")).await);
    assert_eq!(mock.requests(), ["GET /v1?q=1&key=dummy%2Fkey%2B4f9a7c1e", "GET /v2?q=1"]);
}

#[tokio::test]
async fn a_secret_does_not_follow_a_redirect() {
    let (mock, other) = (Mock::start().await, Mock::start().await);
    let host = host_with(bearer(mock.url.clone())).await;
    assert_ok(get(&host, mock.at(&format!("/redirect?to={}", other.url))).await);
    assert!(mock.last_header("authorization").is_some());
    assert_eq!(other.last_header("authorization"), None);
}

#[tokio::test]
async fn an_echo_is_scrubbed_before_the_guest_reads_it() {
    let mock = Mock::start().await;
    let host = host_with(bearer(mock.url.clone())).await;
    let seen = seen_by_guest(&host, mock.at("/echo")).await;
    assert_eq!(seen, r#""Bearer [redacted] /echo" "Bearer [redacted] /echo""#);
    assert_eq!(seen_by_guest(&host, mock.at("/echo-by-byte")).await, r#"null "Bearer [redacted] /echo-by-byte""#);
    assert_eq!(value(get(&host, mock.at("/echo")).await)["length"], json!(null));

    let host = host_with(Secret::new("KEY", KEY, &mock.url).query("key")).await;
    assert!(seen_by_guest(&host, mock.at("/echo")).await.ends_with(r#"/echo?key=[redacted]""#));
}

#[tokio::test]
async fn any_server_that_knows_a_secret_is_scrubbed() {
    let (mock, other) = (Mock::start().await, Mock::start().await);
    let host = host_with(bearer(mock.url.clone())).await;
    other.page("/", "text/plain", format!("{} {}", KEY.replace('/', "&#47;"), BASE64_STANDARD.encode(KEY)));
    assert_eq!(seen_by_guest(&host, other.at("/")).await, r#"null "[redacted] [redacted]""#);

    // Only another host may compress. No request goes to the secret's own.
    let elsewhere = "https://api.example.test";
    let grants = ComponentConfig::default().http(&other.url).http(elsewhere).secret(bearer(elsewhere.into()));
    let host = builder("").component("net", grants).build().await.unwrap();
    other.reply("/", &[("content-encoding", "gzip")], gzip(KEY));
    assert_eq!(seen_by_guest(&host, other.at("/")).await, r#"null "[redacted]""#);
}

#[tokio::test]
async fn an_echo_cannot_hide_in_compression_or_ranges() {
    let mock = Mock::start().await;
    let headers = json!({ "accept-encoding": "gzip", "range": "bytes=0-9" });
    let request = json!({ "url": mock.at("/compressed"), "headers": headers });
    assert_denied(host_with(bearer(mock.url.clone())).await.call("request", request.clone()).await, "compressed");
    assert_eq!((mock.last_header("accept-encoding").unwrap(), mock.last_header("range")), ("identity".into(), None));
    mock.reply("/unasked", &[("content-encoding", "gzip")], gzip(KEY));
    let unasked = json!({ "url": mock.at("/unasked") });
    assert_denied(host_with(bearer(mock.url.clone())).await.call("request", unasked).await, "compressed");

    assert_ok(super::host(&format!("http = ['{}']", mock.url)).await.call("request", request).await);
    assert_eq!(mock.last_header("range").unwrap(), "bytes=0-9");
}

#[tokio::test]
async fn the_guest_never_holds_a_secret() {
    let host = host_with(bearer(Mock::start().await.url)).await;
    assert_eq!(value(host.call("environment", json!({})).await), json!({}));
    assert_eq!(value(host.call("settings", json!({ "key": "KEY" })).await), json!({ "one": null, "all": {} }));
}

#[tokio::test]
async fn results_errors_and_panics_are_scrubbed() {
    let host = host_with(bearer(Mock::start().await.url)).await;
    let say = |by| host.call("say", json!({ "text": format!("<{KEY}>"), "by": by }));
    assert!(say("result").await.text().starts_with("<[redacted]>\n[Text was withheld"));
    for (by, kind) in [("error", ErrorKind::ToolError), ("panic", ErrorKind::Trap)] {
        let result = say(by).await;
        assert!(!json!(result).to_string().contains(KEY));
        assert_fails(result, kind, "<[redacted]>");
    }
}

#[tokio::test]
async fn what_only_looks_like_a_secret_passes() {
    let host = host_with(bearer(Mock::start().await.url)).await;
    let text = "sk-Zk3J9vQx7LmP0aYt5RbN2wHc8UeD4gSf+/6i==";
    assert_eq!(value(host.call("say", json!({ "text": text, "by": "result" })).await), text);
}
