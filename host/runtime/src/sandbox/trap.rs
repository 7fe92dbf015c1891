//! Says why a run failed, in words that a model can act on.

use toolcell_core::text::{list, shorten};
use toolcell_core::{ErrorKind, ToolError};
use wasmtime::component::ResourceTableError;
use wasmtime::{PoolConcurrencyLimitError, Trap, WasmBacktrace};
use wasmtime_wasi::I32Exit;

use crate::call::CallState;
use crate::capability::{Capabilities, MAX_HOST_RESOURCES, Shortage};
use crate::failure::{internal, out_of_fuel, out_of_memory, out_of_shared_memory, overloaded, too_large};

/// A result cuts a long message, and must still have room to say what was refused.
const MAX_CHARS_BEFORE_DENIAL: usize = 1_200;

/// A guest that fails after the host refused it something has most likely failed for that reason.
pub(super) fn classify_failure(error: ToolError, guest: &Capabilities) -> ToolError {
    if !matches!(error.kind, ErrorKind::ToolError | ErrorKind::Trap) {
        return error;
    }
    let log = guest.call.log();
    let denials: Vec<_> = log.refusals.iter().filter(|seen| !seen.is_read).map(|seen| &*seen.what).collect();
    match guest.memory.shortage() {
        Some(Shortage::Own(limit)) => out_of_memory(limit),
        Some(Shortage::Shared) => out_of_shared_memory(),
        None if !denials.is_empty() => denied(&error, &denials),
        None => log.outage.clone().unwrap_or_else(|| followed_by(error, log.refused_read.clone())),
    }
}

fn denied(own: &ToolError, denials: &[&str]) -> ToolError {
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

pub(super) fn describe(error: &wasmtime::Error, call: &CallState) -> ToolError {
    let cause = error.root_cause().to_string();
    let how = match (error.downcast_ref::<Trap>(), error.downcast_ref::<I32Exit>()) {
        (Some(Trap::OutOfFuel), _) => return out_of_fuel(call.budget().fuel),
        _ if error.is::<PoolConcurrencyLimitError>() => return overloaded("too many instances"),
        _ if is_os_error(error) => return internal(error),
        // This error's type is private to wasmtime.
        _ if cause.contains("fuel allocated for hostcalls") => return too_large(call.budget().output),
        (Some(Trap::StackOverflow), _) => "overflowed its stack.".to_owned(),
        (_, Some(I32Exit(status))) => format!("exited with status {status} and gave no result."),
        _ if matches!(error.downcast_ref(), Some(ResourceTableError::Full)) => {
            format!("was stopped at its limit of {MAX_HOST_RESOURCES} streams, files and other resources open at once.")
        }
        _ => match crash_message(&call.log().stderr.text()) {
            Some(message) => format!("crashed: {message}"),
            None => format!("crashed: {}", shorten(cause.trim_start_matches("wasm trap: "), 300)),
        },
    };
    let frames = error.downcast_ref::<WasmBacktrace>().into_iter().flat_map(WasmBacktrace::frames);
    let names: Vec<_> = frames.filter_map(|frame| Some(shorten(frame.func_name()?, 80))).collect();
    let within = if names.is_empty() { String::new() } else { format!(" (in {})", names.join(" < ")) };
    call.log().crash = Some(format!("{}{within}", shorten(&cause, 300)));
    ToolError::of_kind(ErrorKind::Trap, format!("The tool {how}"))
        .suggestion("The same arguments will fail again. Try others, or another tool.")
}

/// Whether the system refused the host something, such as memory for an instance. The guest is not to blame for that.
fn is_os_error(error: &wasmtime::Error) -> bool {
    #[cfg(unix)]
    if error.is::<rustix::io::Errno>() {
        return true;
    }
    error.downcast_ref::<std::io::Error>().is_some_and(|error| error.raw_os_error().is_some())
}

/// What a crashing guest said on stderr: a Python exception, a Rust panic's message or a JavaScript error.
fn crash_message(stderr: &str) -> Option<String> {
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
