//! Tells whoever is waiting how a call is going. It needs no grant.
//!
//! Events are not part of the result, so the model does not see them. Each function waits while the reader is behind,
//! and does nothing when there is no reader.
//!
//! ```
//! use toolcell_sdk::events::{self, LogLevel};
//!
//! events::log(LogLevel::Info, "Starting.");
//! events::progress(1.0, Some(3.0), Some("Read the first page."));
//! events::chunk("The first page says");
//! ```

use crate::bindings::{HAS_HOST, toolcell::tool::events};

/// How much a log line matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum LogLevel {
    /// Detail for the tool's author.
    Debug,
    /// Ordinary news.
    Info,
    /// Something looks wrong.
    Warning,
    /// Something failed.
    Error,
}

/// Sends a piece of output early.
pub fn chunk(text: &str) {
    if HAS_HOST {
        events::chunk(text);
    }
}

/// Reports how much is done. `done` should rise with each report.
pub fn progress(done: f64, total: Option<f64>, message: Option<&str>) {
    if HAS_HOST {
        events::progress(done, total, message);
    }
}

/// Writes a line to the reader and to the operator's log.
pub fn log(level: LogLevel, message: &str) {
    let level = match level {
        LogLevel::Debug => events::Level::Debug,
        LogLevel::Info => events::Level::Info,
        LogLevel::Warning => events::Level::Warning,
        LogLevel::Error => events::Level::Error,
    };
    if HAS_HOST {
        events::log(level, message);
    }
}
