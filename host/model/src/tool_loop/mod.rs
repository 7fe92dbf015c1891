//! Asks a model, runs its calls, and asks again.

mod calls;
mod failures;
mod turns;

use std::fmt;
use std::sync::Arc;

use derive_setters::Setters;
use serde::Serialize;
use toolcell_core::{Approver, Toolbox};

use crate::{Context, Event, Model, ModelError, Tokens, ToolChoice};

/// Runs a conversation between a [`Model`] and a [`Toolbox`] until the model answers or a budget ends.
#[derive(Clone, Setters)]
#[setters(strip_option)]
#[must_use]
pub struct ToolLoop {
    #[setters(skip)]
    model: Arc<dyn Model>,
    #[setters(skip)]
    toolbox: Arc<dyn Toolbox>,
    /// Whether the model may call tools, or must. Once a run has had the call that it must have, the model decides.
    tool_choice: ToolChoice,
    /// Makes the calls as `caller`.
    #[setters(into)]
    caller: Option<String>,
    /// Asks `approver`, in place of the host's, about calls that need approval.
    approver: Option<Approver>,
    /// Runs a turn's calls one after another. By default only a call that can change something runs alone.
    sequential: bool,
    /// How many turns the model gets in one run. The default is 25.
    max_turns: u32,
    /// Starts no turn once a run has used this many tokens, read and written. By default there is no limit.
    /// It goes by the counts that the model reports, and warns if there are none.
    max_total_tokens: u64,
    /// Stops when the same call has failed in this many turns. The default is 3.
    max_repeated_failures: u32,
    /// How much of a result's text the model gets. The default is 50,000 characters.
    max_result_chars: usize,
}

/// Why a run ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Stop {
    /// The model gave its final answer.
    Answered,
    /// The model's last turn was cut off, refused or filtered.
    Incomplete,
    /// The budget of turns is spent.
    MaxTurns,
    /// The budget of tokens is spent.
    MaxTotalTokens,
    /// The model kept making the same failing call.
    RepeatedFailure,
    /// The run was cancelled.
    Cancelled,
}

/// How a run ended.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Outcome {
    /// Why.
    pub stop: Stop,
    /// The provider's own words, if the stop is `Incomplete`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The text of the model's last turn.
    pub text: String,
    /// How many turns the model took.
    pub turns: u32,
    /// The tokens of all those turns.
    pub usage: Tokens,
}

impl ToolLoop {
    /// A loop with the defaults that each setting names.
    pub fn new(model: impl Model, toolbox: impl Toolbox) -> Self {
        Self {
            model: Arc::new(model),
            toolbox: Arc::new(toolbox),
            tool_choice: ToolChoice::Auto,
            caller: None,
            approver: None,
            sequential: false,
            max_turns: 25,
            max_total_tokens: u64::MAX,
            max_repeated_failures: 3,
            max_result_chars: 50_000,
        }
    }

    /// Carries on the conversation, adding each turn and its results to `context`.
    ///
    /// However a run ends, even by dropping the future, every call in `context` has one result. Running again goes
    /// on from there, and never runs a call twice.
    ///
    /// # Errors
    /// The model could not be asked, or kept giving turns that cannot be used. A tool that fails is no error.
    pub async fn run(&self, context: &mut Context, on_event: impl FnMut(Event) + Send) -> Result<Outcome, ModelError> {
        self.run_until(context, on_event, std::future::pending()).await
    }

    /// Like [`run`](Self::run), but stops the model and the tools at once if `cancel` ends first.
    ///
    /// # Errors
    /// As for `run`.
    pub async fn run_until(
        &self,
        context: &mut Context,
        mut on_event: impl FnMut(Event) + Send,
        cancel: impl Future<Output = ()>,
    ) -> Result<Outcome, ModelError> {
        self.check_choice(context)?;
        let mut outcome =
            Outcome { stop: Stop::Cancelled, reason: None, text: String::new(), turns: 0, usage: Tokens::default() };
        let mut unanswered = calls::Unanswered::new();
        outcome.stop = tokio::select! {
            biased;
            () = cancel => Stop::Cancelled,
            stop = self.run_turns(context, &mut outcome, &mut unanswered, &mut on_event) => stop?,
        };
        unanswered.into_values().for_each(on_event);
        Ok(outcome)
    }
}

impl fmt::Debug for ToolLoop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ToolLoop").field("tool_choice", &self.tool_choice).finish_non_exhaustive()
    }
}
