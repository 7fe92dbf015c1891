//! Chat Completions chunks, as OpenAI sends them and as compatible servers do.

use serde_json::{Value, json};

use super::{Assembler, EventSink};
use crate::ModelError;
use crate::json::{Nesting, append, assign, content_text, items, member, of_type, push, text};

#[derive(Default)]
pub(super) struct Chat {
    message: Value,
    /// Mistral's, which comes as chunks of the content.
    thinking: Value,
    calls: Vec<OpenCall>,
    finish_reason: Option<String>,
    native_finish_reason: Value,
    usage: Value,
}

impl Assembler for Chat {
    fn take(&mut self, mut chunk: Value, out: &mut EventSink<'_>) -> Result<bool, ModelError> {
        if chunk["usage"].is_object() {
            self.usage = chunk["usage"].take();
        }
        let choice = &chunk["choices"][0];
        for (key, value) in choice["delta"].as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
            match key.as_str() {
                "content" | "refusal" => {
                    for chunk in of_type(value, "thinking") {
                        let piece = content_text(&chunk["thinking"]);
                        append(&mut self.thinking, "thinking", &piece);
                        copy_unknown_fields(&mut self.thinking, chunk, &["thinking"]);
                        out.thinking(&piece);
                    }
                    let piece = content_text(value);
                    append(&mut self.message, key, &piece);
                    out.text(&piece);
                }
                "reasoning" | "reasoning_content" => {
                    append(&mut self.message, key, text(value));
                    if key == "reasoning_content" || choice["delta"]["reasoning_content"].is_null() {
                        out.thinking(text(value));
                    }
                }
                "reasoning_details" => items(value).iter().for_each(|detail| self.take_detail(detail)),
                "tool_calls" => items(value).iter().try_for_each(|delta| self.take_call(delta, out))?,
                _ => *member(&mut self.message, key) = value.clone(),
            }
        }
        match text(&choice["finish_reason"]) {
            "" => {}
            "error" => {
                let unexplained = json!({"type": "server_error", "message": "the turn ended in an error"});
                return Err(ModelError::from_provider(None, choice.get("error").unwrap_or(&unexplained)));
            }
            // Some proxies add a `stop` after the real reason.
            "stop" if self.finish_reason.is_some() => {}
            reason => {
                self.finish_reason = Some(reason.to_owned());
                self.native_finish_reason = choice["native_finish_reason"].clone();
            }
        }
        Ok(false)
    }

    fn response(mut self: Box<Self>) -> Option<Value> {
        let choice = json!({"finish_reason": self.finish_reason?, "native_finish_reason": self.native_finish_reason});
        let mut response = json!({"choices": [choice], "usage": self.usage});
        if self.thinking.is_object() {
            self.thinking["thinking"] = json!([{"type": "text", "text": self.thinking["thinking"]}]);
            let said = text(&self.message["content"]);
            let said = (!said.is_empty()).then(|| json!({"type": "text", "text": said}));
            *member(&mut self.message, "content") = [self.thinking].into_iter().chain(said).collect();
        }
        *member(&mut self.message, "tool_calls") = self.calls.into_iter().map(OpenCall::into_json).collect();
        response["choices"][0]["message"] = self.message;
        Some(response)
    }
}

impl Chat {
    /// OpenRouter sends each entry of `reasoning_details` in pieces, and wants it back whole.
    fn take_detail(&mut self, piece: &Value) {
        let joined = ["text", "summary"].into_iter().find(|key| piece["type"] == format!("reasoning.{key}"));
        let last = member(&mut self.message, "reasoning_details").as_array_mut().and_then(|all| all.last_mut());
        match (joined, last.filter(|last| last["type"] == piece["type"] && last["index"] == piece["index"])) {
            (Some(key), Some(last)) => {
                append(last, key, text(&piece[key]));
                copy_unknown_fields(last, piece, &[key]);
            }
            _ => push(&mut self.message, "reasoning_details", piece.clone()),
        }
    }

    fn take_call(&mut self, json: &Value, out: &mut EventSink<'_>) -> Result<(), ModelError> {
        let arguments = &json["function"]["arguments"];
        let parsed = (!arguments.is_string() && !arguments.is_null()).then(|| arguments.to_string());
        let delta = Delta {
            index: json["index"].as_u64(),
            id: text(&json["id"]),
            name: text(&json["function"]["name"]),
            arguments: parsed.as_deref().unwrap_or(text(arguments)),
        };
        // The latest call with this index and id, else the latest with this index. Either may be missing.
        let mut candidates =
            self.calls.iter().enumerate().filter(|(_, call)| delta.index.is_none() || call.index == delta.index);
        let by_id = candidates.clone().rfind(|(_, call)| !delta.id.is_empty() && call.id == delta.id);
        let at = match by_id.or_else(|| candidates.next_back()).filter(|(_, call)| call.is_continued_by(&delta)) {
            Some((at, _)) => at,
            None => {
                self.calls.push(OpenCall { index: delta.index, ..OpenCall::default() });
                out.call(delta.name)?
            }
        };
        let call = &mut self.calls[at];
        call.add(&delta);
        call.came_parsed = call.came_parsed || parsed.is_some();
        copy_unknown_fields(&mut call.others, json, &["index", "id", "function"]);
        out.arguments(at, delta.arguments);
        Ok(())
    }
}

/// Copies fields such as signatures, which the server wants back.
fn copy_unknown_fields(target: &mut Value, piece: &Value, known: &[&str]) {
    for (key, value) in piece.as_object().into_iter().flatten() {
        if !known.contains(&key.as_str()) && !value.is_null() && value != "" {
            *member(target, key) = value.clone();
        }
    }
}

/// One entry of `tool_calls`. What is absent is empty.
struct Delta<'a> {
    index: Option<u64>,
    id: &'a str,
    name: &'a str,
    arguments: &'a str,
}

#[derive(Default)]
struct OpenCall {
    index: Option<u64>,
    id: String,
    name: String,
    arguments: String,
    nesting: Nesting,
    came_parsed: bool,
    others: Value,
}

impl OpenCall {
    /// Servers give every call the same index, every piece a new id, or every piece the name again.
    fn is_continued_by(&self, delta: &Delta<'_>) -> bool {
        let same_id = delta.id.is_empty() || delta.id == self.id;
        if delta.name.is_empty() || self.name.is_empty() {
            true
        } else if delta.name != self.name {
            same_id && !self.id.is_empty() && self.arguments.is_empty()
        } else if self.nesting.is_open() || self.arguments.is_empty() && !delta.arguments.is_empty() {
            true
        } else {
            // With no ids to go by, only different arguments tell a second call from a copy of the first.
            same_id && (!self.id.is_empty() || self.arguments.ends_with(delta.arguments))
        }
    }

    fn add(&mut self, delta: &Delta<'_>) {
        if self.id.is_empty() {
            delta.id.clone_into(&mut self.id);
        }
        if !delta.name.is_empty() {
            delta.name.clone_into(&mut self.name);
        }
        // Some servers resend all the arguments so far, but that looks the same as a nested object, so always append.
        self.arguments.push_str(delta.arguments);
        delta.arguments.bytes().for_each(|byte| self.nesting.feed(byte));
    }

    fn into_json(mut self) -> Value {
        // Arguments that came as an object stay one, since repair trusts only the model's own spelling of a number.
        let parsed = self.came_parsed.then(|| serde_json::from_str(&self.arguments).ok()).flatten();
        assign(&mut self.others, json!({"id": self.id, "function": {"name": self.name}}));
        self.others["function"]["arguments"] = parsed.unwrap_or(Value::String(self.arguments));
        self.others
    }
}
