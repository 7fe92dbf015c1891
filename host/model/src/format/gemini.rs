//! Gemini's `generateContent`.

use serde_json::{Value, json};
use toolcell_core::ToolSpec;

use super::{Codec, Format, Output};
use crate::dialect::{self, Dialect};
use crate::json::{assign, items, take_items, text};
use crate::tokens::UsageFields;
use crate::{Call, Finish, Turn};

const USAGE: UsageFields = UsageFields {
    input: &["/promptTokenCount", "/prompt_token_count"],
    output: &["/candidatesTokenCount", "/thoughtsTokenCount", "/candidates_token_count", "/thoughts_token_count"],
    cached: &["/cachedContentTokenCount", "/cached_content_token_count"],
    cache_write: &[],
};

pub(super) struct Gemini;

impl Codec for Gemini {
    fn dialect(&self) -> &'static Dialect {
        &dialect::GEMINI
    }

    fn definition(&self, tool: &ToolSpec, schema: Value, _strict: bool) -> Value {
        json!({"name": tool.name, "description": tool.description, "parametersJsonSchema": schema})
    }

    fn tools(&self, definitions: Vec<Value>) -> Value {
        if definitions.is_empty() { json!([]) } else { json!([{"functionDeclarations": definitions}]) }
    }

    fn read<'a>(&self, reply: &'a Value) -> Result<(Turn, &'a Value), &'static str> {
        let candidate = reply["candidates"].get(0).unwrap_or(reply);
        let parts = &candidate.get("content").unwrap_or(candidate)["parts"];
        let reason = text(field(candidate, "finishReason", "finish_reason"));
        let feedback = field(reply, "promptFeedback", "prompt_feedback");
        let blocked = field(feedback, "blockReason", "block_reason");
        if !parts.is_array() && reason.is_empty() && blocked.is_null() {
            return Err(r#"a response with "candidates", or a content with "parts""#);
        }
        let said = items(parts).iter().filter(|part| part["thought"] != true).map(|part| text(&part["text"]));
        let calls = items(parts).iter().filter_map(|part| Some(&part[call_key(part)?])).map(|call| Call {
            paired_by_order: text(&call["id"]).is_empty(),
            ..Call::read(&call["id"], &call["name"], call.get("args").filter(|args| !args.is_null()))
        });
        let mut turn = Turn::new(said.collect::<String>(), calls.collect());
        turn.finish = match reason {
            _ if !blocked.is_null() => Finish::Refused,
            "" | "STOP" => Finish::Complete,
            "CONTINUATION" if turn.calls.is_empty() => Finish::Paused,
            "MAX_TOKENS" | "CONTINUATION" => Finish::Length,
            "SAFETY"
            | "RECITATION"
            | "BLOCKLIST"
            | "PROHIBITED_CONTENT"
            | "SPII"
            | "IMAGE_SAFETY"
            | "IMAGE_PROHIBITED_CONTENT" => Finish::Refused,
            "MALFORMED_FUNCTION_CALL" | "MALFORMED_RESPONSE" | "UNEXPECTED_TOOL_CALL" => Finish::Malformed,
            _ => Finish::Other,
        };
        let (message, block_message) = (
            field(candidate, "finishMessage", "finish_message"),
            field(feedback, "blockReasonMessage", "block_reason_message"),
        );
        turn.explain(&[&reason.into(), message, blocked, block_message]);
        turn.usage = USAGE.read(field(reply, "usageMetadata", "usage_metadata"));
        Ok((turn, parts))
    }

    fn replay(&self, turn: &Turn) -> Vec<Value> {
        let mut parts = match turn.original(Format::Gemini) {
            Some(mut parts) => take_items(&mut parts),
            // Gemini refuses a call without a signature, and offers this one for calls that it did not make.
            None => turn.block_templates(
                json!({"text": turn.text}),
                &json!({"functionCall": {}, "thoughtSignature": "skip_thought_signature_validator"}),
            ),
        };
        let slots = parts.iter_mut().filter_map(|part| call_key(part).and_then(|key| part.get_mut(key)));
        for (slot, call) in slots.zip(&turn.calls) {
            assign(slot, with_name_and_id(call, json!({"args": call.replayed_object()})));
        }
        Vec::from_iter((!parts.is_empty()).then(|| json!({"role": "model", "parts": parts})))
    }

    fn results(&self, outputs: &[Output<'_>]) -> Vec<Value> {
        let part = |output: &Output<'_>| {
            let key = if output.is_error { "error" } else { "output" };
            let mut text = output.text.clone();
            if outputs.len() > 1 && !output.images.is_empty() {
                text += &format!(
                    "\n[Of the images after the results, the next {} came with this one.]",
                    output.images.len()
                );
            }
            json!({"functionResponse": with_name_and_id(output.call, json!({"response": {key: text}}))})
        };
        // The 2.x models refuse an image inside a `functionResponse`.
        let images = outputs.iter().flat_map(|output| &output.images);
        let images = images.map(|image| json!({"inlineData": {"mimeType": image.mime_type, "data": image.base64}}));
        vec![json!({"role": "user", "parts": Value::from_iter(outputs.iter().map(part).chain(images))})]
    }
}

/// The API writes keys in camel case, and its Python SDK dumps them in snake case.
fn field<'a>(object: &'a Value, camel: &str, snake: &str) -> &'a Value {
    object.get(camel).unwrap_or(&object[snake])
}

fn call_key(part: &Value) -> Option<&'static str> {
    ["functionCall", "function_call"].into_iter().find(|key| part[key].is_object())
}

/// `object` with the call's name, and with its id if Gemini knows of one.
fn with_name_and_id(call: &Call, mut object: Value) -> Value {
    object["name"] = call.replayed_name().into();
    if !call.paired_by_order {
        object["id"] = call.id.as_str().into();
    }
    object
}
