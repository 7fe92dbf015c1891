//! The body of a request for the next turn.

use serde_json::{Map, Value, json};

use super::fallbacks::Fallbacks;
use super::history;
use crate::json::{assign, text};
use crate::{Context, Format, FormatError, ToolChoice};

#[derive(PartialEq)]
pub(super) struct Request {
    pub(super) body: Value,
    /// The tool choice in words, if it was added to the messages.
    pub(super) instruction: Option<String>,
}

#[derive(Clone, Debug)]
pub(super) struct Settings {
    pub(super) format: Format,
    pub(super) model: String,
    pub(super) strict: bool,
    pub(super) max_output_tokens: Option<u64>,
    pub(super) fields: Map<String, Value>,
}

impl Settings {
    pub(super) fn request(
        &self,
        context: &Context,
        choice: &ToolChoice,
        server: &str,
        fallbacks: &Fallbacks,
    ) -> Result<Request, FormatError> {
        let Self { format, model, max_output_tokens: max_tokens, .. } = self;
        let definitions = format.define(context.tools(), self.strict)?;
        let has_tools = !context.tools().is_empty() && *format != Format::Prompt;
        let in_words = has_tools && fallbacks.choice_in_words && choice.demands_a_call();
        let sent_choice = if in_words { &ToolChoice::Auto } else { choice };
        let (tools, tool_choice) = has_tools.then(|| (&definitions, tool_choice(*format, sent_choice))).unzip();
        let mut system = context.system().to_owned();
        if *format == Format::Prompt {
            system = format!("{system}\n\n{}\n{}", text(&definitions), choice.instruction()).trim().to_owned();
        }
        let system = Some(system).filter(|system| !system.is_empty());
        // It is a message, since a change to the system prompt would void the cache and the signatures.
        let instruction = in_words.then(|| choice.instruction());
        let server = (!fallbacks.plain_history).then_some(server);
        let mut history = history::messages(*format, context, server, instruction.as_deref());

        // A field that is null is left out below.
        let mut body = match format {
            Format::Gemini => json!({
                "systemInstruction": system.map(|text| json!({"parts": [{"text": text}]})),
                "contents": history, "tools": tools, "toolConfig": tool_choice,
                "generationConfig": max_tokens.map(|tokens| json!({"maxOutputTokens": tokens})),
            }),
            Format::Anthropic => json!({
                "system": system, "messages": history, "max_tokens": max_tokens.unwrap_or(fallbacks.max_tokens()),
                "cache_control": {"type": "ephemeral"},
            }),
            Format::OpenAiResponses => {
                json!({"instructions": system, "input": history, "max_output_tokens": max_tokens, "store": false})
            }
            _ => {
                history.splice(..0, system.map(|text| json!({"role": "system", "content": text})));
                json!({"messages": history, "max_completion_tokens": max_tokens, "stream_options": {"include_usage": true}})
            }
        };
        if *format != Format::Gemini {
            assign(&mut body, json!({"model": model, "stream": true, "tools": tools, "tool_choice": tool_choice}));
        }
        for field in &fallbacks.omitted_fields {
            body[field] = Value::Null;
        }
        for (name, value) in &self.fields {
            if value.is_object() { assign(&mut body[name], value.clone()) } else { body[name] = value.clone() }
        }
        body.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
        Ok(Request { body, instruction })
    }
}

fn tool_choice(format: Format, choice: &ToolChoice) -> Value {
    let (openai, anthropic, gemini, name) = match choice {
        ToolChoice::Auto => ("auto", "auto", "AUTO", None),
        ToolChoice::None => ("none", "none", "NONE", None),
        ToolChoice::Required => ("required", "any", "ANY", None),
        ToolChoice::Tool(name) => ("function", "tool", "ANY", Some(name)),
    };
    match (format, name) {
        (Format::Gemini, None) => json!({"functionCallingConfig": {"mode": gemini}}),
        (Format::Gemini, Some(name)) => {
            json!({"functionCallingConfig": {"mode": gemini, "allowedFunctionNames": [name]}})
        }
        (Format::Anthropic, None) => json!({"type": anthropic}),
        (Format::Anthropic, Some(name)) => json!({"type": anthropic, "name": name}),
        (Format::OpenAiResponses, Some(name)) => json!({"type": openai, "name": name}),
        (_, Some(name)) => json!({"type": openai, "function": {"name": name}}),
        (_, None) => openai.into(),
    }
}
