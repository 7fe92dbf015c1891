//! Each provider's way to define tools, call them and answer them. Nothing here does I/O.

mod anthropic;
mod bedrock;
mod gemini;
mod openai;
mod output;
mod pi;
mod prompt;
mod responses;

use std::collections::HashSet;
use std::str::FromStr;

use serde_json::Value;
use toolcell_core::text::{list, one_line, shorten};
use toolcell_core::{ToolResult, ToolSpec};

pub(crate) use self::openai::separate_results_from_user;
use self::output::Output;
pub(crate) use self::output::shorten_result;
use crate::dialect::{self, Dialect};
use crate::turn::Original;
use crate::{Call, Format, Turn};

/// OpenAI refuses a history with more calls in one message.
pub(crate) const MAX_CALLS: usize = 128;

/// Why tools could not be written, or a reply could not be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum FormatError {
    /// No format has this name.
    #[error("{0:?} is not a format; use {names}", names = list(Format::ALL.iter().map(|each| each.as_str()), "or"))]
    UnknownFormat(String),
    /// The provider would refuse so many tools.
    #[error(
        "{format} takes at most {limit} tools, and there are {count}; offer fewer with `allow` or `deny` under \
         [caller.NAME], or with `enabled = false` under [tool.NAME]"
    )]
    #[non_exhaustive]
    TooManyTools {
        /// The format.
        format: Format,
        /// How many tools there are.
        count: usize,
        /// How many it takes.
        limit: usize,
    },
    /// The provider has no strict mode for tools.
    #[error("{0} has no strict schemas; openai, openai-responses, anthropic and bedrock do")]
    NoStrictMode(Format),
    /// The reply is not a model's response or message in this format.
    #[error("the reply cannot be read as {format}: {reason}")]
    #[non_exhaustive]
    Unreadable {
        /// The format.
        format: Format,
        /// What is wrong.
        reason: String,
    },
    /// The reply has more calls than one turn may.
    #[error("the reply has {count} tool calls, and at most {limit} are answered in one turn")]
    #[non_exhaustive]
    TooManyCalls {
        /// How many calls there are.
        count: usize,
        /// How many a turn may have.
        limit: usize,
    },
}

pub(crate) fn check_call_count(turn: &Turn) -> Result<(), FormatError> {
    match turn.calls.len() {
        count if count > MAX_CALLS => Err(FormatError::TooManyCalls { count, limit: MAX_CALLS }),
        _ => Ok(()),
    }
}

/// Reads and writes the JSON of one format.
pub(crate) trait Codec: Sync {
    fn dialect(&self) -> &'static Dialect;

    /// One tool, with a `schema` that is already in the dialect.
    fn definition(&self, tool: &ToolSpec, schema: Value, strict: bool) -> Value;

    /// What goes in a request for all of them.
    fn tools(&self, definitions: Vec<Value>) -> Value {
        definitions.into()
    }

