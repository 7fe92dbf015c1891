//! Messages as clients write and read them.

use std::time::Duration;

use reqwest::{RequestBuilder, Response};
use serde_json::{Value, json};
use tokio::time::{sleep, timeout};

use super::served::Served;

pub(super) const STATELESS: &str = "2026-07-28";
pub(super) const LAST_WITH_SESSIONS: &str = "2025-11-25";

/// Turns a hang into a failure. It is no measure of speed.
pub(super) async fn soon<T>(future: impl Future<Output = T>) -> T {
    timeout(Duration::from_secs(180), future).await.expect("the wait should end")
}

pub(super) async fn until(mut holds: impl AsyncFnMut() -> bool) {
    soon(async {
        while !holds().await {
            sleep(Duration::from_millis(10)).await;
        }
    })
    .await;
}

pub(super) async fn status(request: RequestBuilder) -> u16 {
    soon(request.send()).await.unwrap().status().as_u16()
}

pub(super) async fn body(response: Response) -> Value {
    serde_json::from_slice(&soon(response.bytes()).await.unwrap()).unwrap()
}

pub(super) async fn fetch(request: RequestBuilder) -> (u16, Value) {
    let response = soon(request.send()).await.unwrap();
    (response.status().as_u16(), body(response).await)
}

pub(super) fn text(result: &Value) -> &str {
    result["content"][0]["text"].as_str().unwrap_or_else(|| panic!("no text in {result}"))
}

pub(super) fn names(tools: &Value) -> Vec<&str> {
    tools.as_array().unwrap().iter().map(|tool| tool["name"].as_str().unwrap()).collect()
}

/// The JSON values in a response, whether it is one body or server-sent events.
pub(super) struct Events {
    response: Response,
    unread: Vec<u8>,
}

impl Events {
    pub(super) fn of(response: Response) -> Self {
        Self { response, unread: Vec::new() }
    }

    pub(super) async fn next(&mut self) -> Option<Value> {
        loop {
            if let Some(end) = self.unread.iter().position(|&byte| byte == b'\n') {
                let line: Vec<u8> = self.unread.drain(..=end).collect();
                match line.strip_prefix(b"data:") {
                    Some(data) if !data.trim_ascii().is_empty() => return Some(serde_json::from_slice(data).unwrap()),
                    _ => continue,
                }
            }
            match soon(self.response.chunk()).await.unwrap() {
                Some(bytes) => self.unread.extend(bytes),
                None => return serde_json::from_slice(&std::mem::take(&mut self.unread)).ok(),
            }
        }
    }
}

pub(super) fn request(id: u32, method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
}

pub(super) fn hello(revision: &str, capabilities: Value) -> Value {
    let client = json!({"name": "test", "version": "1"});
    request(0, "initialize", json!({"protocolVersion": revision, "capabilities": capabilities, "clientInfo": client}))
}

pub(super) fn call(id: u32, tool: &str, arguments: Value) -> Value {
    request(id, "tools/call", json!({"name": tool, "arguments": arguments}))
}

pub(super) fn with_progress(mut request: Value) -> Value {
    request["params"]["_meta"]["progressToken"] = request["id"].clone();
    request
}

pub(super) fn stateless(mut request: Value, capabilities: Value) -> Value {
    request["params"]["_meta"]["io.modelcontextprotocol/protocolVersion"] = STATELESS.into();
    request["params"]["_meta"]["io.modelcontextprotocol/clientCapabilities"] = capabilities;
    request
}

pub(super) fn cancel(id: u32) -> Value {
    json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}})
}

/// A POST to `/mcp`, with the headers that the message calls for.
pub(super) fn mcp(served: &Served, message: &Value) -> RequestBuilder {
    let mut post = served.post("/mcp", message).header("content-type", "application/json");
    if message["params"]["_meta"]["io.modelcontextprotocol/protocolVersion"] == STATELESS {
        post = post.header("mcp-protocol-version", STATELESS).header("mcp-method", message["method"].as_str().unwrap());
        if let Some(name) = message["params"]["name"].as_str() {
            post = post.header("mcp-name", name);
        }
    }
    post.header("accept", "application/json, text/event-stream")
}

pub(super) async fn events(request: RequestBuilder) -> Events {
    Events::of(soon(request.send()).await.unwrap())
}

pub(super) async fn reply(request: RequestBuilder) -> Value {
    events(request).await.next().await.expect("a reply")
}

/// Sends a hello, and gives the session's id.
pub(super) async fn session(hello: RequestBuilder) -> String {
    hello.send().await.unwrap().headers()["mcp-session-id"].to_str().unwrap().to_owned()
}
