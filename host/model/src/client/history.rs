//! A conversation as the messages of a request, without what the provider has refused.

use std::borrow::Cow;

use serde_json::{Value, json};
use toolcell_core::text::list;

use crate::format::separate_results_from_user;
use crate::{Context, Finish, Format, Message, Turn};

/// The messages for `server`. With none, every turn is written as if it came from elsewhere. An `instruction` goes last.
pub(super) fn messages(
    format: Format,
    context: &Context,
    server: Option<&str>,
    instruction: Option<&str>,
) -> Vec<Value> {
    let mut history = History { format, messages: Vec::new() };
    let mut end = 0;
    // An exchange is a prompt and the turns that follow it.
    for exchange in context.messages().chunk_by(|_, next| matches!(next, Message::Model { .. })) {
        let places = end..end + exchange.len();
        end = places.end;
        let has_next_prompt = end < context.messages().len();
        // A model goes on refusing for as long as the conversation holds what it refused.
        if has_next_prompt && exchange.last().is_some_and(is_refusal) {
            if let Some(note) = note_of_calls(exchange) {
                history.add("user", ["[left out]".into()]);
                history.add("assistant", [note.into()]);
            }
            continue;
        }
        for (place, message) in places.zip(exchange) {
            match message {
                Message::User { text } => history.add("user", [text.as_str().into()]),
                _ if is_refusal(message) => {}
                Message::Model { rejected: true, .. } => {
                    // Roles must alternate, and a request must end with the user's.
                    let role = if has_next_prompt && place + 1 == end { "assistant" } else { "user" };
                    history.add(role, note_of_calls(std::slice::from_ref(message)).map(Value::from));
                }
                Message::Model { turn, results, .. } => {
                    let turn = for_server(turn, place, format, server);
                    let instruction = turn.original.as_ref().and_then(|original| original.instruction.as_deref());
                    history.add("user", instruction.map(Value::from));
                    history.add("assistant", format.codec().replay(&turn));
                    history.add("user", format.result_messages(turn.calls.iter().zip(results)));
                }
            }
        }
    }
    history.add("user", instruction.map(Value::from));
    separate_results_from_user(history.messages)
}

struct History {
    format: Format,
    messages: Vec<Value>,
}

impl History {
    /// Adds whole messages as they are, and strings as what `role` said.
    fn add(&mut self, role: &str, messages: impl IntoIterator<Item = Value>) {
        self.messages.extend(messages.into_iter().map(|message| match message {
            Value::String(text) if self.format == Format::Gemini => {
                json!({"role": if role == "user" { role } else { "model" }, "parts": [{"text": text}]})
            }
            Value::String(text) => json!({"role": role, "content": text}),
            message => message,
        }));
    }
}

fn is_refusal(message: &Message) -> bool {
    matches!(message, Message::Model { turn, .. } if turn.finish == Finish::Refused)
}

/// Stands in for `messages` if they made calls, so that the model does not repeat a change.
fn note_of_calls(messages: &[Message]) -> Option<String> {
    let answered = messages.iter().filter(|message| !is_refusal(message)).filter_map(|message| match message {
        Message::Model { turn, results, .. } => Some(turn.calls.iter().zip(results)),
        Message::User { .. } => None,
    });
    let calls = Vec::from_iter(answered.flatten().map(|(call, result)| {
        format!("{} ({})", call.replayed_name(), if result.is_error() { "failed" } else { "succeeded" })
    }));
    let note = "The provider refused this part of the conversation, so it is left out. It had made these calls";
    (!calls.is_empty()).then(|| format!("[{note}: {}.]", list(calls, "and")))
}

/// A turn from another server loses the fields that only that one knows, and gets ids that every server takes.
fn for_server<'a>(turn: &'a Turn, place: usize, format: Format, server: Option<&str>) -> Cow<'a, Turn> {
    let original = turn.original.as_ref().filter(|original| original.format == format);
    let is_own = |origin: Option<&str>| server.is_some() && (origin.is_none() || origin == server);
    // Calls that are written in the text are the same on any server.
    if original.is_some_and(|original| format == Format::Prompt || is_own(original.server.as_deref())) {
        return Cow::Borrowed(turn);
    }
    let mut turn = Turn::new(&turn.text, turn.calls.clone());
    for (index, call) in turn.calls.iter_mut().enumerate() {
        call.id = format!("c{place:05}{index:03}");
    }
    Cow::Owned(turn)
}
