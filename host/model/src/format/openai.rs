//! OpenAI Chat Completions, and the servers that copy it.

use serde_json::{Value, json};
use toolcell_core::ToolSpec;

use super::{Format, Output, Wire};
use crate::dialect::{self, Dialect};
use crate::json::{assign, content_text, drop_sdk_fields, items, member, take_items, text};
use crate::{Call, Finish, Tokens, Turn};

pub(super) struct OpenAi;

impl Wire for OpenAi {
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
        turn.usage = Tokens::read(&reply["usage"], &["prompt_tokens"], &["completion_tokens"]);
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
            Value::Null if calls.is_empty() => turn.text.as_str().into(),
            content => content,
        };
        assign(&mut message, json!({"role": "assistant", "tool_calls": calls}));
        drop_sdk_fields(&mut message);
        // An empty `tool_calls` is refused.
        message.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| *value != json!([])));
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
