//! The events of Anthropic's Messages API.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Assembler, EventSink};
use crate::ModelError;
use crate::json::{append, member, push, text};

#[derive(Default)]
pub(super) struct Messages {
    blocks: BTreeMap<Option<u64>, Block>,
    stop_reason: Option<String>,
    stop_details: Value,
    usage: Value,
}

struct Block {
    json: Value,
    input: String,
    /// Its index among the calls, if it is one.
    call: Option<usize>,
}

impl Assembler for Messages {
    fn take(&mut self, event: Value, out: &mut EventSink<'_>) -> Result<bool, ModelError> {
        let index = event["index"].as_u64();
        match text(&event["type"]) {
            "message_start" => self.count(&event["message"]["usage"]),
            "content_block_start" => {
                let json = event["content_block"].clone();
                if json["type"] == "fallback" {
                    out.drop_calls("the model declined and another took over");
                }
                let call = (json["type"] == "tool_use").then(|| out.call(text(&json["name"]))).transpose()?;
                out.text(text(&json["text"]));
                out.thinking(text(&json["thinking"]));
                self.blocks.insert(index, Block { json, input: String::new(), call });
            }
            "content_block_delta" => {
                self.blocks.get_mut(&index).into_iter().for_each(|block| block.add(&event["delta"], out))
            }
            "content_block_stop" if event["incomplete"] == true => _ = self.blocks.remove(&index),
            "message_delta" => {
                if event["delta"]["stop_details"].is_object() {
                    self.stop_details = event["delta"]["stop_details"].clone();
                }
                self.count(&event["usage"]);
                self.stop_reason =
                    event["delta"]["stop_reason"].as_str().map(str::to_owned).or(self.stop_reason.take());
            }
            _ => {}
        }
        Ok(event["type"] == "message_stop")
    }

    fn response(self: Box<Self>) -> Option<Value> {
        let mut response =
            json!({"stop_reason": self.stop_reason?, "stop_details": self.stop_details, "usage": self.usage});
        response["content"] = self.blocks.into_values().map(Block::into_json).collect();
        Some(response)
    }
}

impl Messages {
    /// Each count is a running total.
    fn count(&mut self, usage: &Value) {
        for (key, count) in usage.as_object().into_iter().flatten().filter(|(_, count)| count.is_u64()) {
            *member(&mut self.usage, key) = count.clone();
        }
    }
}

impl Block {
    fn add(&mut self, delta: &Value, out: &mut EventSink<'_>) {
        match text(&delta["type"]) {
            "text_delta" => {
                append(&mut self.json, "text", text(&delta["text"]));
                out.text(text(&delta["text"]));
            }
            "thinking_delta" => {
                append(&mut self.json, "thinking", text(&delta["thinking"]));
                out.thinking(text(&delta["thinking"]));
            }
            "input_json_delta" => {
                self.input.push_str(text(&delta["partial_json"]));
                self.call.into_iter().for_each(|index| out.arguments(index, text(&delta["partial_json"])));
            }
            "signature_delta" => *member(&mut self.json, "signature") = delta["signature"].clone(),
            "compaction_delta" => {
                for key in ["content", "encrypted_content"] {
                    *member(&mut self.json, key) = delta[key].clone();
                }
            }
            "citations_delta" => push(&mut self.json, "citations", delta["citation"].clone()),
            _ => {}
        }
    }

    fn into_json(mut self) -> Value {
        if !self.input.is_empty() {
            // A call's input stays text, for the host to parse and repair.
            *member(&mut self.json, "input") = match self.call {
                Some(_) => self.input.into(),
                None => serde_json::from_str(&self.input).unwrap_or_else(|_| json!({})),
            };
        }
        self.json
    }
}
