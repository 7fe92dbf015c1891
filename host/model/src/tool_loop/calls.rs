//! Answers the calls of one turn, each exactly once.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures::StreamExt;
use futures::stream::{self, BoxStream};
use toolcell_core::names::CALL_TOOL;
use toolcell_core::text::{list, nearest, shorten};
use toolcell_core::{ErrorKind, ToolCall, ToolError, ToolEvent, ToolResult, ToolSpec, ToolStream};

use super::ToolLoop;
use crate::format::shorten_result;
use crate::{Call, Context, Event, OnEvent, ToolChoice, Turn, order};

/// For each call that has no result yet, the event to send if the run is cancelled.
pub(super) type Unanswered = BTreeMap<usize, Event>;

impl ToolLoop {
    /// Adds `turn` to `context` and runs its calls. Gives `true` for each one that failed.
    pub(super) async fn run_calls(
        &self,
        turn: &Turn,
        choice: &ToolChoice,
        context: &mut Context,
        unanswered: &mut Unanswered,
        on_event: OnEvent<'_>,
    ) -> Vec<bool> {
        let ended = |index: usize, result| Event::ToolResult { index, id: turn.calls[index].id.clone(), result };
        // Each call counts as cancelled until it ends, so each has a result even if this future is dropped.
        context.push_turn(turn.clone(), cancelled);
        unanswered
            .extend(turn.calls.iter().enumerate().map(|(index, call)| (index, ended(index, cancelled(call).into()))));

        let mut failed = vec![true; turn.calls.len()];
        let batches = match self.sequential {
            true => (0..turn.calls.len()).map(|index| index..index + 1).collect(),
            false => order::batches(&turn.calls, &*self.toolbox, self.caller.as_deref()),
        };
        for batch in batches {
            let mut running = stream::SelectAll::new();
            for index in batch {
                running.push(self.start(index, &turn.calls[index], choice, context.tools()));
            }
            while let Some((index, event)) = running.next().await {
                let ToolEvent::Done { result } = event else {
                    on_event(Event::ToolUpdate { index, event });
                    continue;
                };
                failed[index] = result.is_error();
                context.set_result(index, shorten_result(&turn.calls[index], &result, self.max_result_chars));
                unanswered.remove(&index);
                on_event(ended(index, result));
            }
        }
        failed
    }

    fn start(
        &self,
        index: usize,
        call: &Call,
        choice: &ToolChoice,
        tools: &[ToolSpec],
    ) -> BoxStream<'static, (usize, ToolEvent)> {
        // A conversation that offers `call_tool` offers every tool, and a model may call one that it found by its name.
        let offers_all = tools.iter().any(|tool| tool.name == CALL_TOOL) && self.toolbox.status().has_search;
        if let Some(refusal) = refusal(&call.name, choice, tools, offers_all) {
            let result = ToolResult::failure(shorten(&call.name, 64), refusal).into();
            return stream::iter([(index, ToolEvent::Done { result })]).boxed();
        }
        let mut call = ToolCall::from(call);
        call.caller.clone_from(&self.caller);
        call.approver.clone_from(&self.approver);
        ToolStream::new(Arc::clone(&self.toolbox), call).map(move |event| (index, event)).boxed()
    }
}

/// The toolbox may hold more tools than the conversation offers, and not every server honours a tool choice.
fn refusal(name: &str, choice: &ToolChoice, tools: &[ToolSpec], offers_all: bool) -> Option<ToolError> {
    let offered = || tools.iter().map(|tool| tool.name.as_str());
    if !offers_all && !offered().any(|offered| offered == name) {
        let guess = nearest(name, offered()).map(|near| format!("Did you mean {near}? ")).unwrap_or_default();
        let others = if tools.is_empty() { "none".to_owned() } else { list(offered(), "and") };
        let error =
            ToolError::of_kind(ErrorKind::UnknownTool, format!("There is no tool named {:?}.", shorten(name, 64)));
        return Some(error.suggestion(format!("{guess}The tools are: {others}.")));
    }
    let denied = || ToolError::of_kind(ErrorKind::Denied, format!("{name} may not be called now."));
    (!choice.allows(name)).then(|| denied().suggestion(choice.instruction()))
}

fn cancelled(call: &Call) -> ToolResult {
    let error = ToolError::of_kind(ErrorKind::Cancelled, "The call was cancelled, and may have done part of its work.");
    ToolResult::failure(shorten(&call.name, 64), error.suggestion("Check what it did before you call it again."))
}
