//! Serving while files are still compiling, over a toolbox whose loading the test controls.

use std::time::Duration;

use serde_json::json;
use tokio::sync::watch;
use toolcell::{BoxFuture, Status, ToolCall, ToolResult, ToolSpec, Toolbox};
use toolcell_server::Server;

use super::served::Served;
use super::wire::{LAST_WITH_SESSIONS, events, fetch, hello, mcp, names, reply, request, session, status};

/// Has the tool `quick` from the start, and `slow` once it has loaded.
struct Loading(watch::Receiver<bool>);

impl Toolbox for Loading {
    fn tools_for(&self, _: Option<&str>) -> Vec<ToolSpec> {
        let names = ["quick", "slow"].into_iter().take(1 + usize::from(*self.0.borrow()));
        names.map(|name| ToolSpec::new(name, "A tool.", json!({"type": "object"}))).collect()
    }

    fn execute(&self, _: ToolCall) -> BoxFuture<'_, ToolResult> {
        panic!("a fault in an embedder's toolbox")
    }

    fn status(&self) -> Status {
        let (loaded, mut status) = (*self.0.borrow(), Status::default());
        (status.revision, status.loading) = (loaded.into(), (!loaded).into());
        status
    }

    fn changed(&self, seen: u64) -> BoxFuture<'_, ()> {
        let mut loaded = self.0.clone();
        Box::pin(async move {
            if loaded.wait_for(|&loaded| u64::from(loaded) != seen).await.is_err() {
                std::future::pending().await
            }
        })
    }
}

async fn loading(list_timeout: Duration) -> (Served, watch::Sender<bool>) {
    let (finish, loaded) = watch::channel(false);
    (Served::start(Server::builder(Loading(loaded)).list_timeout(list_timeout)).await, finish)
}

#[tokio::test]
async fn the_first_list_waits_for_every_file() {
    let (served, finish) = loading(Duration::from_secs(3600)).await;
    let id = session(mcp(&served, &hello(LAST_WITH_SESSIONS, json!({})))).await;
    let mut list = events(mcp(&served, &request(1, "tools/list", json!({}))).header("mcp-session-id", id)).await;
    assert_eq!((status(served.get("/healthz")).await, status(served.get("/readyz")).await), (200, 503));
    finish.send_replace(true);
    assert_eq!(names(&list.next().await.unwrap()["result"]["tools"]), ["quick", "slow"]);
    assert_eq!(status(served.get("/readyz")).await, 200);
}

#[tokio::test]
async fn past_its_patience_it_lists_what_is_ready_and_then_notifies() {
    let (served, finish) = loading(Duration::from_millis(50)).await;
    let id = session(mcp(&served, &hello(LAST_WITH_SESSIONS, json!({})))).await;
    let mut news = events(served.get("/mcp").header("mcp-session-id", &id)).await;
    let list = || mcp(&served, &request(1, "tools/list", json!({}))).header("mcp-session-id", &id);
    assert_eq!(names(&reply(list()).await["result"]["tools"]), ["quick"]);
    finish.send_replace(true);
    assert_eq!(news.next().await.unwrap()["method"], "notifications/tools/list_changed");
    assert_eq!(names(&reply(list()).await["result"]["tools"]), ["quick", "slow"]);
}

#[tokio::test]
async fn a_toolbox_that_panics_still_gives_a_result() {
    let (served, _finish) = loading(Duration::ZERO).await;
    assert_eq!(fetch(served.call("quick")).await.1["error"]["kind"], "internal");
}
