//! MCP's Streamable HTTP transport.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::State;
use axum::response::sse::Event;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use bytes::Bytes;
use futures::{Stream, StreamExt};
use http::request::Parts;
use http::{HeaderValue, Method, Request, StatusCode};
use rmcp::model::{ClientJsonRpcMessage, InitializeRequestParams, ServerJsonRpcMessage, ToolListChangedNotification};
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use serde::Deserialize;

use super::access::{Caller, SESSION_ID};
use super::refusal::Refusal;
use super::sse::event_stream;
use crate::mcp::session::{self, Session, Sessions};
use crate::mcp::{Handler, message};
use crate::shared::Shared;

const VERSION_HEADER: &str = "mcp-protocol-version";

pub(super) struct Endpoint {
    shared: Arc<Shared>,
    sessions: Sessions,
}

/// Only an `initialize` request has params of this shape.
#[derive(Deserialize)]
struct Initialize {
    params: InitializeRequestParams,
}

impl Endpoint {
    pub(super) fn new(shared: Arc<Shared>) -> Arc<Self> {
        Arc::new(Self { shared, sessions: Sessions::default() })
    }

    pub(super) async fn handle(
        State(this): State<Arc<Self>>,
        Extension(Caller(caller)): Extension<Caller>,
        head: Parts,
        body: Bytes,
    ) -> Result<Response, Refusal> {
        let header = |name: &str| head.headers.get(name).map(|value| value.to_str().unwrap_or_default());
        let has_sessions = header(VERSION_HEADER).is_none_or(|name| session::session_version(name).is_some());
        let Some(id) = header(SESSION_ID.as_str()).filter(|_| has_sessions) else {
            return Ok(this.without_session(caller, head, body).await);
        };
        let session = this.sessions.find(&this.shared, caller.clone(), id);
        let session = session.ok_or_else(|| Refusal::new(StatusCode::NOT_FOUND, "There is no such session."))?;
        match head.method {
            Method::POST => post(session, &body),
            Method::DELETE => {
                session.ended.cancel();
                Ok(StatusCode::OK.into_response())
            }
            _ => {
                let changed = || ServerJsonRpcMessage::notification(ToolListChangedNotification::default().into());
                let changes = this.shared.tools.changes(caller).map(move |()| changed());
                Ok(messages(changes.take_until(async move { session.ended.cancelled().await })))
            }
        }
    }

    async fn without_session(&self, caller: Option<String>, head: Parts, body: Bytes) -> Response {
        let initialize = serde_json::from_slice::<Initialize>(&body).ok();
        let shared = self.shared.clone();
        let handler = move || Ok(Handler::new(shared.clone(), caller.clone()));
        // `Host`, `Origin` and the size have been checked, as for every route.
        let config = StreamableHttpServerConfig::default()
            .with_legacy_session_mode(false)
            .with_json_response(true)
            .disable_allowed_hosts()
            .with_max_request_body_bytes(usize::MAX);
        let service = StreamableHttpService::new(handler, Arc::new(NeverSessionManager::default()), config);
        let mut response = service.handle(Request::from_parts(head, Body::from(body))).await.into_response();
        if let Some(initialize) = initialize.filter(|_| response.status().is_success())
            && let Ok(id) = HeaderValue::try_from(session::new_id(&initialize.params))
        {
            response.headers_mut().insert(SESSION_ID, id);
        }
        response
    }
}

fn post(session: Arc<Session>, body: &[u8]) -> Result<Response, Refusal> {
    match message::parse(body) {
        Ok(ClientJsonRpcMessage::Request(request)) => {
            let in_use = || Refusal::new(StatusCode::BAD_REQUEST, "A request with this id is still running.");
            session.request(request.id, request.request).map(messages).ok_or_else(in_use)
        }
        Ok(message) => {
            session.accept(message);
            Ok(StatusCode::ACCEPTED.into_response())
        }
        Err(error) => Ok((StatusCode::BAD_REQUEST, Json(message::refusal(body, error))).into_response()),
    }
}

fn messages(messages: impl Stream<Item = ServerJsonRpcMessage> + Send + 'static) -> Response {
    event_stream(messages.map(|message| Event::default().json_data(message)))
}
