//! A provider on loopback that gives prepared replies in order.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::sync::{Arc, Mutex};

use axum::body::Body;
use axum::http::{HeaderMap, Uri};
use axum::response::Response;
use axum::{Json, Router};
use futures::{StreamExt, stream};
use serde_json::{Value, json};
use toolcell_model::{Client, ClientBuilder, Context, Event, Format, ModelError, Outcome, ToolLoop};

use crate::support::{Tools, specs};

pub(crate) const KEY: &str = "sk-not-a-real-key";

#[derive(Clone)]
pub(crate) struct Request {
    pub(crate) uri: String,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Value,
}

pub(crate) struct Mock {
    pub(crate) url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Mock {
    pub(crate) async fn start(replies: impl IntoIterator<Item = Response>) -> Self {
        let replies = Arc::new(Mutex::new(VecDeque::from_iter(replies)));
        let requests = Arc::<Mutex<Vec<Request>>>::default();
        let seen = Arc::clone(&requests);
        let router = Router::new().fallback(move |uri: Uri, headers: HeaderMap, Json(body): Json<Value>| async move {
            seen.lock().unwrap().push(Request { uri: uri.to_string(), headers, body });
            replies.lock().unwrap().pop_front().unwrap_or_else(|| status(400, &[], "one request too many"))
        });
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, router).into_future());
        Self { url, requests }
    }

    pub(crate) fn client(&self, format: Format) -> ClientBuilder {
        Client::builder(format, "m").base_url(&self.url).api_key(KEY)
    }

    pub(crate) fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}

/// A conversation with a mock provider.
pub(crate) struct Chat {
    mock: Mock,
    pub(crate) tools: Arc<Tools>,
    pub(crate) tool_loop: ToolLoop,
    pub(crate) context: Context,
    pub(crate) events: Vec<Event>,
}

impl Chat {
    pub(crate) async fn start(format: Format, replies: impl IntoIterator<Item = Response>) -> Self {
        let (mock, tools) = (Mock::start(replies).await, Tools::new());
        let tool_loop = ToolLoop::new(mock.client(format).build().unwrap(), tools.clone());
        Self { mock, tools, tool_loop, context: Context::new("Be brief.", specs()), events: Vec::new() }
    }

    pub(crate) async fn ask(&mut self, prompt: &str) -> Result<Outcome, ModelError> {
        self.context.push_user(prompt);
        self.tool_loop.run(&mut self.context, |event| self.events.push(event)).await
    }

    /// One field of each request.
    pub(crate) fn sent(&self, field: &str) -> Vec<Value> {
        self.mock.requests().iter().map(|request| request.body[field].clone()).collect()
    }

    /// The messages of the last request.
    pub(crate) fn history(&self) -> Vec<Value> {
        history(&self.mock.requests().pop().unwrap().body).to_vec()
    }
}

pub(crate) fn history(body: &Value) -> &[Value] {
    ["messages", "input", "contents"].iter().find_map(|key| body[key].as_array()).unwrap()
}

pub(crate) fn bad_request(message: &str) -> Response {
    status(400, &[], json!({"error": {"message": message}}).to_string())
}

pub(crate) fn streamed(body: impl Into<Body>) -> Response {
    status(200, &[("content-type", "text/event-stream")], body)
}

/// A stream that goes silent after `start`.
pub(crate) fn stalled(start: String) -> Response {
    streamed(Body::from_stream(stream::iter([Ok::<_, Infallible>(start)]).chain(stream::pending())))
}

pub(crate) fn status(code: u16, headers: &[(&str, &str)], body: impl Into<Body>) -> Response {
    let response = headers.iter().fold(Response::builder(), |response, (name, value)| response.header(*name, *value));
    response.status(code).body(body.into()).unwrap()
}
