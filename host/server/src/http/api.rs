//! The JSON API: listing tools, calling one, and answering a model's turn.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::rejection::{PathRejection, QueryRejection};
use axum::extract::{Path, Query, State};
use axum::response::sse::Event;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use bytes::Bytes;
use futures::{StreamExt, stream};
use http::header::{ACCEPT, RETRY_AFTER};
use http::{HeaderMap, StatusCode};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::time::timeout;
use toolcell_core::text::without_bom;
use toolcell_core::{Arguments, ErrorKind, ToolCall, ToolEvent, ToolResult, ToolStream, Toolbox};
use toolcell_model::{Answer, Format};

use super::access::Caller;
use super::refusal::Refusal;
use super::sse::event_stream;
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

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct AnswerQuery {
    format: String,
    #[serde(default)]
    with_turn: bool,
}

pub(super) async fn list(
    State(shared): State<Arc<Shared>>,
    Extension(Caller(caller)): Extension<Caller>,
    query: Result<Query<ListQuery>, QueryRejection>,
) -> Result<Response, Refusal> {
    let Query(ListQuery { format, strict }) = query.map_err(Refusal::bad_request)?;
    let format = format.filter(|name| name != "json").map(|name| name.parse::<Format>());
    let format = format.transpose().map_err(Refusal::bad_request)?;
    let specs = shared.tools.list(caller.as_deref()).await;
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

pub(super) async fn call(
    State(shared): State<Arc<Shared>>,
    Extension(Caller(caller)): Extension<Caller>,
    name: Result<Path<String>, PathRejection>,
    headers: HeaderMap,
    body: Bytes,
) -> Result<Response, Refusal> {
    let Path(name) = name.map_err(Refusal::bad_request)?;
    // The host parses the text, so that bad JSON is mended or explained just as it is for a model.
    let arguments = match text_of(&body)?.trim() {
        "" => Arguments::Json(json!({})),
        text => Arguments::Text(text.to_owned()),
    };
    drop(body);
    let mut call = ToolCall::new(name, arguments);
    call.caller = caller;
    let mut accepted = headers.get_all(ACCEPT).iter().filter_map(|value| value.to_str().ok());
    if accepted.any(|types| types.contains("text/event-stream")) {
        return Ok(streamed(&shared, call).await);
    }
    let result = shared.tools.execute(call).await;
    Ok(retry_later(&result).unwrap_or_else(|| Json(result).into_response()))
}

pub(super) async fn answer(
    State(shared): State<Arc<Shared>>,
    Extension(Caller(caller)): Extension<Caller>,
    query: Result<Query<AnswerQuery>, QueryRejection>,
    body: Bytes,
) -> Result<Json<Value>, Refusal> {
    let Query(AnswerQuery { format, with_turn }) = query.map_err(Refusal::bad_request)?;
    let format = format.parse().map_err(Refusal::bad_request)?;
    let text = text_of(&body)?;
    let reply = match (format, serde_json::from_str(text)) {
        (Format::Prompt, Ok(reply)) if is_reply(&reply) => reply,
        (Format::Prompt, _) => text.into(),
        (_, parsed) => parsed.map_err(|error| Refusal::bad_request(format!("The body is not JSON: {error}")))?,
    };
    let mut answer = Answer::new(format).with_turn(with_turn);
    if let Some(caller) = caller {
        answer = answer.caller(caller);
    }
    answer.run(&*shared.tools, &reply).await.map(Json).map_err(Refusal::bad_request)
}

/// A model that is prompted for its calls may itself write JSON, so only these shapes are taken to wrap its text.
fn is_reply(value: &Value) -> bool {
    value.is_string() || value["choices"].is_array() || value["role"].is_string()
}

fn text_of(body: &[u8]) -> Result<&str, Refusal> {
    str::from_utf8(body).map(without_bom).map_err(|_| Refusal::bad_request("The body is not UTF-8."))
}

/// The response for a result that says to come back later.
fn retry_later(result: &ToolResult) -> Option<Response> {
    let error = result.error.as_ref()?;
    let status = match error.kind {
        ErrorKind::RateLimited => StatusCode::TOO_MANY_REQUESTS,
        ErrorKind::Overloaded | ErrorKind::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
        _ => return None,
    };
    let seconds = error.retry_after_ms.unwrap_or_default().div_ceil(1000).max(1);
    Some((status, [(RETRY_AFTER, seconds)], Json(result)).into_response())
}

async fn streamed(shared: &Shared, call: ToolCall) -> Response {
    let (sender, mut events) = mpsc::channel(1);
    tokio::spawn(forward_events(ToolStream::new(shared.tools.clone(), call), sender, shared.settings.client_timeout));
    let first = timeout(ADMISSION_TIME, events.recv()).await.ok().flatten();
    if let Some(ToolEvent::Done { result }) = &first
        && let Some(response) = retry_later(result)
    {
        return response;
    }
    event_stream(stream::iter(first).chain(stream::poll_fn(move |cx| events.poll_recv(cx))).map(server_sent))
}

/// Runs the call apart from the response, so that a client which stops reading cannot keep a call running for ever.
async fn forward_events(mut events: ToolStream, reader: mpsc::Sender<ToolEvent>, client_timeout: Duration) {
    let forward = async {
        while let Some(event) = events.next().await
            && reader.send_timeout(event, client_timeout).await.is_ok()
        {}
    };
    tokio::select! {
        () = forward => {}
        () = reader.closed() => {}
    }
}

fn server_sent(event: ToolEvent) -> Result<Event, axum::Error> {
    let data = serde_json::to_value(event).map_err(axum::Error::new)?;
    Event::default().event(data["type"].as_str().unwrap_or_default()).json_data(&data)
}
