//! Replies as real servers send them: compressed unasked, or with many headers.

use serde_json::json;
use toolcell::{ErrorKind, Host};

use super::mock::{Mock, gzip};
use super::{assert_denied, assert_fails, assert_ok, get, host, value};

const GZIP: &[(&str, &str)] = &[("content-encoding", "gzip")];

async fn start() -> (Mock, Host) {
    let mock = Mock::start().await;
    let host = host(&format!("http = ['{}']\nlimits = {{ http_bytes = '256KiB' }}", mock.url)).await;
    (mock, host)
}

#[tokio::test]
async fn gzip_is_decompressed_unless_the_tool_asked_for_it() {
    let (mock, host) = start().await;
    let text = "Grüße. ".repeat(20_000);
    mock.reply("/", GZIP, [gzip(&text), gzip("The end.")].concat());
    for path in ["/", "/?by-byte"] {
        let reply = value(get(&host, mock.at(path)).await);
        assert!(reply["body"] == format!("{text}The end.") && reply["length"].is_null(), "{path}");
    }

    mock.reply("/", GZIP, gzip("text"));
    for (accepted, is_decompressed) in
        [("identity", true), ("br, gzip;q=0", true), ("br, GZIP;q=0.5", false), ("*", false)]
    {
        let request = json!({ "url": mock.url, "headers": { "accept-encoding": accepted } });
        assert_eq!(value(host.call("request", request).await)["body"] == "text", is_decompressed, "{accepted}");
    }
    mock.reply("/", GZIP, "");
    assert_eq!(value(get(&host, &mock.url).await)["body"], "");
}

#[tokio::test]
async fn gzip_is_capped_at_its_decompressed_size() {
    let (mock, host) = start().await;
    mock.reply("/", GZIP, gzip(vec![0; 128 << 10]).repeat(100));
    assert_denied(get(&host, &mock.url).await, "limit of 256KiB");
}

#[tokio::test]
async fn damaged_gzip_is_an_error_and_not_a_shorter_body() {
    let (mock, host) = start().await;
    let whole = gzip("Some text that is long enough to be cut.");
    let mut altered = whole.clone();
    altered[whole.len() - 6] ^= 1;
    for body in [&whole[..5], &whole[..20], &whole[..whole.len() - 1], &altered, b"plain text, mislabelled"] {
        mock.reply("/", GZIP, body);
        assert_fails(get(&host, &mock.url).await, ErrorKind::ToolError, "damaged");
    }
}

#[tokio::test]
async fn many_headers_are_read_and_too_many_are_named() {
    let (mock, host) = start().await;
    let cookie = format!("a={}", "x".repeat(500));
    mock.reply("/", &[("set-cookie", cookie.as_str()); 120], "text");
    assert_ok(get(&host, &mock.url).await);
    mock.reply("/", &[("set-cookie", "a=1"); 1001], "text");
    assert_fails(get(&host, &mock.url).await, ErrorKind::ToolError, "too many headers");
}
