//! Anthropic's Messages API.

use std::collections::HashSet;

use serde_json::{Value, json};
use toolcell_core::ToolSpec;

use super::{Codec, Format, Output};
use crate::dialect::{self, Dialect};
use crate::json::{assign, content_text, drop_sdk_fields, items, take_items, text};
use crate::tokens::UsageFields;
use crate::{Call, Finish, Turn};

const USAGE: UsageFields = UsageFields {
    input: &["/input_tokens", "/cache_creation_input_tokens", "/cache_read_input_tokens"],
    output: &["/output_tokens"],
    cached: &["/cache_read_input_tokens"],
    cache_write: &["/cache_creation_input_tokens"],
};

pub(super) struct Anthropic;

impl Codec for Anthropic {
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
        let calls = items(content)[last_fallback(items(content))..].iter().filter(|block| block["type"] == "tool_use");
        let calls = calls.map(|call| Call::read(&call["id"], &call["name"], call.get("input")));
        let mut turn = Turn::new(content_text(content), calls.collect());
        turn.finish = match text(&reply["stop_reason"]) {
            "" | "end_turn" | "tool_use" | "stop_sequence" => Finish::Complete,
            "pause_turn" | "compaction" => Finish::Paused,
            "max_tokens" | "model_context_window_exceeded" => Finish::Length,
            "refusal" => Finish::Refused,
            "schema_enforcement_failed" => Finish::Malformed,
            _ => Finish::Other,
        };
        turn.explain(&[
            &reply["stop_reason"],
            &reply["stop_details"]["category"],
            &reply["stop_details"]["explanation"],
        ]);
        turn.usage = USAGE.read(&reply["usage"]);
        Ok((turn, content))
    }

    fn replay(&self, turn: &Turn) -> Vec<Value> {
        let mut blocks = match turn.original(Format::Anthropic).filter(Value::is_array) {
            Some(mut blocks) => take_items(&mut blocks),
            None => turn.block_templates(json!({"type": "text", "text": turn.text}), &json!({"type": "tool_use"})),
        };
        drop_declined(&mut blocks, turn.calls.len());
        for (slot, call) in blocks.iter_mut().filter(|block| block["type"] == "tool_use").zip(&turn.calls) {
            assign(slot, json!({"id": call.id, "name": call.replayed_name(), "input": call.replayed_object()}));
        }
        blocks.iter_mut().for_each(drop_sdk_fields);
        // The API refuses blank text, unsigned thinking, a finished turn that ends in thinking, and an empty message.
        blocks.retain(|block| match text(&block["type"]) {
            "text" => !text(&block["text"]).trim().is_empty(),
            "thinking" => !text(&block["signature"]).is_empty(),
            _ => true,
        });
        while turn.finish != Finish::Paused
            && blocks.pop_if(|block| text(&block["type"]).ends_with("thinking")).is_some()
        {}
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

/// Where the model that finished the turn took over from one that declined it, or else 0.
fn last_fallback(blocks: &[Value]) -> usize {
    blocks.iter().rposition(|block| block["type"] == "fallback").unwrap_or(0)
}

/// Removes what must not go back of a model that declined: its thinking, and its calls that have no result.
fn drop_declined(blocks: &mut Vec<Value>, answered_calls: usize) {
    let answered_by_server: HashSet<_> = blocks.iter().map(|block| text(&block["tool_use_id"]).to_owned()).collect();
    // A stored turn may have results for all its calls, so they are counted.
    let mut unanswered =
        0..blocks.iter().filter(|block| block["type"] == "tool_use").count().saturating_sub(answered_calls);
    let fallback = last_fallback(blocks);
    let kept = blocks.split_off(fallback);
    blocks.retain(|block| match text(&block["type"]) {
        "thinking" | "redacted_thinking" | "connector_text" => false,
        "tool_use" => unanswered.next().is_none(),
        "server_tool_use" | "mcp_tool_use" => answered_by_server.contains(text(&block["id"])),
        _ => true,
    });
    blocks.extend(kept);
}
