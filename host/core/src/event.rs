//! What a tool says while it works.

use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;

use crate::ToolResult;

/// One step of a streamed call.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum ToolEvent {
    /// A piece of output, sent early.
    Chunk {
        /// The piece.
        text: String,
    },
    /// How much is done.
    Progress {
        /// The amount done.
        done: f64,
        /// The whole amount, if it is known.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        total: Option<f64>,
        /// What is going on.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        message: Option<String>,
    },
    /// A log line.
    Log {
        /// How much it matters.
        level: LogLevel,
        /// The line.
        message: String,
    },
    /// The end. It is always the last event.
    Done {
        /// The call's result.
        result: Box<ToolResult>,
    },
}

/// How much a log line matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum LogLevel {
    /// Detail for the tool's author.
    Debug,
    /// Information.
    Info,
    /// Something looks wrong.
    Warning,
    /// Something failed.
    Error,
}

/// The tool's end of a [`ToolStream`](crate::ToolStream).
#[derive(Clone, Debug)]
pub struct EventSender(pub(crate) mpsc::Sender<ToolEvent>);

impl EventSender {
    /// Sends an event, and waits while the reader is behind. [`ToolEvent::Done`] is ignored: only the call's end
    /// sends that.
    pub async fn send(&self, event: ToolEvent) {
        if !matches!(event, ToolEvent::Done { .. }) {
            // A reader that has left has also dropped the call.
            let _ = self.0.send(event).await;
        }
    }
}
