//! What a tool says while it works.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures::Stream;
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;

use crate::{BoxFuture, ToolCall, ToolResult, Toolbox};

/// How many events a tool may be ahead of its reader.
const BACKLOG: usize = 8;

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
    /// Ordinary news.
    Info,
    /// Something looks wrong.
    Warning,
    /// Something failed.
    Error,
}

/// The tool's end of a [`ToolStream`].
#[derive(Clone, Debug)]
pub struct EventSender(mpsc::Sender<ToolEvent>);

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

/// A call as a [`Stream`] of events that ends in [`ToolEvent::Done`].
///
/// Reading slowly slows the tool, and dropping the stream cancels the call.
#[must_use = "the call runs only while the stream is read"]
pub struct ToolStream {
    running: Option<BoxFuture<'static, ToolResult>>,
    result: Option<ToolResult>,
    events: mpsc::Receiver<ToolEvent>,
}

impl ToolStream {
    /// Streams `call` from `toolbox`.
    pub fn new(toolbox: impl Toolbox, mut call: ToolCall) -> Self {
        let (sender, events) = mpsc::channel(BACKLOG);
        call.events = Some(EventSender(sender));
        Self { running: Some(Box::pin(async move { toolbox.execute(call).await })), result: None, events }
    }

    /// The next event, or `None` after [`ToolEvent::Done`].
    pub async fn next(&mut self) -> Option<ToolEvent> {
        futures::StreamExt::next(self).await
    }
}

impl Stream for ToolStream {
    type Item = ToolEvent;

    fn poll_next(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<ToolEvent>> {
        if let Some(running) = &mut self.running
            && let Poll::Ready(result) = running.as_mut().poll(cx)
        {
            self.running = None;
            self.result = Some(result);
            self.events.close();
        }
        match ready!(self.events.poll_recv(cx)) {
            Some(event) => Poll::Ready(Some(event)),
            None if self.running.is_some() => Poll::Pending,
            None => Poll::Ready(self.result.take().map(|result| ToolEvent::Done { result: Box::new(result) })),
        }
    }
}

impl fmt::Debug for ToolStream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ToolStream").finish_non_exhaustive()
    }
}
