//! Gemini's stream, in which each event is a response with some more parts.

use serde_json::{Value, json};

use super::{Assembler, EventSink};
use crate::ModelError;
use crate::json::{append, items, member, text};

#[derive(Default)]
pub(super) struct Gemini {
    parts: Vec<Value>,
    /// The fields of the candidate beside its content.
    candidate: Value,
    /// The fields of the response beside its candidates.
    response: Value,
    /// The counts of the turn's earlier responses.
    earlier_usage: Vec<Value>,
}

impl Assembler for Gemini {
    fn take(&mut self, chunk: Value, out: &mut EventSink<'_>) -> Result<bool, ModelError> {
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
                let arguments =
                    call.get("args").map(|args| args.as_str().map_or_else(|| args.to_string(), str::to_owned));
                out.arguments(index, &arguments.unwrap_or_default());
            }
            match self.parts.last_mut() {
                _ if is_only_text(part) && piece.is_empty() => {}
                Some(last) if is_only_text(last) && is_only_text(part) && last["thought"] == part["thought"] => {
                    append(last, "text", piece);
                }
                _ => self.parts.push(part.clone()),
            }
        }
        for key in ["finishReason", "finishMessage", "continuationToken"] {
            if candidate[key].is_string() {
                *member(&mut self.candidate, key) = candidate[key].clone();
            }
        }
        for key in ["usageMetadata", "promptFeedback"].into_iter().filter(|key| chunk[key].is_object()) {
            *member(&mut self.response, key) = chunk[key].clone();
        }
        Ok(false)
    }

    fn response(mut self: Box<Self>) -> Option<Value> {
        let ended =
            self.candidate["finishReason"].is_string() || self.response["promptFeedback"]["blockReason"].is_string();
        for (key, count) in self.earlier_usage.iter().filter_map(Value::as_object).flatten() {
            let total = member(member(&mut self.response, "usageMetadata"), key);
            *total = total.as_u64().unwrap_or(0).saturating_add(count.as_u64().unwrap_or(0)).into();
        }
        *member(&mut self.candidate, "content") = json!({"parts": self.parts});
        *member(&mut self.response, "candidates") = json!([self.candidate]);
        ended.then_some(self.response)
    }

    #[cfg(feature = "clients")]
    fn resume(&mut self) -> Result<Option<String>, ModelError> {
        const MAX_RESPONSES: usize = 32;

        let token = text(&self.candidate["continuationToken"]).to_owned();
        if self.candidate["finishReason"] != "CONTINUATION" || token.is_empty() {
            return Ok(None);
        }
        self.candidate = Value::Null;
        self.earlier_usage.push(member(&mut self.response, "usageMetadata").take());
        if self.earlier_usage.len() == MAX_RESPONSES {
            return Err(ModelError::bad_reply(format!(
                "the model's turn has not ended after {MAX_RESPONSES} responses"
            )));
        }
        Ok(Some(token))
    }
}

/// A part with a signature must go back as it came, so only these are joined.
fn is_only_text(part: &Value) -> bool {
    part.as_object().is_some_and(|fields| fields.keys().all(|key| key == "text" || key == "thought"))
}
