//! What one client may cost the server.

use std::sync::atomic::Ordering;
use std::time::Duration;

use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::served::{FLOOD_CHUNK, Served, serve, serve_with};
use super::wire::{LAST_WITH_SESSIONS, body, call, hello, mcp, session, soon, stateless, status, until, with_progress};

const CALL: &str = "POST /v1/tools/echo/call HTTP/1.1\r\nhost: localhost\r\n";

/// Sends `request`, and reads until the server closes the connection.
async fn exchange(served: &Served, request: &str) -> String {
    let mut stream = TcpStream::connect(served.address).await.unwrap();
    stream.write_all(request.as_bytes()).await.unwrap();
    let mut response = Vec::new();
    // A server that closes with input unread resets the connection, after its response.
    let _ = soon(stream.read_to_end(&mut response)).await;
    String::from_utf8(response).unwrap()
}

#[tokio::test]
async fn a_large_body_is_refused_before_it_is_read() {
    let (served, _tools) = serve_with("", |server| server.max_request_size(1024)).await;
    let announced = format!("{CALL}content-length: 1025\r\n\r\n");
    let chunked = format!("{CALL}transfer-encoding: chunked\r\n\r\n401\r\n{}\r\n", " ".repeat(1025));
    for request in [announced, chunked] {
        assert!(exchange(&served, &request).await.starts_with("HTTP/1.1 413"));
    }
    assert_eq!(status(served.post("/v1/tools/echo/call", " ".repeat(1024))).await, 200);
}

#[tokio::test]
async fn a_slow_sender_is_cut_off() {
    let (served, _tools) = serve_with("", |server| server.client_timeout(Duration::from_secs(1))).await;
    let half_a_body = format!("{CALL}content-length: 10\r\n\r\n{{");
    let (body, head, nothing) =
        tokio::join!(exchange(&served, &half_a_body), exchange(&served, CALL), exchange(&served, ""));
    assert!(body.starts_with("HTTP/1.1 408"), "{body}");
    assert_eq!((head.as_str(), nothing.as_str()), ("", ""));
}

#[tokio::test]
async fn a_connection_too_many_is_told_to_retry() {
    let (served, _tools) = serve_with("", |server| server.max_connections(1)).await;
    let held = served.stream("hold").await;
    let refused = served.call("echo").send().await.unwrap();
    assert_eq!((refused.status().as_u16(), refused.headers()["retry-after"].as_bytes()), (503, &b"1"[..]));
    assert!(body(refused).await["error"]["message"].is_string());
    drop(held);
    until(async || status(served.call("echo")).await == 200).await;
}

#[tokio::test]
async fn a_full_queue_is_a_503_and_probes_still_answer() {
    let (served, tools) = serve("[host]\nconcurrency = 1\nqueue = 0").await;
    let _held = served.stream("hold").await;
    tools.until_running(1).await;
    let refused = served.call("echo").send().await.unwrap();
    assert!(refused.status() == 503 && refused.headers().contains_key("retry-after"));
    assert_eq!(body(refused).await["error"]["kind"], "overloaded");
    assert_eq!(status(served.get("/healthz")).await, 200);
}

#[tokio::test]
async fn a_client_that_stops_reading_holds_the_tool_back_and_then_loses_it() {
    let (served, tools) = serve_with("", |server| server.client_timeout(Duration::from_secs(1))).await;
    let flood = || with_progress(call(1, "flood", json!({})));
    let id = session(mcp(&served, &hello(LAST_WITH_SESSIONS, json!({})))).await;
    for post in [
        served.call("flood").header("accept", "text/event-stream"),
        mcp(&served, &flood()).header("mcp-session-id", id),
        mcp(&served, &stateless(flood(), json!({}))),
    ] {
        let _unread = post.send().await.unwrap();
        until(async || tools.flooded.load(Ordering::SeqCst) > 0).await;
        tools.until_running(0).await;
        // What was sent is in the kernel's buffers and a few short queues.
        assert!(tools.flooded.swap(0, Ordering::SeqCst) * FLOOD_CHUNK < 64 << 20);
    }
}
