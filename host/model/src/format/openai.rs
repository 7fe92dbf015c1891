//! OpenAI Chat Completions, and the servers that copy it.

use serde_json::{Value, json};
use toolcell_core::ToolSpec;

use super::{Codec, Format, Output};
use crate::dialect::{self, Dialect};
use crate::json::{assign, content_text, drop_sdk_fields, items, member, take_items, text};
use crate::tokens::UsageFields;
use crate::{Call, Finish, Turn};

const USAGE: UsageFields = UsageFields {
    input: &["/prompt_tokens"],
    output: &["/completion_tokens"],
    cached: &["/prompt_tokens_details/cached_tokens", "/prompt_cache_hit_tokens", "/cached_tokens"],
    cache_write: &["/prompt_tokens_details/cache_write_tokens", "/cache_creation_input_tokens"],
};

pub(super) struct OpenAi;

impl Codec for OpenAi {
    fn dialect(&self) -> &'static Dialect {
        &dialect::OPENAI
    }

    fn definition(&self, tool: &ToolSpec, schema: Value, strict: bool) -> Value {
        let mut function = json!({"name": tool.name, "description": tool.description, "parameters": schema});
        if strict {
            function["strict"] = true.into();
        }
        json!({"type": "function", "function": function})
    }

    fn read<'a>(&self, reply: &'a Value) -> Result<(Turn, &'a Value), &'static str> {
        let choice = reply["choices"].get(0).unwrap_or(reply);
        let message = choice.get("message").unwrap_or(choice);
        if message["role"] != "assistant" && !message["tool_calls"].is_array() {
            return Err(r#"a response with "choices", or a message whose "role" is "assistant""#);
        }
        let calls = items(&message["tool_calls"])
            .iter()
            .map(|call| Call::read(&call["id"], &call["function"]["name"], call["function"].get("arguments")));
        let refusal = text(&message["refusal"]);
        let mut turn = Turn::new(content_text(&message["content"]) + refusal, calls.collect());
        // Ollama's own API gives the same message, with the reason under another name.
        turn.finish = match text(choice.get("finish_reason").unwrap_or(&choice["done_reason"])) {
            _ if !refusal.is_empty() => Finish::Refused,
            "" | "stop" | "tool_calls" | "function_call" | "eos" | "eos_token" | "end_turn" => Finish::Complete,
            "length" | "model_length" => Finish::Length,
            "content_filter" => Finish::Refused,
            _ => Finish::Other,
        };
        let native = choice.get("native_finish_reason").filter(|native| **native != choice["finish_reason"]);
        turn.explain(&[
            if refusal.is_empty() { &choice["finish_reason"] } else { &message["refusal"] },
            native.unwrap_or(&Value::Null),
        ]);
        turn.usage = USAGE.read(&reply["usage"]);
        Ok((turn, message))
    }

    fn replay(&self, turn: &Turn) -> Vec<Value> {
        let mut message = turn.original(Format::OpenAi).unwrap_or_else(|| json!({"content": turn.text}));
        let mut calls = take_items(member(&mut message, "tool_calls"));
        calls.resize(turn.calls.len(), Value::Null);
        for (slot, call) in calls.iter_mut().zip(&turn.calls) {
            let function = json!({"name": call.replayed_name(), "arguments": call.replayed_text()});
            assign(slot, json!({"id": call.id, "type": "function", "function": function, "index": null}));
            drop_sdk_fields(slot);
        }
        let content = match message["content"].take() {
            // Mistral refuses a message with neither text nor calls.
            _ if calls.is_empty() && turn.text.is_empty() => "[no answer]".into(),
            Value::Null if calls.is_empty() => turn.text.as_str().into(),
            content => content,
        };
        assign(&mut message, json!({"role": "assistant", "tool_calls": calls}));
        drop_sdk_fields(&mut message);
        // An empty `tool_calls` is refused.
        message
            .as_object_mut()
            .into_iter()
            .for_each(|fields| fields.retain(|key, value| goes_back(key) && *value != json!([])));
        message["content"] = content;
        vec![message]
    }

    fn results(&self, outputs: &[Output<'_>]) -> Vec<Value> {
        let (mut messages, mut images) = (Vec::new(), Vec::new());
        for output in outputs {
            messages.push(json!({"role": "tool", "tool_call_id": output.call.id, "content": output.labelled_text()}));
            for image in &output.images {
                let origin = format!("An image from the tool {} (call {}):", output.call.name, output.call.id);
                images.push(json!({"type": "text", "text": origin}));
                images.push(json!({"type": "image_url", "image_url": {"url": image.url()}}));
            }
        }
        // A tool message cannot hold an image, and nothing may stand between two of them.
        messages.extend((!images.is_empty()).then(|| json!({"role": "user", "content": images})));
        messages
    }
}

/// Whether a field of the model's message belongs in a request. Groq refuses its own `channel` there.
fn goes_back(field: &str) -> bool {
    let holds_thinking =
        ["reasoning", "thinking", "thought", "signature", "encrypted"].iter().any(|word| field.contains(word));
    holds_thinking
        || matches!(
            field,
            "role" | "name" | "tool_calls" | "refusal" | "audio" | "extra_content" | "provider_specific_fields"
        )
}

/// Puts a message of the assistant wherever the user's follows a tool's, which Mistral's models refuse.
pub(crate) fn separate_results_from_user(messages: Vec<Value>) -> Vec<Value> {
    let mut separated = Vec::<Value>::new();
    for message in messages {
        if message["role"] == "user" && separated.last().is_some_and(|last| last["role"] == "tool") {
            separated.push(json!({"role": "assistant", "content": "I have the tool results."}));
        }
        separated.push(message);
    }
    separated
}
