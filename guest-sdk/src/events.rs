//! Tells whoever is waiting how a call is going. It needs no grant.
//!
//! Events are not part of the result, so the model does not see them. Each function waits while the reader is behind,
//! and does nothing when there is no reader.
//!
//! ```
//! use toolcell_sdk::events::{self, Level};
//!
//! events::log(Level::Info, "Starting.");
//! events::progress(1.0, Some(3.0), Some("Read the first page."));
//! events::chunk("The first page says");
//! ```

pub use crate::bindings::toolcell::tool::events::Level;
use crate::bindings::{HAS_HOST, toolcell::tool::events};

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
pub fn log(level: Level, message: &str) {
    if HAS_HOST {
        events::log(level, message);
    }
}
