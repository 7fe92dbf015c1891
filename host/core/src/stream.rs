//! A call as a stream of its events.

use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures::Stream;
use tokio::sync::mpsc;

use crate::{BoxFuture, EventSender, ToolCall, ToolEvent, ToolResult, Toolbox};

/// How many events a tool may be ahead of its reader.
const BACKLOG: usize = 8;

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
