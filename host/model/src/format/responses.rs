//! OpenAI's Responses API.

use serde_json::{Value, json};
use toolcell_core::ToolSpec;

use super::{Codec, Format, Output};
use crate::dialect::{self, Dialect};
use crate::json::{assign, drop_sdk_fields, items, of_type, take_items, text};
use crate::tokens::UsageFields;
use crate::{Call, Finish, Turn};

const USAGE: UsageFields = UsageFields {
    input: &["/input_tokens"],
    output: &["/output_tokens"],
    cached: &["/input_tokens_details/cached_tokens"],
    cache_write: &["/input_tokens_details/cache_write_tokens"],
};

pub(super) struct Responses;

impl Codec for Responses {
    fn dialect(&self) -> &'static Dialect {
        &dialect::OPENAI
    }

    fn definition(&self, tool: &ToolSpec, schema: Value, strict: bool) -> Value {
        // Without `strict: false`, the server turns strict mode on where it can.
        json!({
            "type": "function", "name": tool.name, "description": tool.description, "parameters": schema,
            "strict": strict,
        })
    }

    fn read<'a>(&self, reply: &'a Value) -> Result<(Turn, &'a Value), &'static str> {
        let output = reply.get("output").unwrap_or(reply);
        let all = if output["type"] == "function_call" { std::slice::from_ref(output) } else { items(output) };
        let is_output = |item: &Value| item["type"].is_string() && item["role"] != "user";
        if !output.is_array() && all.is_empty() || !all.iter().all(is_output) {
            return Err(r#"a response with "output", or the array of its items"#);
        }
        let calls = all.iter().filter(|item| item["type"] == "function_call");
        let cut_short = calls.clone().any(|call| matches!(text(&call["status"]), "incomplete" | "in_progress"));
        let mut parts = of_type(output, "message").flat_map(|message| items(&message["content"]));
        let mut turn = Turn::new(
            parts.clone().flat_map(|part| [text(&part["text"]), text(&part["refusal"])]).collect::<String>(),
            calls.map(|call| Call::read(&call["call_id"], &call["name"], call.get("arguments"))).collect(),
        );
        turn.finish = match (text(&reply["status"]), text(&reply["incomplete_details"]["reason"])) {
            (_, "content_filter") => Finish::Refused,
            (_, "max_output_tokens") => Finish::Length,
            _ if cut_short => Finish::Length,
            _ if parts.any(|part| part["type"] == "refusal") => Finish::Refused,
            ("" | "completed", _) => Finish::Complete,
            _ => Finish::Other,
        };
        turn.explain(&[&reply["incomplete_details"]["reason"]]);
        turn.usage = USAGE.read(&reply["usage"]);
        Ok((turn, output))
    }

    fn replay(&self, turn: &Turn) -> Vec<Value> {
        let mut items = match turn.original(Format::OpenAiResponses) {
            Some(item) if item.is_object() => vec![item],
            Some(mut items) => take_items(&mut items),
            None => turn.block_templates(
                json!({"type": "message", "role": "assistant", "content": turn.text}),
                &json!({"type": "function_call"}),
            ),
        };
        for (slot, call) in items.iter_mut().filter(|item| item["type"] == "function_call").zip(&turn.calls) {
            assign(slot, json!({"call_id": call.id, "name": call.replayed_name(), "arguments": call.replayed_text()}));
        }
        for item in &mut items {
            drop_sdk_fields(item);
            item.get_mut("content").and_then(Value::as_array_mut).into_iter().flatten().for_each(drop_sdk_fields);
        }
        // Reasoning is refused without the item that it led to.
        while items.pop_if(|item| item["type"] == "reasoning").is_some() {}
        items
    }

    fn results(&self, outputs: &[Output<'_>]) -> Vec<Value> {
        let item = |output: &Output<'_>| {
            let mut content = Value::from(output.labelled_text());
            if !output.images.is_empty() {
                content = output.blocks(
                    json!({"type": "input_text", "text": content}),
                    |image| json!({"type": "input_image", "image_url": image.url(), "detail": "auto"}),
                );
            }
            json!({"type": "function_call_output", "call_id": output.call.id, "output": content})
        };
        outputs.iter().map(item).collect()
    }
}
