//! From a model's reply to the messages that answer it.

use derive_setters::Setters;
use futures::future::join_all;
use serde_json::Value;
use toolcell_core::{Approver, ToolCall, Toolbox};

use crate::format::separate_results_from_user;
use crate::json::text;
use crate::{Call, Format, FormatError, order};

/// Runs the calls in a model's reply and writes their results in the provider's format.
#[derive(Clone, Debug, Setters)]
#[setters(strip_option)]
#[must_use]
pub struct Answer {
    #[setters(skip)]
    format: Format,
    /// Puts the model's own message first, as [`Format::replay`] gives it.
    with_turn: bool,
    /// Makes the calls as `caller`.
    #[setters(into)]
    caller: Option<String>,
    /// Asks `approver`, in place of the host's, about calls that need approval.
    approver: Option<Approver>,
}

impl Answer {
    /// Answers replies in `format`.
    pub fn new(format: Format) -> Self {
        Self { format, with_turn: false, caller: None, approver: None }
    }

    /// Runs the calls of `reply`, and gives the array of messages to add to the conversation. For [`Format::Prompt`],
    /// both are strings. A call that fails is answered like any other.
    ///
    /// A call that [can change something](toolcell_core::ToolSpec::can_change) starts when those before it have ended,
    /// and those after it wait for it. All others run side by side.
    ///
    /// # Errors
    /// As [`Format::read`]. Nothing has run then.
    pub async fn run(&self, toolbox: &(impl Toolbox + ?Sized), reply: &Value) -> Result<Value, FormatError> {
        let turn = self.format.read(reply)?;
        let start = |call: &Call| {
            let mut call = ToolCall::from(call);
            call.caller.clone_from(&self.caller);
            call.approver.clone_from(&self.approver);
            toolbox.execute(call)
        };
        let mut results = Vec::new();
        for batch in order::batches(&turn.calls, toolbox, self.caller.as_deref()) {
            results.extend(join_all(turn.calls[batch].iter().map(start)).await);
        }
        let mut messages = if self.with_turn { self.format.codec().replay(&turn) } else { Vec::new() };
        messages.extend(self.format.result_messages(turn.calls.iter().zip(&results)));
        // Mistral, Devstral, Pixtral and the rest of that family.
        if ["stral", "xtral"].iter().any(|family| text(&reply["model"]).contains(family)) {
            messages = separate_results_from_user(messages);
        }
        Ok(self.format.codec().join(messages))
    }
}
