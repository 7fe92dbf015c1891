//! Takes turns with the model, and decides when to stop.

use toolcell_core::repair;
use toolcell_core::text::{list, one_line, shorten};

use super::calls::Unanswered;
use super::failures::Failures;
use super::{Outcome, Stop, ToolLoop};
use crate::format::check_call_count;
use crate::{Context, Event, Finish, ModelError, OnEvent, ToolChoice, Turn};

/// How often in a row a model is asked again after a malformed call, or after it failed to make one that was required.
const MAX_REPROMPTS: u32 = 2;

impl ToolLoop {
    pub(super) fn check_choice(&self, context: &Context) -> Result<(), ModelError> {
        let offered = || context.tools().iter().map(|tool| tool.name.as_str());
        if !self.tool_choice.demands_a_call() || offered().any(|name| self.tool_choice.allows(name)) {
            return Ok(());
        }
        let message = match &self.tool_choice {
            ToolChoice::Tool(name) if offered().next().is_some() => {
                format!("the tool choice {name:?} is not a tool; the tools are {}", list(offered(), "and"))
            }
            _ => "a tool call is required, but there are no tools".to_owned(),
        };
        Err(ModelError::setup(message))
    }

    pub(super) async fn run_turns(
        &self,
        context: &mut Context,
        outcome: &mut Outcome,
        unanswered: &mut Unanswered,
        on_event: OnEvent<'_>,
    ) -> Result<Stop, ModelError> {
        let (mut choice, mut failures, mut reprompts) = (self.tool_choice.clone(), Failures::default(), 0);
        loop {
            if outcome.turns >= self.max_turns {
                return Ok(Stop::MaxTurns);
            }
            if outcome.usage.total() >= self.max_total_tokens {
                return Ok(Stop::MaxTotalTokens);
            }
            let turn = self.ask(context, &choice, on_event).await;
            let is_refused =
                turn.as_ref().map_or_else(ModelError::may_be_about_content, |turn| turn.finish == Finish::Refused);
            if is_refused && context.reject_last_results() {
                warn(on_event, "the provider refused the last tool results, so later requests leave them out");
            }
            let turn = turn?;
            outcome.turns += 1;
            outcome.usage += turn.usage;
            outcome.text.clone_from(&turn.text);
            if self.max_total_tokens < u64::MAX && outcome.turns == 1 && turn.usage.total() == 0 {
                warn(on_event, "the model reports no token counts, so the budget of tokens cannot stop it");
            }
            if turn.finish == Finish::Malformed {
                let said = turn.reason.map(|said| format!(" ({})", one_line(&shorten(&said, 300)))).unwrap_or_default();
                let reason = reprompt(&mut reprompts, &format!("the model wrote a malformed tool call{said}"))?;
                on_event(Event::Retry { reason, wait_ms: 0 });
                continue;
            }

            let failed = self.run_calls(&turn, &choice, context, unanswered, on_event).await;
            if failures.record(&turn.calls, &failed).is_some_and(|turns| turns >= self.max_repeated_failures) {
                return Ok(Stop::RepeatedFailure);
            }
            if choice.demands_a_call() && turn.calls.iter().any(|call| choice.allows(&call.name)) {
                choice = ToolChoice::Auto;
            }
            match turn.finish {
                Finish::Paused => {}
                Finish::Complete | Finish::Length if !turn.calls.is_empty() => reprompts = 0,
                Finish::Complete if choice.demands_a_call() => {
                    warn(on_event, &reprompt(&mut reprompts, "the model did not make the required tool call")?);
                    context.push_user(choice.instruction());
                }
                Finish::Complete => {
                    if turn.text.trim().is_empty() {
                        warn(on_event, "the model's answer is empty");
                    }
                    return Ok(Stop::Answered);
                }
                _ => {
                    outcome.reason = turn.reason;
                    return Ok(Stop::Incomplete);
                }
            }
        }
    }

    async fn ask(&self, context: &Context, choice: &ToolChoice, on_event: OnEvent<'_>) -> Result<Turn, ModelError> {
        // The closing events wait until the ids are final.
        let mut on_piece = |event| match event {
            Event::ToolCallEnd { .. } | Event::TurnEnd { .. } => {}
            piece => on_event(piece),
        };
        let mut turn = self.model.turn(context, choice, &mut on_piece).await?;
        check_call_count(&turn)?;
        context.finalize_calls(&mut turn);
        Event::closing(&turn).for_each(&mut *on_event);
        if turn.calls.is_empty() && looks_like_a_call(&turn.text) {
            let message = "the model wrote a tool call as text, which is never run; if its server has no tool \
                           calling, use the prompt format";
            warn(on_event, message);
        }
        Ok(turn)
    }
}

/// Counts a `fault` and gives its text, or an error if there have been too many.
fn reprompt(count: &mut u32, fault: &str) -> Result<String, ModelError> {
    *count += 1;
    if *count > MAX_REPROMPTS {
        return Err(ModelError::bad_reply(format!("{fault}, {count} times")));
    }
    Ok(fault.to_owned())
}

fn warn(on_event: OnEvent<'_>, message: &str) {
    on_event(Event::Warning { message: message.to_owned() });
}

fn looks_like_a_call(text: &str) -> bool {
    let is_call = |json: serde_json::Value| {
        json["name"].is_string() && ["arguments", "parameters"].iter().any(|key| json[key].is_object())
    };
    text.contains("<tool_call>") || repair::read_object(text).is_some_and(is_call)
}
