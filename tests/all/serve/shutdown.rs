//! Draining an HTTP server.

use std::time::Duration;

use serde_json::json;
use tokio::net::TcpStream;
use toolcell::Toolbox;

use super::served::serve_with;
use super::wire::{
    Events, LAST_WITH_SESSIONS, call, events, fetch, hello, mcp, reply, request, session, stateless, status, text,
    until,
};

const HOUR: Duration = Duration::from_secs(3600);

#[tokio::test]
async fn calls_finish_after_the_listener_has_closed() {
    let (served, tools) = serve_with("", |server| server.drain_timeout(HOUR)).await;
    let id = session(mcp(&served, &hello(LAST_WITH_SESSIONS, json!({})))).await;
    let plain = tokio::spawn(fetch(served.call("hold")));
    let hold = || call(1, "hold", json!({}));
    let posts = [mcp(&served, &hold()).header("mcp-session-id", id), mcp(&served, &stateless(hold(), json!({})))];
    let replies = posts.map(|post| tokio::spawn(reply(post)));
    tools.until_running(3).await;

    served.stop();
    until(async || TcpStream::connect(served.address).await.is_err()).await;
    tools.gate.add_permits(3);
    assert_eq!(text(&plain.await.unwrap().1), "released");
    for reply in replies {
        assert_eq!(text(&reply.await.unwrap()["result"]), "released");
    }
    served.end().await.unwrap();
}

#[tokio::test]
async fn listeners_and_idle_connections_hold_up_nothing() {
    let (served, _tools) = serve_with("", |server| server.drain_timeout(HOUR).client_timeout(HOUR)).await;
    let id = session(mcp(&served, &hello(LAST_WITH_SESSIONS, json!({})))).await;
    let _old = events(served.get("/mcp").header("mcp-session-id", id)).await;
    let listen = request(1, "subscriptions/listen", json!({"notifications": {"toolsListChanged": true}}));
    let _new = events(mcp(&served, &stateless(listen, json!({})))).await;
    let _silent = TcpStream::connect(served.address).await.unwrap();
    served.stop();
    served.end().await.unwrap();
}

#[tokio::test]
async fn a_call_that_outlasts_the_deadline_is_told_to_retry_only_if_that_is_safe() {
    for (config, is_safe) in [("", false), ("[tool.hold]\nread_only = true", true)] {
        let config = format!("host = {{ concurrency = 1 }}\n{config}");
        let (served, tools) = serve_with(&config, |server| server.drain_timeout(Duration::from_millis(50))).await;
        let mut running = Events::of(served.stream("hold").await);
        running.next().await;
        let queued = tokio::spawn(fetch(served.call("hold")));
        until(async || tools.host.status().queued == 1).await;
        served.stop();
        let errors = [running.next().await.unwrap()["result"]["error"].take(), queued.await.unwrap().1["error"].take()];
        for (error, retryable) in errors.iter().zip([is_safe, true]) {
            assert_eq!((&error["kind"], &error["retryable"]), (&json!("cancelled"), &json!(retryable)));
        }
        served.end().await.unwrap();
    }
}

#[tokio::test]
async fn readiness_fails_first_while_calls_are_still_served() {
    let (served, _tools) = serve_with("", |server| server.drain_delay(HOUR)).await;
    assert_eq!(status(served.get("/readyz")).await, 200);
    served.stop();
    until(async || status(served.get("/readyz")).await == 503).await;
    let response = served.call("echo").send().await.unwrap();
    assert_eq!((response.status().as_u16(), response.headers()["connection"].as_bytes()), (200, &b"close"[..]));
}
