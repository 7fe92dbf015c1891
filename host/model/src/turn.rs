//! What a model said in one turn, in no provider's shape.

use std::collections::HashSet;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolcell_core::{Arguments, ToolCall, names, repair};

use crate::{Format, Tokens};

/// One turn of a model.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Turn {
    /// What the model wrote, without its thinking.
    pub text: String,
    /// The tools that it called, in order.
    pub calls: Vec<Call>,
    /// Why it stopped.
    pub finish: Finish,
    /// The provider's own words for a finish that is not `Complete`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// What the turn cost.
    pub usage: Tokens,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) original: Option<Box<Original>>,
}

/// A turn as its provider sent it, with the thinking, signatures and unknown fields that must go back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Original {
    pub(crate) format: Format,
    pub(crate) message: Value,
    /// The host and port of the server that sent it, if one of our clients asked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) server: Option<String>,
    /// A message that the client added before the turn. It goes back too, since the signatures cover it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) instruction: Option<String>,
}

impl Turn {
    /// A complete turn.
    pub fn new(text: impl Into<String>, calls: Vec<Call>) -> Self {
        Self { text: text.into(), calls, ..Self::default() }
    }

    /// Sets the reason from what the provider says, unless the turn is complete.
    pub(crate) fn explain(&mut self, said: &[&Value]) {
        let said = Vec::from_iter(said.iter().filter_map(|words| words.as_str()).filter(|words| !words.is_empty()));
        self.reason = (self.finish != Finish::Complete && !said.is_empty()).then(|| said.join(": "));
    }

    /// The provider's own message, if it was in `format`.
    pub(crate) fn original(&self, format: Format) -> Option<Value> {
        self.original.as_ref().filter(|original| original.format == format).map(|original| original.message.clone())
    }

    /// For a turn in another format: the block `text` if there is text, and a copy of `call` to fill in for each call.
    pub(crate) fn block_templates(&self, text: Value, call: &Value) -> Vec<Value> {
        let text = (!self.text.trim().is_empty()).then_some(text);
        text.into_iter().chain(self.calls.iter().map(|_| call.clone())).collect()
    }

    /// Gives each call an id that is not yet `taken`, and marks them all as cut off unless the whole turn arrived.
    pub(crate) fn finalize_calls(&mut self, taken: &mut HashSet<String>) {
        // Some servers report a turn that hit the token cap as complete.
        if self.finish == Finish::Complete && self.calls.iter().any(Call::is_unfinished) {
            self.finish = Finish::Length;
        }
        for call in &mut self.calls {
            while call.id.is_empty() || !taken.insert(call.id.clone()) {
                // Nine letters and digits is the one form that every provider takes.
                call.id = std::iter::repeat_with(fastrand::alphanumeric).take(9).collect();
            }
            // Some servers leave a template token after the name, as in `add<|channel|>`.
            call.name.truncate(call.name.find("<|").unwrap_or(call.name.len()));
            if !matches!(self.finish, Finish::Complete | Finish::Paused) {
                call.cut_off();
            }
        }
    }
}

/// A model's request for a tool. It converts into a [`ToolCall`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Call {
    /// Pairs the call with its result. A missing or repeated id is replaced.
    pub id: String,
    /// The tool's name.
    pub name: String,
    /// The arguments, as the model sent them.
    pub arguments: Arguments,
    /// The provider pairs this call with its result by order, and is never told the id.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) paired_by_order: bool,
}

impl Call {
    /// A call. Leave `id` empty if the model gave none.
    pub fn new(id: impl Into<String>, name: impl Into<String>, arguments: impl Into<Arguments>) -> Self {
        Self { id: id.into(), name: name.into(), arguments: arguments.into(), paired_by_order: false }
    }

    /// A call from its three fields in a provider's JSON, whatever their types.
    pub(crate) fn read(id: &Value, name: &Value, arguments: Option<&Value>) -> Self {
        let arguments = match arguments {
            None => Arguments::Json(json!({})),
            Some(Value::String(text)) => Arguments::Text(text.clone()),
            Some(value) => Arguments::Json(value.clone()),
        };
        Self::new(id.as_str().unwrap_or_default(), name.as_str().unwrap_or_default(), arguments)
    }

    fn is_unfinished(&self) -> bool {
        match &self.arguments {
            Arguments::Text(text) => {
                !text.trim().is_empty() && serde_json::from_str::<IgnoredAny>(text).is_err_and(|error| error.is_eof())
            }
            other => matches!(other, Arguments::CutOff(_)),
        }
    }

    fn cut_off(&mut self) {
        match &mut self.arguments {
            Arguments::Json(value) => self.arguments = Arguments::CutOff(value.to_string()),
            Arguments::Text(text) => self.arguments = Arguments::CutOff(std::mem::take(text)),
            _ => {}
        }
    }

    /// The arguments, if they can be read as an object.
    pub(crate) fn parsed(&self) -> Option<Value> {
        match &self.arguments {
            Arguments::Json(value) => value.is_object().then(|| value.clone()),
            Arguments::Text(text) | Arguments::CutOff(text) => repair::read_object(text),
            _ => None,
        }
    }

    /// The name for the history, where providers refuse one that no tool could have.
    pub(crate) fn replayed_name(&self) -> String {
        names::make_valid(&self.name)
    }

    /// The arguments for the history, where providers refuse anything but an object. These are never run.
    pub(crate) fn replayed_object(&self) -> Value {
        self.parsed().unwrap_or_else(|| json!({}))
    }

    /// The same as text, in the model's own spelling if that was valid.
    pub(crate) fn replayed_text(&self) -> String {
        match &self.arguments {
            Arguments::Text(text) if serde_json::from_str::<Value>(text).is_ok_and(|value| value.is_object()) => {
                text.clone()
            }
            _ => self.replayed_object().to_string(),
        }
    }
}

impl From<&Call> for ToolCall {
    fn from(call: &Call) -> Self {
        Self::new(&call.name, call.arguments.clone()).id(&call.id)
    }
}

/// Why a model stopped writing. Calls run only after `Complete` or `Paused`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Finish {
    /// It gave its answer, or made its calls.
    #[default]
    Complete,
    /// The provider paused a long turn, and goes on when asked again.
    Paused,
    /// It reached its output limit or the end of its context.
    Length,
    /// It refused, or a filter stopped it.
    Refused,
    /// The provider could not read the call that the model wrote.
    Malformed,
    /// Any other reason.
    Other,
}
