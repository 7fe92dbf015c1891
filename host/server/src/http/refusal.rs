//! A request that was turned away before any call.

use axum::Json;
use axum::response::{IntoResponse, Response};
use http::header::{RETRY_AFTER, WWW_AUTHENTICATE};
use http::{HeaderValue, StatusCode};
use serde_json::json;
use toolcell_core::text::shorten;

#[derive(Debug)]
pub(crate) struct Refusal {
    status: StatusCode,
    message: String,
    challenge: Option<HeaderValue>,
}

impl Refusal {
    pub(crate) const OUT_OF_MEMORY: &str = "The server holds too many large requests.";

    pub(crate) fn new(status: StatusCode, message: impl AsRef<str>) -> Self {
        Self { status, message: shorten(message.as_ref(), 500).into_owned(), challenge: None }
    }

    /// `challenge` is the value of `WWW-Authenticate`.
    pub(crate) fn unauthorized(message: &str, challenge: String) -> Self {
        Self { challenge: challenge.try_into().ok(), ..Self::new(StatusCode::UNAUTHORIZED, message) }
    }

    pub(crate) fn bad_request(error: impl ToString) -> Self {
        Self::new(StatusCode::BAD_REQUEST, error.to_string())
    }

    pub(crate) fn out_of_memory() -> Self {
        Self::unavailable(Self::OUT_OF_MEMORY)
    }

    pub(crate) fn unavailable(message: &str) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, message)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let mut response = (self.status, Json(json!({"error": {"message": self.message}}))).into_response();
        response.headers_mut().extend(match self.status {
            StatusCode::UNAUTHORIZED => self.challenge.map(|challenge| (WWW_AUTHENTICATE, challenge)),
            StatusCode::SERVICE_UNAVAILABLE => Some((RETRY_AFTER, HeaderValue::from(1))),
            _ => None,
        });
        response
    }
}
