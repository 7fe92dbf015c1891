//! Why a model gave no turn.

use std::time::Duration;

use serde_json::Value;

use crate::FormatError;
use crate::json::{items, text};

/// What kind of failure kept a model from answering.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ModelErrorKind {
    /// A setting cannot work, such as a missing key or too many tools.
    Setup,
    /// The server could not be reached, or the connection broke.
    Connection,
    /// The server was silent for too long.
    Timeout,
    /// The server answered with an error.
    Provider,
    /// The answer cannot be used.
    BadReply,
}

/// A failure to get a turn from a model. No tool has run for that turn.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct ModelError {
    /// What kind of failure it was.
    pub kind: ModelErrorKind,
    /// What went wrong.
    pub message: String,
    /// The HTTP status, or the code of an error that came in mid-stream.
    pub status: Option<u16>,
    /// The same request may succeed later.
    pub retryable: bool,
    /// How long the provider asks to wait first.
    pub retry_after: Option<Duration>,
}

/// The types and codes of errors that pass.
const PASSING: &[&str] =
    &["api_error", "overloaded_error", "rate_limit_error", "rate_limit_exceeded", "server_error", "timeout_error"];

impl ModelError {
    /// An error that is retryable if it is a broken connection or a timeout.
    pub fn new(kind: ModelErrorKind, message: impl Into<String>) -> Self {
        let retryable = matches!(kind, ModelErrorKind::Connection | ModelErrorKind::Timeout);
        Self { kind, message: message.into(), status: None, retryable, retry_after: None }
    }

    /// Reads any provider's error body. `status` is that of the response, unless the error came in mid-stream.
    pub(crate) fn from_provider(status: Option<u16>, body: &Value) -> Self {
        let body = body.get(0).unwrap_or(body);
        let error = body.get("error").unwrap_or(body);
        let code = error["code"].as_u64().or_else(|| text(&error["code"]).parse().ok());
        let status = status.or_else(|| code?.try_into().ok().filter(|code| (400..600).contains(code)));
        let labels = [&error["type"], &error["code"], &error["details"]["error_code"]].map(text);
        let details = items(&error["details"]);

        let passing = match status {
            Some(status) => matches!(status, 408 | 409 | 429 | 500..),
            None => labels.iter().any(|label| PASSING.contains(label)),
        };
        let mut quotas = details.iter().flat_map(|detail| items(&detail["violations"]));
        let spent = labels.iter().any(|label| matches!(*label, "insufficient_quota" | "enforced_spend_limit_reached"))
            || quotas.any(|quota| text(&quota["quotaId"]).contains("PerDay"));
        let delay = details.iter().find_map(|detail| text(&detail["retryDelay"]).strip_suffix('s')?.parse().ok());

        let said = error["message"].as_str().or(error.as_str()).map_or_else(|| error.to_string(), str::to_owned);
        Self {
            kind: ModelErrorKind::Provider,
            message: match status {
                Some(status) => format!("the model's server answered {status}: {said}"),
                None => format!("the model's server failed: {said}"),
            },
            status,
            retryable: passing && !spent,
            retry_after: delay.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()),
        }
    }
}

impl From<FormatError> for ModelError {
    fn from(error: FormatError) -> Self {
        let kind = match error {
            FormatError::Unreadable { .. } | FormatError::TooManyCalls { .. } => ModelErrorKind::BadReply,
            _ => ModelErrorKind::Setup,
        };
        Self::new(kind, error.to_string())
    }
}
