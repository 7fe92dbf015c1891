//! Whether a call may have changed something, which decides whether it is safe to repeat.

use std::iter::successors;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use toolcell_core::{ErrorKind, ToolError};

const CHECK_FIRST: &str = "Some or all of its changes may have been applied. Check before you repeat the call.";

/// Counts the changes that a call, or any call beneath it, has begun. The default is for a tool that is marked
/// read-only, and counts nothing.
#[derive(Clone, Default)]
pub(crate) struct Changes(Option<Arc<Counter>>);

struct Counter {
    begun: AtomicUsize,
    parent: Changes,
}

/// A change that counts as made, unless it is [ruled out](Self::rule_out).
pub(crate) struct Change(Changes);

impl Changes {
    /// A count of its own, which also adds to this one.
    pub(crate) fn child(&self) -> Self {
        Self(Some(Arc::new(Counter { begun: AtomicUsize::new(0), parent: self.clone() })))
    }

    /// To be called before the change is sent, since the call may end while it waits for the answer.
    pub(crate) fn begin(&self) -> Change {
        self.counts().for_each(|count| _ = count.fetch_add(1, SeqCst));
        Change(self.clone())
    }

    /// Takes back any advice in `error` to repeat a call that may have changed something.
    pub(crate) fn qualify(&self, error: &mut ToolError) {
        if self.counts().next().is_none_or(|count| count.load(SeqCst) == 0) {
            return;
        }
        if error.retryable {
            (error.retryable, error.retry_after_ms) = (false, None);
            error.suggestion = Some(CHECK_FIRST.to_owned());
        } else if !matches!(error.kind, ErrorKind::ToolError | ErrorKind::Denied) {
            // The tool was stopped part-way, and could not say itself what it had done.
            error.suggestion = Some(match error.suggestion.take() {
                Some(advice) if advice.starts_with(CHECK_FIRST) => advice,
                Some(advice) => format!("{CHECK_FIRST} {advice}"),
                None => CHECK_FIRST.to_owned(),
            });
        }
    }

    fn counts(&self) -> impl Iterator<Item = &AtomicUsize> {
        successors(self.0.as_deref(), |counter| counter.parent.0.as_deref()).map(|counter| &counter.begun)
    }
}

impl Change {
    /// It is now certain that the change was not made.
    pub(crate) fn rule_out(self) {
        self.0.counts().for_each(|count| _ = count.fetch_sub(1, SeqCst));
    }
}
