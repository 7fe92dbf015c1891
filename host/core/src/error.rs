//! Why a call failed.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// What kind of failure ended a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// The caller has no tool of that name.
    UnknownTool,
    /// The arguments are not JSON, are too large, or fail the tool's schema.
    InvalidArguments,
    /// The tool ran and reported an error.
    ToolError,
    /// The tool crashed: it panicked, exited, overflowed its stack or broke a rule of the sandbox.
    Trap,
    /// The tool used up its fuel.
    OutOfFuel,
    /// The tool asked for more memory than it may have.
    OutOfMemory,
    /// The deadline passed.
    Timeout,
    /// The result is over the output limit.
    OutputTooLarge,
    /// The result is malformed or fails the tool's output schema.
    InvalidOutput,
    /// Policy, an approver or a hook refused the call, or something that the tool needed.
    Denied,
    /// A rate or quota is spent.
    RateLimited,
    /// The host's queue is full.
    Overloaded,
    /// The call was stopped before it ended.
    Cancelled,
    /// A store or the audit log is down.
    Unavailable,
    /// A fault in the host.
    Internal,
}

impl ErrorKind {
    /// The name used in JSON, such as `out_of_fuel`.
    pub fn as_str(self) -> &'static str {
        self.into()
    }
}

/// A failed call, in words that a model can act on.
///
/// Any [`std::error::Error`] converts into one, so `?` works in a native tool.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolError {
    /// What kind of failure it was.
    pub kind: ErrorKind,
    /// What went wrong.
    pub message: String,
    /// What to do next.
    #[serde(default)]
    pub suggestion: Option<String>,
    /// The same call may succeed later, and repeating it is safe: nothing can have changed, or the tool is idempotent.
    pub retryable: bool,
    /// How long to wait before trying again, in milliseconds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retry_after_ms: Option<u64>,
}

impl ToolError {
    /// A tool's own error, of kind [`ErrorKind::ToolError`].
    pub fn new(message: impl Into<String>) -> Self {
        Self::of_kind(ErrorKind::ToolError, message)
    }

    /// An error of any kind.
    pub fn of_kind(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), suggestion: None, retryable: false, retry_after_ms: None }
    }

    /// Tells the model what to do next.
    #[must_use]
    pub fn suggestion(mut self, suggestion: impl Into<String>) -> Self {
        self.suggestion = Some(suggestion.into());
        self
    }

    /// Says that the same call may succeed later, and is safe to repeat.
    #[must_use]
    pub fn retryable(mut self) -> Self {
        self.retryable = true;
        self
    }

    /// Says that the same call may succeed after `wait`.
    #[must_use]
    pub fn retry_after(mut self, wait: Duration) -> Self {
        self.retry_after_ms = Some(u64::try_from(wait.as_micros().div_ceil(1000)).unwrap_or(u64::MAX));
        self.retryable()
    }
}

impl fmt::Display for ToolError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        self.suggestion.iter().try_for_each(|suggestion| write!(f, "\n{suggestion}"))
    }
}

impl<E: std::error::Error> From<E> for ToolError {
    fn from(error: E) -> Self {
        Self::new(error.to_string())
    }
}
