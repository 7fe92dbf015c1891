//! What happens in a conversation, as it happens.

use serde::Serialize;
use serde_json::Value;
use toolcell_core::{ToolEvent, ToolResult};

use crate::{Finish, Tokens, Turn};

/// Takes each [`Event`] as it happens.
pub type OnEvent<'a> = &'a mut (dyn FnMut(Event) + Send);

/// One step of a turn, the same for every provider. An `index` is a call's place in its turn, from 0.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Event {
    /// A piece of what the model writes.
    Text {
        /// The piece.
        text: String,
    },
    /// A piece of its thinking.
    Thinking {
        /// The piece.
        text: String,
    },
    /// It starts to write a call.
    ToolCallStart {
        /// Which call.
        index: usize,
        /// The tool's name, as far as it is known.
        name: String,
    },
    /// A piece of a call's arguments.
    ToolCallDelta {
        /// Which call.
        index: usize,
        /// The piece, as JSON text.
        text: String,
    },
    /// A whole call. These come when the turn has ended, since only then is it known to be whole.
    #[non_exhaustive]
    ToolCallEnd {
        /// Which call.
        index: usize,
        /// Its id.
        id: String,
        /// The tool's name.
        name: String,
        /// The arguments before any repair of their values. `None` if they are not a JSON object.
        arguments: Option<Value>,
    },
    /// The model's turn has ended. Its calls run next.
    #[non_exhaustive]
    TurnEnd {
        /// Why it ended.
        finish: Finish,
        /// What it cost.
        usage: Tokens,
    },
    /// A running tool sent early output, progress or a log line.
    #[non_exhaustive]
    ToolUpdate {
        /// Which call.
        index: usize,
        /// What it sent.
        event: ToolEvent,
    },
    /// A call has its result.
    #[non_exhaustive]
    ToolResult {
        /// Which call.
        index: usize,
        /// The call's id.
        id: String,
        /// The whole result, even if the model gets a shortened one.
        result: Box<ToolResult>,
    },
    /// The turn failed and starts again, so what it has sent so far is void.
    Retry {
        /// What went wrong.
        reason: String,
        /// The wait before the next try, in milliseconds.
        wait_ms: u64,
    },
    /// Something that the operator should know.
    Warning {
        /// What it is.
        message: String,
    },
}

impl Event {
    /// The events that close `turn`.
    pub(crate) fn closing(turn: &Turn) -> impl Iterator<Item = Self> {
        let calls = turn.calls.iter().enumerate().map(|(index, call)| Self::ToolCallEnd {
            index,
            id: call.id.clone(),
            name: call.name.clone(),
            arguments: call.parsed(),
        });
        calls.chain([Self::TurnEnd { finish: turn.finish, usage: turn.usage }])
    }
}
