//! The pi-llm Python library.

use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};
use toolcell_core::ToolSpec;

use super::{Codec, Format, Output};
use crate::dialect::{self, Dialect};
use crate::json::{assign, content_text, of_type, text};
use crate::tokens::UsageFields;
use crate::{Call, Finish, Turn};

const USAGE: UsageFields = UsageFields {
    input: &["/input", "/cacheRead", "/cacheWrite", "/cache_read", "/cache_write"],
    output: &["/output"],
    cached: &["/cacheRead", "/cache_read"],
    cache_write: &["/cacheWrite", "/cache_write"],
};

pub(super) struct Pi;

impl Codec for Pi {
    fn dialect(&self) -> &'static Dialect {
        &dialect::PI
    }

    fn definition(&self, tool: &ToolSpec, schema: Value, _strict: bool) -> Value {
        json!({"name": tool.name, "description": tool.description, "parameters": schema})
    }

    fn read<'a>(&self, reply: &'a Value) -> Result<(Turn, &'a Value), &'static str> {
        let content = &reply["content"];
        if !content.is_array() {
            return Err(r#"an assistant message with "content""#);
        }
        let calls =
            of_type(content, "toolCall").map(|call| Call::read(&call["id"], &call["name"], call.get("arguments")));
        let mut turn = Turn::new(content_text(content), calls.collect());
        turn.finish = match text(reply.get("stopReason").unwrap_or(&reply["stop_reason"])) {
            "" | "stop" | "toolUse" => Finish::Complete,
            "length" => Finish::Length,
            _ => Finish::Other,
        };
        turn.explain(&[&reply["stopReason"], &reply["stop_reason"], &reply["errorMessage"], &reply["error_message"]]);
        turn.usage = USAGE.read(&reply["usage"]);
        Ok((turn, reply))
    }

    fn replay(&self, turn: &Turn) -> Vec<Value> {
        let mut message = turn.original(Format::Pi).unwrap_or_else(|| {
            let content =
                turn.block_templates(json!({"type": "text", "text": turn.text}), &json!({"type": "toolCall"}));
            json!({"role": "assistant", "content": content})
        });
        let blocks = message.get_mut("content").and_then(Value::as_array_mut).into_iter().flatten();
        for (slot, call) in blocks.filter(|block| block["type"] == "toolCall").zip(&turn.calls) {
            assign(slot, json!({"id": call.id, "name": call.replayed_name(), "arguments": call.replayed_object()}));
        }
        vec![message]
    }

    fn results(&self, outputs: &[Output<'_>]) -> Vec<Value> {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        let message = |output: &Output<'_>| {
            let content = output.blocks(
                json!({"type": "text", "text": output.text}),
                |image| json!({"type": "image", "data": image.base64, "mime_type": image.mime_type}),
            );
            json!({
                "role": "toolResult", "tool_call_id": output.call.id, "tool_name": output.call.replayed_name(),
                "content": content, "is_error": output.is_error,
                "timestamp": u64::try_from(now.as_millis()).unwrap_or(u64::MAX),
            })
        };
        outputs.iter().map(message).collect()
    }
}
