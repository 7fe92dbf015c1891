//! Whether a call may have changed something, which decides whether it is safe to repeat.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use toolcell_core::{ErrorKind, ToolError};

use super::CallState;

const CHECK_FIRST: &str = "Some or all of its changes may have been applied. Check before you repeat the call.";

/// The changes that a call, or any call beneath it, has begun.
#[derive(Default)]
pub(super) struct Changes {
    /// False for a tool that is marked read-only.
    are_counted: AtomicBool,
    begun: AtomicUsize,
}

/// A change that counts as made, unless it is [ruled out](Self::rule_out).
pub(crate) struct Change(Arc<CallState>);

impl CallState {
    pub(crate) fn count_changes(&self) {
        self.changes.are_counted.store(true, SeqCst);
    }

    /// To be called before the change is sent, since the call may end while it waits for the answer.
    pub(crate) fn begin_change(self: &Arc<Self>) -> Change {
        self.change_counts().for_each(|count| _ = count.fetch_add(1, SeqCst));
        Change(self.clone())
    }

    /// Takes back any advice in `error` to repeat a call that may have changed something, and says what it had called.
    pub(crate) fn warn_of_changes(&self, error: &mut ToolError) {
        self.tell_of_calls_made(error);
        if self.changes.begun.load(SeqCst) == 0 {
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

    fn change_counts(&self) -> impl Iterator<Item = &AtomicUsize> {
        self.ancestors().map_while(|call| call.changes.are_counted.load(SeqCst).then_some(&call.changes.begun))
    }
}

impl Change {
    /// It is now certain that the change was not made.
    pub(crate) fn rule_out(self) {
        self.0.change_counts().for_each(|count| _ = count.fetch_sub(1, SeqCst));
    }
}
