//! Says why a run failed, in words that a model can act on.

use std::fmt;

use toolcell_core::text::{list, shorten, size};
use toolcell_core::{ErrorKind, ToolError};
use wasmtime::component::ResourceTableError;
use wasmtime::{PoolConcurrencyLimitError, Trap, WasmBacktrace};
use wasmtime_wasi::I32Exit;

use super::memory::Shortage;
use super::{Cell, Deadline, MAX_HOST_RESOURCES};
use crate::engine::gate::overloaded;

const ASK_FOR_LESS: &str = "Ask for less in one call, or split the work into several.";
/// A result cuts a long message, and must still have room to say what was refused.
const MAX_CHARS_BEFORE_DENIAL: usize = 1_200;

/// The outcome of a run that ended in `ending`, which is `None` if the deadline came first.
pub(super) fn judge<T>(ending: Option<wasmtime::Result<Result<T, ToolError>>>, cell: &Cell) -> Result<T, ToolError> {
    let error = match ending {
        Some(Ok(Ok(output))) => return Ok(output),
        Some(Ok(Err(error))) => error,
        Some(Err(trap)) => from_trap(&trap, cell),
        None => timed_out(&cell.deadline),
    };
    if !matches!(error.kind, ErrorKind::ToolError | ErrorKind::Trap) {
        return Err(error);
    }
    // A guest that fails after the host told it no has most likely failed for that reason.
    Err(match (cell.memory.shortage(), cell.trail.denials()) {
        (Some(Shortage::Own(limit)), _) => {
            let message = format!("The tool ran out of memory: its limit is {}.", size(limit));
            ToolError::of_kind(ErrorKind::OutOfMemory, message).suggestion(ASK_FOR_LESS)
        }
        (Some(Shortage::Shared), _) => overloaded("calls that hold all of its memory"),
        (None, denials) if !denials.is_empty() => denied(&error, &denials),
        (None, _) => cell.trail.last_outage().unwrap_or_else(|| followed_by(error, cell.trail.refused_read())),
    })
}

fn denied(own: &ToolError, denials: &[String]) -> ToolError {
    const ADVICE: &str =
        "Do not repeat the same call. Keep to what is allowed, or tell the user: only the operator can allow more.";
    let mut error = ToolError::of_kind(ErrorKind::Denied, shorten(&own.message, MAX_CHARS_BEFORE_DENIAL));
    error.suggestion = Some(own.suggestion.as_ref().map_or_else(|| ADVICE.to_owned(), |own| format!("{own} {ADVICE}")));
    followed_by(error, Some(format!("The tool was refused {}.", list(denials, "and"))))
}

fn followed_by(mut error: ToolError, note: Option<String>) -> ToolError {
    if let Some(note) = note {
        error.message = format!("{}\n{note}", error.message).trim_start().to_owned();
    }
    error
}

fn from_trap(error: &wasmtime::Error, cell: &Cell) -> ToolError {
    let cause = error.root_cause().to_string();
    let how = match (error.downcast_ref::<Trap>(), error.downcast_ref::<I32Exit>()) {
        (Some(Trap::OutOfFuel), _) => return out_of_fuel(cell.budget.fuel),
        _ if error.is::<PoolConcurrencyLimitError>() => return overloaded("too many instances"),
        _ if is_the_systems(error) => return internal(error),
        // This error's type is private to wasmtime.
        _ if cause.contains("fuel allocated for hostcalls") => return too_large(cell.budget.output),
        (Some(Trap::StackOverflow), _) => "overflowed its stack.".to_owned(),
        (_, Some(I32Exit(status))) => format!("exited with status {status} and gave no result."),
        _ if matches!(error.downcast_ref(), Some(ResourceTableError::Full)) => {
            format!("was stopped at its limit of {MAX_HOST_RESOURCES} streams, files and other resources open at once.")
        }
        _ => match last_words(&cell.trail.stderr()) {
            Some(words) => format!("crashed: {words}"),
            None => format!("crashed: {}", shorten(cause.trim_start_matches("wasm trap: "), 300)),
        },
    };
    let frames = error.downcast_ref::<WasmBacktrace>().into_iter().flat_map(WasmBacktrace::frames);
    let names: Vec<_> = frames.filter_map(|frame| Some(shorten(frame.func_name()?, 80))).collect();
    let within = if names.is_empty() { String::new() } else { format!(" (in {})", names.join(" < ")) };
    cell.trail.crashed(format!("{}{within}", shorten(&cause, 300)));
    ToolError::of_kind(ErrorKind::Trap, format!("The tool {how}"))
        .suggestion("The same arguments will fail again. Try others, or another tool.")
}

/// Whether the system refused the host something, such as memory for an instance. The guest is not to blame for that.
fn is_the_systems(error: &wasmtime::Error) -> bool {
    #[cfg(unix)]
    if error.is::<rustix::io::Errno>() {
        return true;
    }
    error.downcast_ref::<std::io::Error>().is_some_and(|error| error.raw_os_error().is_some())
}

/// What a crashing guest said on stderr: a Python exception, a Rust panic's message or a JavaScript error.
fn last_words(stderr: &str) -> Option<String> {
    let after = |marker| Some(stderr.rsplit_once(marker)?.1.lines().skip(1));
    if let Some(mut traceback) = after("Traceback (most recent call last)") {
        return traceback.find(|line| !line.starts_with(' ')).map(str::to_owned);
    }
    if let Some(panic) = after(" panicked at ") {
        let lines = panic.take_while(|line| !line.starts_with("note: run with") && *line != "stack backtrace:");
        return Some(lines.collect::<Vec<_>>().join("\n"));
    }
    stderr.lines().rfind(|line| line.contains("Error: ")).map(|line| line.trim().to_owned())
}

pub(crate) fn timed_out(deadline: &Deadline) -> ToolError {
    let message =
        format!("The call was stopped at its time limit of {}.", humantime::format_duration(deadline.limit()));
    ToolError::of_kind(ErrorKind::Timeout, message).suggestion(ASK_FOR_LESS).retryable()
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
