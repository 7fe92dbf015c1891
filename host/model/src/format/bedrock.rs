//! Amazon Bedrock's Converse API.

use serde_json::{Value, json};
use toolcell_core::ToolSpec;

use super::{Codec, Format, Output};
use crate::dialect::{self, Dialect};
use crate::json::{assign, items, take_items, text};
use crate::tokens::UsageFields;
use crate::{Call, Finish, Turn};

const USAGE: UsageFields = UsageFields {
    input: &["/inputTokens", "/cacheReadInputTokens", "/cacheWriteInputTokens"],
    output: &["/outputTokens"],
    cached: &["/cacheReadInputTokens"],
    cache_write: &["/cacheWriteInputTokens"],
};

pub(super) struct Bedrock;

impl Codec for Bedrock {
    /// Bedrock passes schemas on to the model behind it, and Anthropic's rules are the narrowest.
    fn dialect(&self) -> &'static Dialect {
        &dialect::ANTHROPIC
    }

    fn definition(&self, tool: &ToolSpec, schema: Value, strict: bool) -> Value {
        let mut spec = json!({"name": tool.name, "inputSchema": {"json": schema}});
        if !tool.description.is_empty() {
            spec["description"] = tool.description.as_str().into();
        }
        if strict {
            spec["strict"] = true.into();
        }
        json!({"toolSpec": spec})
    }

    fn read<'a>(&self, reply: &'a Value) -> Result<(Turn, &'a Value), &'static str> {
        let content = &reply["output"].get("message").unwrap_or(reply)["content"];
        if !content.is_array() {
            return Err(r#"a response with "output", or a message with "content""#);
        }
        let calls = items(content).iter().filter_map(|block| block.get("toolUse")).filter(|call| is_ours(call));
        let mut turn = Turn::new(
            items(content).iter().map(|block| text(&block["text"])).collect::<String>(),
            calls.map(|call| Call::read(&call["toolUseId"], &call["name"], call.get("input"))).collect(),
        );
        turn.finish = match text(&reply["stopReason"]) {
            "" | "end_turn" | "tool_use" | "stop_sequence" => Finish::Complete,
            "max_tokens" | "model_context_window_exceeded" => Finish::Length,
            "guardrail_intervened" | "content_filtered" => Finish::Refused,
            "malformed_model_output" | "malformed_tool_use" => Finish::Malformed,
            _ => Finish::Other,
        };
        turn.explain(&[&reply["stopReason"]]);
        turn.usage = USAGE.read(&reply["usage"]);
        Ok((turn, content))
    }

    fn replay(&self, turn: &Turn) -> Vec<Value> {
        let mut blocks = match turn.original(Format::Bedrock) {
            Some(mut blocks) => take_items(&mut blocks),
            None => turn.block_templates(json!({"text": turn.text}), &json!({"toolUse": {}})),
        };
        let slots = blocks.iter_mut().filter_map(|block| block.get_mut("toolUse")).filter(|call| is_ours(call));
        for (slot, call) in slots.zip(&turn.calls) {
            assign(slot, json!({"toolUseId": call.id, "name": call.replayed_name(), "input": call.replayed_object()}));
        }
        blocks.retain(|block| block["text"].as_str().is_none_or(|text| !text.trim().is_empty()));
        Vec::from_iter((!blocks.is_empty()).then(|| json!({"role": "assistant", "content": blocks})))
    }

    fn results(&self, outputs: &[Output<'_>]) -> Vec<Value> {
        let block = |output: &Output<'_>| {
            let content = output.blocks(json!({"text": output.text}), |image| {
                let format = image.mime_type.trim_start_matches("image/");
                json!({"image": {"format": format, "source": {"bytes": image.base64}}})
            });
            let mut result = json!({"toolUseId": output.call.id, "content": content});
            // Some models refuse `status`, and a success needs none.
            if output.is_error {
                result["status"] = "error".into();
            }
            json!({"toolResult": result})
        };
        vec![json!({"role": "user", "content": Value::from_iter(outputs.iter().map(block))})]
    }
}

/// Bedrock runs its own tools, and puts their results in the same message.
fn is_ours(tool_use: &Value) -> bool {
    tool_use["type"] != "server_tool_use"
}