    /// The turn in a response or a bare message, and that message. The error says what was expected.
    fn read<'a>(&self, reply: &'a Value) -> Result<(Turn, &'a Value), &'static str>;

    /// The turn as history: the original if it is in this format, with its calls made acceptable.
    fn replay(&self, turn: &Turn) -> Vec<Value>;

    /// The messages that answer one or more calls.
    fn results(&self, outputs: &[Output<'_>]) -> Vec<Value>;

    /// Several messages as one value.
    fn join(&self, messages: Vec<Value>) -> Value {
        messages.into()
    }
}

impl Format {
    pub(crate) fn codec(self) -> &'static dyn Codec {
        match self {
            Self::OpenAi => &openai::OpenAi,
            Self::OpenAiResponses => &responses::Responses,
            Self::Anthropic => &anthropic::Anthropic,
            Self::Gemini => &gemini::Gemini,
            Self::Bedrock => &bedrock::Bedrock,
            Self::Pi => &pi::Pi,
            Self::Prompt => &prompt::Prompt,
        }
    }

    /// The value for a request's `tools` (Bedrock: `toolConfig.tools`), with schemas that the provider accepts.
    ///
    /// # Errors
    /// More tools than the provider takes.
    pub fn definitions(self, tools: &[ToolSpec]) -> Result<Value, FormatError> {
        self.define(tools, false)
    }

    /// Like [`definitions`](Self::definitions), but asks the provider to hold the model to the schemas. A tool that
    /// strict mode cannot express, or has no room for, is defined as usual.
    ///
    /// # Errors
    /// Also a format with no strict mode.
    pub fn strict_definitions(self, tools: &[ToolSpec]) -> Result<Value, FormatError> {
        self.define(tools, true)
    }

    pub(crate) fn define(self, tools: &[ToolSpec], strict: bool) -> Result<Value, FormatError> {
        let (codec, dialect) = (self.codec(), self.codec().dialect());
        if tools.len() > dialect.max_tools {
            return Err(FormatError::TooManyTools { format: self, count: tools.len(), limit: dialect.max_tools });
        }
        let mut strict_mode = strict.then(|| dialect.strict.ok_or(FormatError::NoStrictMode(self))).transpose()?;
        let definitions = tools.iter().map(|tool| {
            match strict_mode.as_mut().and_then(|mode| mode.admit(&tool.input_schema, dialect)) {
                Some(schema) => codec.definition(tool, schema, true),
                None => codec.definition(tool, dialect::adapt(&tool.input_schema, dialect).schema, false),
            }
        });
        Ok(codec.tools(definitions.collect()))
    }

    /// What the provider would refuse or lose in the tool's own input schema. [`definitions`](Self::definitions) works
    /// around each of these, so they are advice for the tool's author. This is for `toolcell test`, and no part of the API.
    #[doc(hidden)]
    pub fn schema_faults(self, tool: &ToolSpec) -> Vec<String> {
        dialect::adapt(&tool.input_schema, self.codec().dialect()).faults
    }

    /// The turn in a model's whole response, or in just its message. Only a whole response tells whether the turn
    /// was cut off.
    ///
    /// # Errors
    /// A reply in another shape, an error from the provider, or more than 128 calls.
    pub fn read(self, reply: &Value) -> Result<Turn, FormatError> {
        let turn = self.read_as_is(reply);
        if turn.as_ref().is_ok_and(|turn| !turn.calls.is_empty()) {
            return turn;
        }
        // The formats overlap, so a reply in the wrong one could pass for a turn with no calls.
        let has_calls = |other: &&Self| other.codec().read(reply).is_ok_and(|(turn, _)| !turn.calls.is_empty());
        match Self::ALL.iter().filter(|other| ![self, Self::Prompt].contains(other)).find(has_calls) {
            Some(other) => Err(self.unreadable(format!("its calls are in the {other} format"))),
            None => turn,
        }
    }

    pub(crate) fn read_as_is(self, reply: &Value) -> Result<Turn, FormatError> {
        if let Some(message) =
            reply["error"]["message"].as_str().or(reply["error"].as_str().filter(|said| !said.is_empty()))
        {
            return Err(self.unreadable(format!("it is an error: {}", one_line(&shorten(message, 300)))));
        }
        if reply["role"] == "user" {
            return Err(self.unreadable("it is the user's message, and not the model's".to_owned()));
        }
        let (mut turn, message) =
            self.codec().read(reply).map_err(|shape| self.unreadable(format!("expected {shape}")))?;
        check_call_count(&turn)?;
        turn.original =
            Some(Box::new(Original { format: self, message: message.clone(), server: None, instruction: None }));
        turn.finalize_calls(&mut HashSet::new());
        Ok(turn)
    }

    fn unreadable(self, reason: String) -> FormatError {
        FormatError::Unreadable { format: self, reason }
    }

    /// The model's own turn, as an array of messages that the provider will take back: thinking and signatures
    /// untouched, and each call with a unique id, a valid name and an object for its arguments.
    pub fn replay(self, turn: &Turn) -> Value {
        self.codec().join(self.codec().replay(turn))
    }

    /// The array of messages that answers a turn. Give every call of the turn, in order, with its result.
    pub fn results<'a>(self, answered: impl IntoIterator<Item = (&'a Call, &'a ToolResult)>) -> Value {
        self.codec().join(self.result_messages(answered))
    }

    pub(crate) fn result_messages<'a>(
        self,
        answered: impl IntoIterator<Item = (&'a Call, &'a ToolResult)>,
    ) -> Vec<Value> {
        let outputs: Vec<_> = answered.into_iter().map(|(call, result)| Output::new(call, result)).collect();
        if outputs.is_empty() { Vec::new() } else { self.codec().results(&outputs) }
    }
}

impl FromStr for Format {
    type Err = FormatError;

    fn from_str(name: &str) -> Result<Self, FormatError> {
        let found = Self::ALL.iter().find(|format| format.as_str() == name);
        found.copied().ok_or_else(|| FormatError::UnknownFormat(shorten(name, 40).into_owned()))
    }
}
