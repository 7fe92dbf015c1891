//! Reading a request's body, within limits of size, time and memory.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::Response;
use futures::StreamExt;
use http::StatusCode;
use http_body::Body as _;
use http_body_util::BodyExt;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;
use toolcell_core::text;

use super::refusal::Refusal;
use crate::shared::Shared;

/// All the bodies in memory may add up to this many of the largest, or else to [`MIN_ROOM`].
const LARGEST_AT_ONCE: usize = 16;
const MIN_ROOM: usize = 256 << 20;

pub(super) struct BodyLimiter {
    shared: Arc<Shared>,
    /// One permit for each byte.
    room: Arc<Semaphore>,
}

impl BodyLimiter {
    pub(super) fn new(shared: Arc<Shared>) -> Arc<Self> {
        let room = shared.settings.max_request_size.saturating_mul(LARGEST_AT_ONCE);
        Arc::new(Self { shared, room: Arc::new(Semaphore::new(room.clamp(MIN_ROOM, Semaphore::MAX_PERMITS))) })
    }

    async fn read(&self, body: Body) -> Result<(Vec<u8>, OwnedSemaphorePermit), Refusal> {
        self.check_size(body.size_hint().lower())?;
        let (mut bytes, mut room) = (Vec::new(), self.reserve(0)?);
        let mut chunks = body.into_data_stream();
        while let Some(chunk) = chunks.next().await {
            let chunk = chunk.map_err(Refusal::bad_request)?;
            self.check_size((bytes.len() + chunk.len()) as u64)?;
            room.merge(self.reserve(chunk.len())?);
            bytes.extend_from_slice(&chunk);
        }
        Ok((bytes, room))
    }

    fn check_size(&self, size: u64) -> Result<(), Refusal> {
        let limit = self.shared.settings.max_request_size as u64;
        if size > limit {
            let message = format!("The body is over the limit of {}.", text::size(limit));
            return Err(Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, message));
        }
        Ok(())
    }

    fn reserve(&self, bytes: usize) -> Result<OwnedSemaphorePermit, Refusal> {
        let permit = u32::try_from(bytes).ok().and_then(|bytes| self.room.clone().try_acquire_many_owned(bytes).ok());
        permit.ok_or_else(|| Refusal::unavailable("The server holds too many large requests."))
    }
}

/// Hands the route a body that is already in memory.
pub(super) async fn read_whole(
    State(limiter): State<Arc<BodyLimiter>>,
    request: Request,
    next: Next,
) -> Result<Response, Refusal> {
    let _work = limiter.shared.shutdown.work.token();
    let (head, body) = request.into_parts();
    let too_slow = |_| Refusal::new(StatusCode::REQUEST_TIMEOUT, "The body took too long to arrive.");
    let (bytes, room) =
        timeout(limiter.shared.settings.client_timeout, limiter.read(body)).await.map_err(too_slow)??;
    let response = next.run(Request::from_parts(head, bytes.into())).await;
    Ok(response.map(|body| holding(room, body)))
}

/// A call that is answered with a stream still has its arguments after the head has gone out, so its room goes with
/// the body.
fn holding(room: OwnedSemaphorePermit, body: Body) -> Body {
    Body::new(body.map_err(move |error| {
        let _held = &room;
        error
    }))
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use axum::Router;
    use axum::middleware::from_fn_with_state;
    use axum::routing::post;
    use bytes::Bytes;
    use futures::stream;
    use http::header::RETRY_AFTER;
    use tower::ServiceExt;

    use super::*;
    use crate::Server;
    use crate::http::no_tools::NoTools;

    #[tokio::test]
    async fn a_body_takes_up_room_until_its_response_ends() {
        let shared = Server::builder(NoTools { has_tokens: false }).build().unwrap().shared;
        let limiter = Arc::new(BodyLimiter { shared, room: Arc::new(Semaphore::new(10)) });
        let endless = async || Body::from_stream(stream::pending::<Result<Bytes, Infallible>>());
        let app: Router = Router::new().route("/", post(endless)).layer(from_fn_with_state(limiter, read_whole));
        let send = |size: usize| app.clone().oneshot(Request::post("/").body(Body::from(vec![0_u8; size])).unwrap());

        let streaming = send(6).await.unwrap();
        let refused = send(5).await.unwrap();
        assert_eq!((streaming.status(), refused.status()), (StatusCode::OK, StatusCode::SERVICE_UNAVAILABLE));
        assert!(refused.headers().contains_key(RETRY_AFTER));
        assert_eq!(send(4).await.unwrap().status(), StatusCode::OK);
        drop(streaming);
        assert_eq!(send(10).await.unwrap().status(), StatusCode::OK);
    }
}
