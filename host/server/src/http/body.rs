//! Reading a request's body within limits of size, time and memory, and counting the memory of its response.

use std::pin::pin;
use std::sync::Arc;

use axum::body::Body;
use axum::extract::Request;
use axum::response::Response;
use futures::StreamExt;
use http::StatusCode;
use http_body::Body as _;
use http_body_util::BodyExt;
use tokio::sync::OwnedSemaphorePermit;
use toolcell_core::text;

use super::refusal::Refusal;
use crate::large::LARGE_BYTES;
use crate::shared::Shared;
use crate::timeout::timeout_if_pending;

/// Hands `route` a body that is already in memory.
pub(super) async fn read_whole<F: Future<Output = Response>>(
    shared: &Arc<Shared>,
    request: Request,
    route: impl FnOnce(Request) -> F,
) -> Result<Response, Refusal> {
    let _work = shared.shutdown.work.token();
    let (head, body) = request.into_parts();
    let too_slow = |_| Refusal::new(StatusCode::REQUEST_TIMEOUT, "The body took too long to arrive.");
    let arrived = timeout_if_pending(shared.settings.client_timeout, pin!(read(shared, body))).await;
    let (bytes, reserved) = arrived.map_err(too_slow)??;
    let response = route(Request::from_parts(head, bytes.into())).await;
    if response.body().size_hint().exact().is_some_and(|len| len <= LARGE_BYTES as u64) {
        return Ok(response);
    }
    let ((head, body), shared) = (response.into_parts(), shared.clone());
    let counted = body.map_frame(move |frame| {
        // A call that is answered with a stream still has its arguments after the head has gone out.
        let _held = &reserved;
        frame.map_data(|text| shared.tools.memory.counted(text))
    });
    Ok(Response::from_parts(head, Body::new(counted)))
}

async fn read(shared: &Shared, body: Body) -> Result<(Vec<u8>, Option<OwnedSemaphorePermit>), Refusal> {
    let reserve = |bytes| shared.tools.memory.try_reserve_request(bytes).ok_or_else(Refusal::out_of_memory);
    let limit = shared.settings.max_request_size as u64;
    check_size(body.size_hint().lower(), limit)?;
    let (mut bytes, mut reserved) = (Vec::new(), None::<OwnedSemaphorePermit>);
    let mut chunks = body.into_data_stream();
    while let Some(chunk) = chunks.next().await {
        let chunk = chunk.map_err(Refusal::bad_request)?;
        check_size((bytes.len() + chunk.len()) as u64, limit)?;
        let more = reserve(chunk.len())?;
        match &mut reserved {
            Some(reserved) => reserved.merge(more),
            None => reserved = Some(more),
        }
        bytes.extend_from_slice(&chunk);
    }
    Ok((bytes, reserved))
}

fn check_size(size: u64, limit: u64) -> Result<(), Refusal> {
    if size > limit {
        let message = format!("The body is over the limit of {}.", text::size(limit));
        return Err(Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, message));
    }
    Ok(())
}

pub(super) fn text_of(body: &[u8]) -> Result<&str, Refusal> {
    str::from_utf8(body).map(text::without_bom).map_err(|_| Refusal::bad_request("The body is not UTF-8."))
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use axum::response::IntoResponse;
    use bytes::Bytes;
    use futures::stream;
    use http::header::RETRY_AFTER;

    use super::*;
    use crate::Server;
    use crate::http::no_tools::NoTools;

    #[tokio::test]
    async fn a_body_is_counted_until_its_response_ends() {
        let shared = Server::builder(NoTools { has_tokens: false }).build().unwrap().shared;
        let _all_but_ten_bytes = shared.tools.memory.try_reserve_request((256 << 20) - 10).unwrap();
        let endless = |_| async { Response::new(Body::from_stream(stream::pending::<Result<Bytes, Infallible>>())) };
        let send = async |size: usize| {
            read_whole(&shared, Request::new(Body::from(vec![0_u8; size])), endless).await.into_response()
        };

        let (streaming, refused) = (send(6).await, send(5).await);
        assert_eq!((streaming.status(), refused.status()), (StatusCode::OK, StatusCode::SERVICE_UNAVAILABLE));
        assert!(refused.headers().contains_key(RETRY_AFTER));
        assert_eq!(send(4).await.status(), StatusCode::OK);
        drop(streaming);
        assert_eq!(send(10).await.status(), StatusCode::OK);
    }
}
