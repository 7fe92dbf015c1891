//! Gemini's stream, in which each event is a response with some more parts.

use serde_json::{Value, json};

use super::{Assembler, Out};
use crate::ModelError;
use crate::json::{append, items, member, text};

#[derive(Default)]
pub(super) struct Gemini {
    parts: Vec<Value>,
    finish_reason: Value,
    /// The fields of the response beside its candidates.
    response: Value,
}

impl Assembler for Gemini {
    fn take(&mut self, chunk: Value, out: &mut Out<'_>) -> Result<bool, ModelError> {
        let candidate = &chunk["candidates"][0];
        for part in items(&candidate["content"]["parts"]) {
            let piece = text(&part["text"]);
            if part["thought"] == true {
                out.thinking(piece)
            } else {
                out.text(piece)
            }
            if let Some(call) = part["functionCall"].as_object() {
                let index = out.call(call.get("name").map_or("", text))?;
                out.arguments(index, &call.get("args").map(Value::to_string).unwrap_or_default());
            }
            match self.parts.last_mut() {
                _ if is_only_text(part) && piece.is_empty() => {}
                Some(last) if is_only_text(last) && is_only_text(part) && last["thought"] == part["thought"] => {
                    append(last, "text", piece);
                }
                _ => self.parts.push(part.clone()),
            }
        }
        if candidate["finishReason"].is_string() {
            self.finish_reason = candidate["finishReason"].clone();
        }
        for key in ["usageMetadata", "promptFeedback"].into_iter().filter(|key| chunk[key].is_object()) {
            *member(&mut self.response, key) = chunk[key].clone();
        }
        Ok(false)
    }

    fn response(mut self: Box<Self>) -> Option<Value> {
        let ended = self.finish_reason.is_string() || self.response["promptFeedback"]["blockReason"].is_string();
        *member(&mut self.response, "candidates") =
            json!([{"content": {"parts": self.parts}, "finishReason": self.finish_reason}]);
        ended.then_some(self.response)
    }
}

/// A part with a signature must go back as it came, so only these are joined.
fn is_only_text(part: &Value) -> bool {
    part.as_object().is_some_and(|fields| fields.keys().all(|key| key == "text" || key == "thought"))
}
