//! How a tool fails.

use std::{error::Error, fmt, iter};

use crate::bindings::{HAS_HOST, wit};

/// A result whose error is a [`ToolError`] unless it says otherwise.
pub type Result<T, E = ToolError> = std::result::Result<T, E>;

/// Why a tool could not do its job, written for the model.
///
/// `?` makes one from a string or from any ordinary error, with its causes.
///
/// ```
/// # use toolcell_sdk::ToolError;
/// let error = ToolError::new("The forecast service is busy.").suggestion("Try again in a minute.").retryable();
/// assert!(error.retryable);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ToolError {
    /// What went wrong.
    pub message: String,
    /// What the model should do next.
    pub suggestion: Option<String>,
    /// The same call may succeed later.
    pub retryable: bool,
    kind: Option<String>,
}

impl ToolError {
    /// An error that says what went wrong.
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), suggestion: None, retryable: false, kind: None }
    }

    /// Says what the model should do next.
    #[must_use]
    pub fn suggestion(self, suggestion: impl Into<String>) -> Self {
        Self { suggestion: Some(suggestion.into()), ..self }
    }

    /// Says that the same call may succeed later, and is safe to repeat. The host takes this back if the call has
    /// changed anything, unless the tool is marked `idempotent` or `read_only`.
    #[must_use]
    pub fn retryable(self) -> Self {
        Self { retryable: true, ..self }
    }

    /// For an error that came from the host, its kind, such as `denied` or `unavailable`.
    pub fn kind(&self) -> Option<&str> {
        self.kind.as_deref()
    }

    pub(crate) fn with_kind(self, kind: &str) -> Self {
        Self { kind: Some(kind.to_owned()), ..self }
    }

    pub(crate) fn into_wit(self) -> wit::Error {
        wit::Error { message: self.message, suggestion: self.suggestion, retryable: self.retryable, meta: None }
    }
}

impl fmt::Display for ToolError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

// This is why `ToolError` is not an `Error` itself: it would then convert from itself in two ways.
impl<E: Into<Box<dyn Error>>> From<E> for ToolError {
    fn from(error: E) -> Self {
        let error = error.into();
        let mut message = error.to_string();
        for cause in iter::successors(error.source(), |&cause| cause.source()).map(ToString::to_string) {
            // Many errors already quote their cause.
            if !message.contains(&cause) {
                message = format!("{message}: {cause}");
            }
        }
        Self::new(message)
    }
}

/// Fails natively, where `what` has no host to turn to.
pub(crate) fn require_host(what: &str) -> Result<()> {
    if HAS_HOST {
        return Ok(());
    }
    Err(ToolError::new(format!("`{what}` works only inside toolcell, not in a native build."))
        .suggestion("Cover this path with `toolcell test`.")
        .with_kind("unavailable"))
}

/// Calls an import of the contract.
pub(crate) fn ask_host<T>(what: &str, import: impl FnOnce() -> Result<T, wit::Failure>) -> Result<T> {
    require_host(what)?;
    import().map_err(from_failure)
}

pub(crate) fn from_failure(wit::Failure { kind, error }: wit::Failure) -> ToolError {
    ToolError { message: error.message, suggestion: error.suggestion, retryable: error.retryable, kind: Some(kind) }
}
