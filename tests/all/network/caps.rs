//! Limits on requests, bytes and time.

use std::time::Duration;

use futures::future::join_all;
use serde_json::{Value, json};
use toolcell::{ErrorKind, Host};

use super::mock::Mock;
use super::{assert_denied, assert_fails, assert_ok, get, host, value};

async fn limited(limits: &str) -> (Mock, Host) {
    let mock = Mock::start().await;
    let host = host(&format!("http = ['{}']\nlimits = {{ {limits} }}", mock.url)).await;
    (mock, host)
}

fn upload(mock: &Mock, path: &str, kib: u32) -> Value {
    json!({ "authority": format!("127.0.0.1:{}", mock.port), "path": path, "kib": kib })
}

#[tokio::test]
async fn requests_are_counted_for_each_call() {
    let (mock, host) = limited("http_requests = 3").await;
    let repeat = |times| host.call("request", json!({ "url": mock.url, "times": times }));
    assert_denied(repeat(4).await, "limit of 3");
    assert_eq!(mock.requests().len(), 3);
    assert_ok(repeat(3).await);
    assert_denied(host.call("request", json!({ "url": mock.at("/redirect?to=/"), "times": 2 })).await, "limit of 3");
}

#[tokio::test]
async fn bytes_received_are_capped_whether_declared_or_not() {
    let (mock, host) = limited("http_bytes = '64KiB'").await;
    assert_eq!(value(get(&host, mock.at("/bytes?n=60000")).await)["body"], "x".repeat(60_000));
    assert_denied(get(&host, mock.at("/bytes?n=70000")).await, "limit of 64KiB");
    assert_denied(get(&host, mock.at("/endless")).await, "limit of 64KiB");
    assert_denied(host.call("request", json!({ "url": mock.at("/bytes?n=40000"), "times": 2 })).await, "64KiB");

    let head = value(host.call("request", json!({ "url": mock.at("/bytes?n=70000"), "method": "HEAD" })).await);
    assert_eq!(head["length"], "70000");
}

#[tokio::test]
async fn bytes_sent_are_capped_whether_declared_or_not() {
    let (mock, host) = limited("http_bytes = '64KiB'").await;
    let declared = json!({ "url": mock.url, "method": "POST", "body": "x".repeat(70_000) });
    assert_denied(host.call("request", declared).await, "limit of 64KiB");
    assert_eq!(mock.connections(), 0);

    assert_eq!(value(host.call("upload", upload(&mock, "/", 70)).await), "ErrorCode::HttpRequestBodySize(None)");
    assert_eq!(value(host.call("upload", upload(&mock, "/", 60)).await), "200");
    assert_eq!((mock.requests().len(), mock.last().body().len()), (1, 60 << 10));
}

#[tokio::test]
async fn urls_and_headers_count_as_bytes() {
    let (mock, host) = limited("http_bytes = '4KiB'").await;
    let padding = "x".repeat(5000);
    assert_denied(get(&host, mock.at(&format!("/?{padding}"))).await, "4KiB");
    assert_denied(host.call("request", json!({ "url": mock.url, "headers": { "x-a": padding } })).await, "4KiB");
    assert_eq!(mock.connections(), 0);
}

#[tokio::test]
async fn an_empty_body_is_not_sent_in_chunks() {
    let (mock, host) = limited("").await;
    assert_eq!(value(host.call("upload", upload(&mock, "/", 0)).await), "200");
    assert_eq!(mock.last_header("content-length").unwrap(), "0");
    assert_ok(host.call("request", json!({ "url": mock.url, "method": "DELETE" })).await);
    assert_eq!(mock.last_header("transfer-encoding"), None);
}

#[tokio::test]
async fn the_deadline_ends_a_wait_and_its_connection() {
    let (mock, host) = limited("timeout = '1s'").await;
    for path in ["/stall", "/stall-in-body"] {
        assert_fails(get(&host, mock.at(path)).await, ErrorKind::Timeout, "1s");
    }
    tokio::time::timeout(Duration::from_secs(20), mock.until_all_closed()).await.unwrap();
}

#[tokio::test]
async fn a_guest_can_give_up_sooner() {
    let (mock, host) = limited("").await;
    let mut request = upload(&mock, "/stall", 0);
    request["first_byte_ms"] = 50.into();
    assert_eq!(value(host.call("upload", request).await), "ErrorCode::ConnectionReadTimeout");
}

#[tokio::test]
async fn calls_wait_side_by_side() {
    let (mock, host) = limited("").await;
    // None is answered until all have asked.
    let results = join_all((0..64).map(|_| get(&host, mock.at("/gather?n=64")))).await;
    results.into_iter().for_each(assert_ok);
}
