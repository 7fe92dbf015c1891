//! MCP on Streamable HTTP, with sessions and without.

use reqwest::Method;
use serde_json::json;
use toolcell_server::Server;

use super::served::{ADMIN, CALLERS, SUPPORT, Served, serve};
use super::wire::{
    LAST_WITH_SESSIONS, call, cancel, events, hello, mcp, names, reply, request, session, stateless, status, text,
    with_progress,
};

const SESSION: &str = "mcp-session-id";

async fn greet(served: &Served) -> String {
    session(mcp(served, &hello(LAST_WITH_SESSIONS, json!({})))).await
}

#[tokio::test]
async fn another_replica_takes_up_a_session() {
    let (first, tools) = serve("").await;
    let second = Served::start(Server::builder(tools.host.clone())).await;
    let id = greet(&first).await;
    let reply = reply(mcp(&second, &call(1, "echo", json!({"a": 1}))).header(SESSION, id)).await;
    assert_eq!(reply["result"]["structuredContent"], json!({"a": 1}));
}

#[tokio::test]
async fn an_ended_or_malformed_session_is_not_found() {
    let (served, tools) = serve("").await;
    let id = greet(&served).await;
    let _held = events(mcp(&served, &call(1, "hold", json!({}))).header(SESSION, &id)).await;
    tools.until_running(1).await;
    assert_eq!(status(served.request(Method::DELETE, "/mcp").header(SESSION, &id)).await, 200);
    tools.until_running(0).await;
    for id in [id.as_str(), "made-up"] {
        assert_eq!(status(mcp(&served, &request(2, "ping", json!({}))).header(SESSION, id)).await, 404);
    }
}

#[tokio::test]
async fn a_client_that_leaves_cancels_its_call() {
    let (served, tools) = serve("").await;
    let hold = || call(1, "hold", json!({}));
    let id = greet(&served).await;
    for post in [
        mcp(&served, &hold()).header(SESSION, id),
        mcp(&served, &stateless(hold(), json!({}))),
        mcp(&served, &stateless(with_progress(hold()), json!({}))),
    ] {
        let waiting = tokio::spawn(async { post.send().await?.bytes().await });
        tools.until_running(1).await;
        waiting.abort();
        tools.until_running(0).await;
    }
}

#[tokio::test]
async fn only_its_own_caller_can_cancel_a_call() {
    let (served, tools) = serve(CALLERS).await;
    let id = session(mcp(&served, &hello(LAST_WITH_SESSIONS, json!({}))).bearer_auth(ADMIN)).await;
    let post = |message, token| mcp(&served, &message).header(SESSION, &id).bearer_auth(token);

    let mut first = events(post(call(1, "hold", json!({})), ADMIN)).await;
    tools.until_running(1).await;
    assert_eq!(status(post(cancel(1), SUPPORT)).await, 202);
    assert_eq!(text(&reply(post(call(1, "whoami", json!({})), SUPPORT)).await["result"]), "support");
    tools.gate.add_permits(1);
    assert_eq!(text(&first.next().await.unwrap()["result"]), "released");

    let mut second = events(post(call(2, "hold", json!({})), ADMIN)).await;
    tools.until_running(1).await;
    assert_eq!(status(post(cancel(2), ADMIN)).await, 202);
    assert_eq!(second.next().await, None);
    tools.until_running(0).await;
}

#[tokio::test]
async fn events_come_before_the_call_ends() {
    let (served, tools) = serve("").await;
    let hold = || with_progress(call(1, "hold", json!({})));
    let id = greet(&served).await;
    for post in [mcp(&served, &hold()).header(SESSION, id), mcp(&served, &stateless(hold(), json!({})))] {
        let mut events = events(post).await;
        assert_eq!(events.next().await.unwrap()["params"]["message"], "holding");
        tools.gate.add_permits(1);
        assert_eq!(text(&events.next().await.unwrap()["result"]), "released");
        assert_eq!(events.next().await, None);
    }
}

#[tokio::test]
async fn both_kinds_of_client_hear_of_a_change() {
    let (served, tools) = serve("").await;
    let old = events(served.get("/mcp").header(SESSION, greet(&served).await)).await;
    let listen = request(1, "subscriptions/listen", json!({"notifications": {"toolsListChanged": true}}));
    let mut new = events(mcp(&served, &stateless(listen, json!({})))).await;
    assert_eq!(new.next().await.unwrap()["method"], "notifications/subscriptions/acknowledged");

    std::fs::write(tools.dir.path().join("toolcell.toml"), "[tool.flood]\nenabled = false").unwrap();
    for mut listener in [old, new] {
        assert_eq!(listener.next().await.unwrap()["method"], "notifications/tools/list_changed");
    }
    let list = reply(mcp(&served, &stateless(request(2, "tools/list", json!({})), json!({})))).await;
    assert_eq!(names(&list["result"]["tools"]), ["echo", "hold", "whoami"]);
}
