//! Why a model gave no turn.

use std::error::Error;
use std::sync::Arc;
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
#[derive(Clone, Debug, thiserror::Error)]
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
    #[source]
    cause: Option<Arc<dyn Error + Send + Sync>>,
}

/// The types and codes of errors that may not recur.
const TRANSIENT: &[&str] = &[
    "api_error",
    "overloaded_error",
    "rate_limit_error",
    "rate_limit_exceeded",
    "server_error",
    "server_is_overloaded",
    "service_unavailable_error",
    "slow_down",
    "timeout_error",
];

impl ModelError {
    /// An error that is retryable if it is a broken connection or a timeout.
    pub fn new(kind: ModelErrorKind, message: impl Into<String>) -> Self {
        let retryable = matches!(kind, ModelErrorKind::Connection | ModelErrorKind::Timeout);
        Self { kind, message: message.into(), status: None, retryable, retry_after: None, cause: None }
    }

    pub(crate) fn setup(message: impl Into<String>) -> Self {
        Self::new(ModelErrorKind::Setup, message)
    }

    pub(crate) fn bad_reply(message: impl Into<String>) -> Self {
        Self::new(ModelErrorKind::BadReply, message)
    }

    pub(crate) fn caused_by(self, cause: impl Error + Send + Sync + 'static) -> Self {
        Self { cause: Some(Arc::new(cause)), ..self }
    }

    /// Whether the provider may have refused what the conversation holds, and so would refuse it again.
    pub(crate) fn may_be_about_content(&self) -> bool {
        // Anthropic and Gemini answer 400 to these faults of the account too.
        let is_about_account = ["credit balance", "API key"].iter().any(|words| self.message.contains(words));
        let is_bad_request = matches!(self.status, None | Some(400 | 413 | 422));
        self.kind == ModelErrorKind::Provider && is_bad_request && !self.retryable && !is_about_account
    }

    /// Reads any provider's error body. `status` is that of the response, unless the error came in mid-stream.
    pub(crate) fn from_provider(status: Option<u16>, body: &Value) -> Self {
        let body = body.get(0).unwrap_or(body);
        let error = body.get("error").unwrap_or(body);
        let code = error["code"].as_u64().or_else(|| text(&error["code"]).parse().ok());
        let status = status.or_else(|| code?.try_into().ok().filter(|code| (400..600).contains(code)));
        let labels = [&error["type"], &error["code"], &error["details"]["error_code"]].map(text);
        let details = items(&error["details"]);

        let is_transient = match status {
            Some(status) => matches!(status, 408 | 409 | 429 | 500..),
            None => labels.iter().any(|label| TRANSIENT.contains(label)),
        };
        let mut quotas = details.iter().flat_map(|detail| items(&detail["violations"]));
        let spent = labels.iter().any(|label| matches!(*label, "insufficient_quota" | "enforced_spend_limit_reached"))
            || quotas.any(|quota| text(&quota["quotaId"]).contains("PerDay"));

        let as_text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let mut said = as_text(error.get("message").filter(|message| message.is_string()).unwrap_or(error));
        // OpenRouter's own message is only "Provider returned error".
        if let Some(upstream) = error["metadata"].get("raw").filter(|raw| !raw.is_null()) {
            said = format!("{said}: {}", as_text(upstream));
        }
        let delay = details.iter().find_map(|detail| humantime::parse_duration(text(&detail["retryDelay"])).ok());
        let retry_after = delay.or_else(|| wait_in_words(&said));
        Self {
            kind: ModelErrorKind::Provider,
            message: match status {
                Some(status) => format!("the model's server answered {status}: {said}"),
                None => format!("the model's server failed: {said}"),
            },
            status,
            retryable: is_transient && !spent,
            retry_after,
            cause: None,
        }
    }
}

/// The wait in a sentence such as "Please try again in 11.054s."
fn wait_in_words(message: &str) -> Option<Duration> {
    let message = message.to_ascii_lowercase();
    let (_, rest) = ["try again in ", "retry in ", "retry after "].iter().find_map(|cue| message.split_once(cue))?;
    // One word or two, as in "20 seconds".
    let read =
        |words| humantime::parse_duration(String::from_iter(rest.split(' ').take(words)).trim_end_matches(['.', ',']));
    read(1).or_else(|_| read(2)).ok()
}

impl PartialEq for ModelError {
    fn eq(&self, other: &Self) -> bool {
        let facts = |error: &Self| (error.kind, error.status, error.retryable, error.retry_after);
        self.message == other.message && facts(self) == facts(other)
    }
}

impl Eq for ModelError {}

impl From<FormatError> for ModelError {
    fn from(error: FormatError) -> Self {
        let kind = match error {
            FormatError::Unreadable { .. } | FormatError::TooManyCalls { .. } => ModelErrorKind::BadReply,
            _ => ModelErrorKind::Setup,
        };
        Self::new(kind, error.to_string())
    }
}
