//! Server-sent events.

use axum::response::sse::{Event, KeepAlive};
use axum::response::{IntoResponse, Response, Sse};
use futures::Stream;

/// The keep-alive comments and the header stop a proxy from dropping or buffering the stream.
pub(super) fn event_stream(events: impl Stream<Item = Result<Event, axum::Error>> + Send + 'static) -> Response {
    ([("x-accel-buffering", "no")], Sse::new(events).keep_alive(KeepAlive::new())).into_response()
}
