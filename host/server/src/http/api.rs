//! The JSON API: listing tools and calling one.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::rejection::{PathRejection, QueryRejection};
use axum::extract::{Path, Query, Request, State};
use axum::response::sse::Event;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use futures::{StreamExt, stream};
use http::StatusCode;
use http::header::RETRY_AFTER;
use http::request::Parts;
use http_body_util::BodyExt;
use serde::Deserialize;
use serde_json::json;
use tokio::sync::mpsc;
use tokio::time::timeout;
use toolcell_core::{Arguments, ErrorKind, ToolCall, ToolEvent, ToolResult, ToolStream, Toolbox};
use toolcell_model::Format;

use super::accept::Accept;
use super::body::text_of;
use super::refusal::Refusal;
use super::respond;
use crate::client::ApiClient;
use crate::identity::Identity;
use crate::large::{LARGE_BYTES, into_json, offload};
use crate::shared::Shared;

/// How long a stream's status line is held back, so that a refused call can still get its 429 or 503.
const ADMISSION_TIME: Duration = Duration::from_secs(1);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ListQuery {
    format: Option<String>,
    #[serde(default)]
    strict: bool,
}

pub(super) async fn list(
    State(shared): State<Arc<Shared>>,
    Extension(identity): Extension<Identity>,
    query: Result<Query<ListQuery>, QueryRejection>,
) -> Result<Response, Refusal> {
    let Query(ListQuery { format, strict }) = query.map_err(Refusal::bad_request)?;
    let format = format.filter(|name| name != "json").map(|name| name.parse::<Format>());
    let format = format.transpose().map_err(Refusal::bad_request)?;
    let specs = shared.tools.list(&identity).await;
    let definitions = match (format, strict) {
        (None, false) => {
            return Ok(
                Json(Vec::from_iter(specs.into_iter().map(toolcell_model::without_large_bounds))).into_response()
            );
        }
        (None, true) => return Err(Refusal::bad_request("`strict` needs a provider's format.")),
        (Some(format), false) => format.definitions(&specs),
        (Some(format), true) => format.strict_definitions(&specs),
    };
    Ok(Json(definitions.map_err(Refusal::bad_request)?).into_response())
}

/// It takes the request whole, since axum's extractors would copy its headers.
pub(super) async fn call(
    State(shared): State<Arc<Shared>>,
    Extension(identity): Extension<Identity>,
    name: Result<Path<String>, PathRejection>,
    request: Request,
) -> Result<Response, Refusal> {
    let Path(name) = name.map_err(Refusal::bad_request)?;
    let (Parts { headers, .. }, body) = request.into_parts();
    let body = body.collect().await.map_err(Refusal::bad_request)?.to_bytes();
    // The host parses the text, so that bad JSON is mended or explained just as it is for a model.
    let arguments = offload(body.len() > LARGE_BYTES, move || {
        text_of(&body).map(|text| match text.trim() {
            "" => Arguments::Json(json!({})),
            text => Arguments::Text(text.to_owned()),
        })
    });
    let call = ToolCall::new(name, arguments.await?);
    let client = ApiClient::new(shared.tools.clone(), identity, &headers, "/v1/tools/{name}/call");
    if Accept::of(&headers).names_events {
        return Ok(Box::pin(streamed(&shared, ToolStream::new(client, call))).await);
    }
    let result = client.execute(call).await;
    Ok(match retry_later(&result) {
        Some(response) => response,
        None => respond::json(into_json(result).await),
    })
}

/// The response for a result that says to come back later. Clients and proxies repeat such a request by themselves, so
/// a call that may have changed something never gets one.
fn retry_later(result: &ToolResult) -> Option<Response> {
    let error = result.error.as_ref().filter(|error| error.retryable)?;
    let status = match error.kind {
        ErrorKind::RateLimited => StatusCode::TOO_MANY_REQUESTS,
        ErrorKind::Overloaded | ErrorKind::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        _ => return None,
    };
    let seconds = error.retry_after_ms.unwrap_or_default().div_ceil(1000).max(1);
    Some((status, [(RETRY_AFTER, seconds)], Json(result)).into_response())
}

/// An event, and the response that replaces the stream if this event is its first.
type Sent = (Event, Option<Response>);

async fn streamed(shared: &Shared, call: ToolStream) -> Response {
    let (sender, mut events) = mpsc::channel(1);
    tokio::spawn(forward_events(call, sender, shared.settings.client_timeout));
    match timeout(ADMISSION_TIME, events.recv()).await.ok().flatten() {
        Some((_, Some(response))) => response,
        first => {
            let events = stream::iter(first).chain(stream::poll_fn(move |cx| events.poll_recv(cx)));
            respond::event_stream(events.map(|(event, _)| event))
        }
    }
}

/// Runs the call apart from the response, so that a client which stops reading cannot keep a call running for ever.
async fn forward_events(mut events: ToolStream, reader: mpsc::Sender<Sent>, client_timeout: Duration) {
    let forward = async {
        while let Some(event) = events.next().await
            && reader.send_timeout(server_sent(event).await, client_timeout).await.is_ok()
        {}
    };
    tokio::select! {
        () = forward => {}
        () = reader.closed() => {}
    }
}

async fn server_sent(event: ToolEvent) -> Sent {
    let (name, response) = match &event {
        ToolEvent::Chunk { .. } => ("chunk", None),
        ToolEvent::Progress { .. } => ("progress", None),
        ToolEvent::Log { .. } => ("log", None),
        ToolEvent::Done { result } => ("done", retry_later(result)),
        _ => ("message", None),
    };
    let data = into_json(event).await;
    (Event::default().event(name).data(data), response)
}
