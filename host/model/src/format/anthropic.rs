//! Anthropic's Messages API.

use serde_json::{Value, json};
use toolcell_core::ToolSpec;

use super::{Format, Output, Wire};
use crate::dialect::{self, Dialect};
use crate::json::{assign, content_text, drop_sdk_fields, items, of_type, take_items, text};
use crate::{Call, Finish, Tokens, Turn};

pub(super) struct Anthropic;

impl Wire for Anthropic {
    fn dialect(&self) -> &'static Dialect {
        &dialect::ANTHROPIC
    }

    fn definition(&self, tool: &ToolSpec, schema: Value, strict: bool) -> Value {
        let mut definition = json!({"name": tool.name, "description": tool.description, "input_schema": schema});
        if strict {
            definition["strict"] = true.into();
        }
        definition
    }

    fn read<'a>(&self, reply: &'a Value) -> Result<(Turn, &'a Value), &'static str> {
        let content = reply.get("content").unwrap_or(reply);
        let is_blocks = content.is_array() && items(content).iter().all(|block| block["role"].is_null());
        if !is_blocks && reply["role"] != "assistant" {
            return Err(r#"a message with "content", or the array of its blocks"#);
        }
        let calls = of_type(content, "tool_use").map(|call| Call::read(&call["id"], &call["name"], call.get("input")));
        let mut turn = Turn::new(content_text(content), calls.collect());
        turn.finish = match text(&reply["stop_reason"]) {
            "" | "end_turn" | "tool_use" | "stop_sequence" => Finish::Complete,
            "pause_turn" => Finish::Paused,
            "max_tokens" | "model_context_window_exceeded" => Finish::Length,
            "refusal" => Finish::Refused,
            "schema_enforcement_failed" => Finish::Malformed,
            _ => Finish::Other,
        };
        let input = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"];
        turn.usage = Tokens::read(&reply["usage"], &input, &["output_tokens"]);
        Ok((turn, content))
    }

    fn replay(&self, turn: &Turn) -> Vec<Value> {
        let mut blocks = match turn.original(Format::Anthropic).filter(Value::is_array) {
            Some(mut blocks) => take_items(&mut blocks),
            None => turn.blocks(json!({"type": "text", "text": turn.text}), &json!({"type": "tool_use"})),
        };
        for (slot, call) in blocks.iter_mut().filter(|block| block["type"] == "tool_use").zip(&turn.calls) {
            assign(slot, json!({"id": call.id, "name": call.replayed_name(), "input": call.replayed_object()}));
        }
        blocks.iter_mut().for_each(drop_sdk_fields);
        // Blank text is refused, and so is an empty message.
        blocks.retain(|block| block["type"] != "text" || !text(&block["text"]).trim().is_empty());
        Vec::from_iter((!blocks.is_empty()).then(|| json!({"role": "assistant", "content": blocks})))
    }

    fn results(&self, outputs: &[Output<'_>]) -> Vec<Value> {
        let block = |output: &Output<'_>| {
            let mut content = Value::from(output.text.as_str());
            if !output.images.is_empty() {
                content = output.blocks(json!({"type": "text", "text": content}), |image| {
                    let source = json!({"type": "base64", "media_type": image.mime_type, "data": image.base64});
                    json!({"type": "image", "source": source})
                });
            }
            json!({"type": "tool_result", "tool_use_id": output.call.id, "content": content, "is_error": output.is_error})
        };
        vec![json!({"role": "user", "content": Value::from_iter(outputs.iter().map(block))})]
    }
}
