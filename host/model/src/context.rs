//! A conversation, which can be saved and taken up again.

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};
use toolcell_core::{ToolResult, ToolSpec};

use crate::{Call, Turn};

const VERSION: u32 = 1;

/// A system prompt, a list of tools and the messages so far. Its serde form is the transcript.
///
/// The system prompt and the tools never change, and nor does a message that has been answered: providers sign a
/// model's thinking over all three, and cache by them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Context {
    #[serde(deserialize_with = "known_version")]
    version: u32,
    system: String,
    tools: Vec<ToolSpec>,
    #[serde(deserialize_with = "answered_messages")]
    messages: Vec<Message>,
}

/// One entry in a conversation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "role", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Message {
    /// What the user said.
    #[non_exhaustive]
    User {
        /// The text.
        text: String,
    },
    /// A turn of the model, and the answers to it.
    #[non_exhaustive]
    Model {
        /// The turn.
        turn: Turn,
        /// One result for each of its calls, in their order, as the model is to see it.
        results: Vec<ToolResult>,
        /// The provider refused the first request that held these results, so later ones only name the calls.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        rejected: bool,
    },
}

impl Context {
    /// A conversation with no messages yet. `system` may be empty. The model can call only these `tools`.
    pub fn new(system: impl Into<String>, tools: Vec<ToolSpec>) -> Self {
        Self { version: VERSION, system: system.into(), tools, messages: Vec::new() }
    }

    /// The system prompt.
    pub fn system(&self) -> &str {
        &self.system
    }

    /// The tools on offer.
    pub fn tools(&self) -> &[ToolSpec] {
        &self.tools
    }

    /// The messages, oldest first.
    pub fn messages(&self) -> &[Message] {
        &self.messages
    }

    /// Adds what the user said.
    pub fn push_user(&mut self, text: impl Into<String>) {
        self.messages.push(Message::User { text: text.into() });
    }

    /// Takes back the last message if it is the user's, as when the model could not be asked.
    pub fn pop_user(&mut self) {
        self.messages.pop_if(|message| matches!(message, Message::User { .. }));
    }

    /// Adds a turn of the model, such as an example, with the result that `answer` gives for each of its calls.
    pub fn push_turn(&mut self, mut turn: Turn, answer: impl FnMut(&Call) -> ToolResult) {
        self.finalize_calls(&mut turn);
        let results = turn.calls.iter().map(answer).collect();
        self.messages.push(Message::Model { turn, results, rejected: false });
    }

    /// Makes the ids of the turn's calls differ from all before them.
    pub(crate) fn finalize_calls(&self, turn: &mut Turn) {
        let earlier = self.messages.iter().flat_map(|message| match message {
            Message::Model { turn, .. } => turn.calls.as_slice(),
            Message::User { .. } => &[],
        });
        turn.finalize_calls(&mut earlier.map(|call| call.id.clone()).collect());
    }

    /// Marks the last turn as rejected if it has results, which no model has seen then. Says whether that is new.
    pub(crate) fn reject_last_results(&mut self) -> bool {
        match self.messages.iter_mut().rfind(|message| matches!(message, Message::Model { .. })) {
            Some(Message::Model { results, rejected, .. }) if !results.is_empty() => !std::mem::replace(rejected, true),
            _ => false,
        }
    }

    /// Replaces a result of the last turn, before any model has seen it.
    pub(crate) fn set_result(&mut self, index: usize, result: ToolResult) {
        if let Some(Message::Model { results, .. }) = self.messages.last_mut() {
            results[index] = result;
        }
    }
}

fn known_version<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
    match u32::deserialize(deserializer)? {
        VERSION => Ok(VERSION),
        other => Err(D::Error::custom(format!("its version is {other}, and this toolcell reads version {VERSION}"))),
    }
}

fn answered_messages<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Message>, D::Error> {
    let messages = Vec::<Message>::deserialize(deserializer)?;
    let unanswered =
        |message: &_| matches!(message, Message::Model { turn, results, .. } if turn.calls.len() != results.len());
    match messages.iter().position(unanswered) {
        Some(at) => Err(D::Error::custom(format!("message {} does not have one result for each call", at + 1))),
        None => Ok(messages),
    }
}
