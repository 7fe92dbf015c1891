//! MCP's Streamable HTTP transport.

use std::sync::Arc;

use axum::body::{Body, to_bytes};
use axum::extract::State;
use axum::response::sse::Event;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use bytes::Bytes;
use futures::future::join_all;
use futures::{StreamExt, stream};
use http::header::CONTENT_TYPE;
use http::request::Parts;
use http::{Method, StatusCode};
use rmcp::ErrorData;
use rmcp::model::{ServerJsonRpcMessage, ToolListChangedNotification};

use super::accept::Accept;
use super::access::SESSION_ID;
use super::refusal::Refusal;
use super::respond::{self, event_stream};
use super::stateless;
use crate::client::CallHeaders;
use crate::identity::Identity;
use crate::large::into_json;
use crate::mcp::message::{self, Incoming, Message, Unreadable};
use crate::mcp::session::{self, Session, Sessions};
use crate::shared::Shared;

const VERSION_HEADER: &str = "mcp-protocol-version";

pub(super) struct Endpoint {
    shared: Arc<Shared>,
    sessions: Sessions,
}

/// A POST, apart from its body.
struct Post {
    shared: Arc<Shared>,
    caller: Identity,
    session: Option<Arc<Session>>,
    head: Parts,
}

impl Endpoint {
    pub(super) fn new(shared: Arc<Shared>) -> Arc<Self> {
        Arc::new(Self { shared, sessions: Sessions::default() })
    }

    pub(super) async fn handle(
        State(this): State<Arc<Self>>,
        Extension(caller): Extension<Identity>,
        head: Parts,
        body: Bytes,
    ) -> Result<Response, Refusal> {
        let shared = this.shared.clone();
        let [version, id] = [VERSION_HEADER, SESSION_ID.as_str()]
            .map(|name| head.headers.get(name).map(|value| value.to_str().unwrap_or_default()));
        let id = id.filter(|_| version.is_none_or(|name| session::session_version(name).is_some()));
        let not_found = || Refusal::new(StatusCode::NOT_FOUND, "There is no such session.");
        let session = id.map(|id| this.sessions.find(&shared, caller.clone(), id).ok_or_else(not_found)).transpose()?;
        match session {
            session if head.method == Method::POST => {
                let version = session.as_ref().map(|session| session.version.as_str()).or(version);
                let incoming = message::read(body, version.is_none_or(message::has_batches)).await;
                Ok(Post { shared, caller, session, head }.answer(incoming).await)
            }
            Some(session) if head.method == Method::DELETE => {
                session.ended.cancel();
                Ok(StatusCode::OK.into_response())
            }
            Some(session) => {
                let changed = || ServerJsonRpcMessage::notification(ToolListChangedNotification::default().into());
                let changes = shared.tools.changes(caller).then(move |()| into_json(changed()));
                let withdrawals = session.withdrawals().take_until(shared.shutdown.closed.clone().cancelled_owned());
                let events = stream::select(changes, withdrawals).map(|json| Event::default().data(json));
                Ok(event_stream(events.take_until(async move { session.ended.cancelled().await })))
            }
            None => Ok(stateless::handle(shared, caller, head, Body::empty(), true).await),
        }
    }
}

impl Post {
    async fn answer(self, incoming: Incoming) -> Response {
        let messages = match incoming {
            Incoming::Single(message) => return self.answer_one(*message, Accept::of(&self.head.headers)).await,
            Incoming::Batch(messages) => messages,
        };
        let (mut responses, memory) = (Vec::new(), &self.shared.tools.memory);
        let answers = messages.into_iter().map(|message| async {
            let (head, body) = self.answer_one(message, Accept::ONLY_JSON).await.into_parts();
            let is_json = head.headers.get(CONTENT_TYPE).is_some_and(|name| name == "application/json");
            match head.status {
                StatusCode::ACCEPTED => Ok(None),
                _ if is_json => Ok(to_bytes(body, usize::MAX).await.ok().map(|json| memory.counted(json))),
                _ => Err(Box::new(Response::from_parts(head, body))),
            }
        });
        for answer in join_all(answers).await {
            match answer {
                Ok(response) => responses.extend(response),
                // The fault is in the headers, which all the messages share.
                Err(refusal) => return *refusal,
            }
        }
        if responses.is_empty() {
            return StatusCode::ACCEPTED.into_response();
        }
        respond::json(message::join(responses).await)
    }

    async fn answer_one(&self, message: Result<Message, Unreadable>, accept: Accept) -> Response {
        let mut message = match message {
            Ok(message) => message,
            Err(Unreadable(error)) => return (StatusCode::BAD_REQUEST, Json(error)).into_response(),
        };
        let id = message.request_id().cloned();
        let error = |error| Json(ServerJsonRpcMessage::error(error, id.clone()));
        let Some(memory) = self.shared.tools.memory.try_reserve_request(message.envelope.parsed_size) else {
            // In a batch, this must be a response like the others.
            let (head, _) = Refusal::out_of_memory().into_response().into_parts();
            return (head, error(ErrorData::internal_error(Refusal::OUT_OF_MEMORY, None))).into_response();
        };
        (message.data.memory, message.data.is_response_only) = (Some(Arc::new(memory)), !accept.events);
        message.data.headers = CallHeaders::of(&self.head.headers);

        let Some(session) = self.session.clone() else {
            return stateless::post(self.shared.clone(), self.caller.clone(), self.head.clone(), message, accept).await;
        };
        let Some(id) = id.clone() else {
            session.accept(message);
            return StatusCode::ACCEPTED.into_response();
        };
        let Some(replies) = session.request(id, message) else {
            let in_use = ErrorData::invalid_request("A request with this id is still running.", None);
            return (StatusCode::BAD_REQUEST, error(in_use)).into_response();
        };
        let (mut replies, mut first) = (replies.boxed(), None);
        if !accept.names_events {
            match replies.next().await {
                Some(reply) if reply.is_response && accept.json => return respond::json(reply.json),
                Some(reply) => first = Some(reply),
                // The request was cancelled, and gets no response.
                None => return StatusCode::ACCEPTED.into_response(),
            }
        }
        event_stream(stream::iter(first).chain(replies).map(|reply| Event::default().data(reply.json)))
    }
}
