//! A provider on loopback that gives prepared replies in order.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::sync::{Arc, Mutex};

use axum::body::Body;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router};
use futures::{StreamExt, stream};
use serde_json::{Value, json};
use tokio::process::Child;
use toolcell_tests::Site;

use super::process::{Ended, finish, start};

pub(super) struct Provider {
    pub(super) url: String,
    format: &'static str,
    requests: Arc<Mutex<Vec<(HeaderMap, Value)>>>,
}

impl Provider {
    /// One that speaks Chat Completions.
    pub(super) async fn new(replies: impl IntoIterator<Item = Response>) -> Self {
        Self::speaking("openai", replies).await
    }

    pub(super) async fn speaking(format: &'static str, replies: impl IntoIterator<Item = Response>) -> Self {
        let replies = Arc::new(Mutex::new(VecDeque::from_iter(replies)));
        let requests = Arc::<Mutex<Vec<_>>>::default();
        let seen = Arc::clone(&requests);
        let router = Router::new().fallback(move |headers: HeaderMap, Json(body): Json<Value>| async move {
            seen.lock().unwrap().push((headers, body));
            replies.lock().unwrap().pop_front().unwrap_or_else(|| fails(400, "one request too many"))
        });
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, router).into_future());
        Self { url, format, requests }
    }

    /// Starts `toolcell run` against this provider.
    pub(super) fn start(&self, site: &Site, args: &[&str]) -> Child {
        start(site, &[&["run", "--provider", self.format, "--model", "m", "--base-url", &self.url], args].concat())
    }

    pub(super) async fn run(&self, site: &Site, args: &[&str]) -> Ended {
        finish(self.start(site, args), "").await
    }

    pub(super) fn requests(&self) -> Vec<Value> {
        self.requests.lock().unwrap().iter().map(|(_, body)| body.clone()).collect()
    }

    pub(super) fn first_headers(&self) -> HeaderMap {
        self.requests.lock().unwrap()[0].0.clone()
    }

    /// The content of each message from `role` in the last request.
    pub(super) fn heard(&self, role: &str) -> Vec<String> {
        let request = self.requests().pop().unwrap();
        let messages = request["messages"].as_array().unwrap().iter().filter(|message| message["role"] == role);
        messages.map(|message| message["content"].as_str().unwrap_or_default().to_owned()).collect()
    }
}

/// The `calls`, `answer` or `recorded` stream of a format.
pub(super) fn fixture(format: &str, kind: &str) -> Response {
    let path = format!("{}/../host/model/tests/streams/{format}.{kind}.sse", env!("CARGO_MANIFEST_DIR"));
    streamed(std::fs::read(path).unwrap())
}

pub(super) fn says(text: &str) -> Response {
    streamed(chunk(json!({"content": text}), "stop"))
}

pub(super) fn cut_off(text: &str) -> Response {
    streamed(chunk(json!({"content": text}), "length"))
}

pub(super) fn filtered() -> Response {
    streamed(chunk(json!({}), "content_filter"))
}

/// A turn that begins with `text` and never ends.
pub(super) fn stalls(text: &str) -> Response {
    let start = Ok::<_, Infallible>(chunk(json!({"content": text}), ""));
    streamed(Body::from_stream(stream::iter([start]).chain(stream::pending())))
}

pub(super) fn calls(calls: &[(&str, Value)]) -> Response {
    streamed(chunk(message(calls), "tool_calls"))
}

pub(super) fn fails(status: u16, message: &str) -> Response {
    let body = Json(json!({"error": {"message": message}}));
    (StatusCode::from_u16(status).unwrap(), [("retry-after-ms", "1")], body).into_response()
}

/// A Chat Completions message with these calls. Arguments that are a string are sent as they stand.
pub(super) fn message(calls: &[(&str, Value)]) -> Value {
    let calls = calls.iter().enumerate().map(|(index, (name, arguments))| {
        let arguments = arguments.as_str().map_or_else(|| arguments.to_string(), str::to_owned);
        json!({"id": format!("call_{index}"), "type": "function", "function": {"name": name, "arguments": arguments}})
    });
    json!({"role": "assistant", "tool_calls": Value::from_iter(calls)})
}

fn chunk(delta: Value, finish_reason: &str) -> String {
    let usage = json!({"prompt_tokens": 90, "completion_tokens": 10});
    format!("data: {}\n\n", json!({"choices": [{"delta": delta, "finish_reason": finish_reason}], "usage": usage}))
}

fn streamed(body: impl Into<Body>) -> Response {
    ([("content-type", "text/event-stream")], body.into()).into_response()
}
