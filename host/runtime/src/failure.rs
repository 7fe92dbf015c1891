//! The errors that the host itself gives a call, in words that a model can act on.

use std::fmt;
use std::time::Duration;

use toolcell_core::text::size;
use toolcell_core::{ErrorKind, ToolError};

const ASK_FOR_LESS: &str = "Ask for less in one call, or split the work into several.";

pub(crate) fn out_of_memory(limit: u64) -> ToolError {
    let message = format!("The tool ran out of memory: its limit is {}.", size(limit));
    ToolError::of_kind(ErrorKind::OutOfMemory, message).suggestion(ASK_FOR_LESS)
}

pub(crate) fn timed_out(limit: Duration) -> ToolError {
    let message = format!("The call was stopped at its time limit of {}.", humantime::format_duration(limit));
    ToolError::of_kind(ErrorKind::Timeout, message).suggestion(ASK_FOR_LESS).retryable()
}

pub(crate) fn still_loading(waited: Duration) -> ToolError {
    let waited = humantime::format_duration(waited);
    let message = format!("Nothing ran: after {waited}, tools that this call may need were still loading.");
    ToolError::of_kind(ErrorKind::Timeout, message).suggestion("Try again shortly.").retryable()
}

pub(crate) fn shutting_down() -> ToolError {
    ToolError::of_kind(ErrorKind::Cancelled, "The server is shutting down.").retryable()
}

pub(crate) fn out_of_fuel(limit: u64) -> ToolError {
    let message = format!("The tool computed for too long, and was stopped at its limit of {limit} fuel.");
    ToolError::of_kind(ErrorKind::OutOfFuel, message).suggestion(ASK_FOR_LESS)
}

pub(crate) fn too_large(limit: u64) -> ToolError {
    ToolError::of_kind(ErrorKind::OutputTooLarge, format!("The result is over the output limit of {}.", size(limit)))
        .suggestion(ASK_FOR_LESS)
}

/// A fault of the host's. The details are for the operator alone.
pub(crate) fn internal(details: impl fmt::Display) -> ToolError {
    tracing::error!("a call failed inside the host: {details:#}");
    ToolError::of_kind(ErrorKind::Internal, "The host failed while it ran this call.")
        .suggestion("Tell the user. The operator's log has the cause.")
}

pub(crate) fn out_of_shared_memory() -> ToolError {
    overloaded("calls that hold all of its memory")
}

pub(crate) fn overloaded(with: &str) -> ToolError {
    ToolError::of_kind(ErrorKind::Overloaded, format!("The host is busy with {with}."))
        .suggestion("Try the same call again in a moment.")
        .retry_after(Duration::from_secs(1))
}
