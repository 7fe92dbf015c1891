//! The body of a request for the next turn.

use std::borrow::Cow;

use serde_json::{Map, Value, json};

use crate::json::{assign, text};
use crate::{Context, Format, FormatError, Message, ToolChoice, Turn};

const ANTHROPIC_MAX_TOKENS: u64 = 8_192;

#[derive(Clone, Debug)]
pub(super) struct Settings {
    pub(super) format: Format,
    pub(super) model: String,
    pub(super) strict: bool,
    pub(super) max_output_tokens: Option<u64>,
    pub(super) fields: Map<String, Value>,
}

impl Settings {
    pub(super) fn body(&self, context: &Context, choice: &ToolChoice, server: &str) -> Result<Value, FormatError> {
        let Self { format, model, max_output_tokens: max_tokens, .. } = self;
        let definitions = format.define(context.tools(), self.strict)?;
        let has_tools = !context.tools().is_empty() && *format != Format::Prompt;
        let (tools, tool_choice) = has_tools.then(|| (&definitions, tool_choice(*format, choice))).unzip();
        let mut system = context.system().to_owned();
        if *format == Format::Prompt {
            system = format!("{system}\n\n{}\n{}", text(&definitions), choice.instruction()).trim().to_owned();
        }
        let system = Some(system).filter(|system| !system.is_empty());
        let mut history = history(*format, context, server);

        // A field that is null is left out below.
        let mut body = match format {
            Format::Gemini => json!({
                "systemInstruction": system.map(|text| json!({"parts": [{"text": text}]})),
                "contents": history, "tools": tools, "toolConfig": tool_choice,
                "generationConfig": max_tokens.map(|tokens| json!({"maxOutputTokens": tokens})),
            }),
            Format::Anthropic => {
                json!({"system": system, "messages": history, "max_tokens": max_tokens.unwrap_or(ANTHROPIC_MAX_TOKENS)})
            }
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
        for (name, value) in &self.fields {
            if value.is_object() { assign(&mut body[name], value.clone()) } else { body[name] = value.clone() }
        }
        body.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
        Ok(body)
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

fn history(format: Format, context: &Context, server: &str) -> Vec<Value> {
    // The prompt format gives bare text, and every other gives messages.
    let said_by = |role: &str, said: Value| match said {
        Value::String(text) if format == Format::Gemini => json!({"role": role, "parts": [{"text": text}]}),
        Value::String(text) => json!({"role": role, "content": text}),
        message => message,
    };
    let mut history = Vec::new();
    for (place, message) in context.messages().iter().enumerate() {
        match message {
            Message::User { text } => history.push(said_by("user", text.as_str().into())),
            Message::Model { turn, results } => {
                let turn = portable(turn, place, format, server);
                history.extend(format.wire().replay(&turn).into_iter().map(|said| said_by("assistant", said)));
                let answers = format.result_messages(turn.calls.iter().zip(results));
                history.extend(answers.into_iter().map(|said| said_by("user", said)));
            }
        }
    }
    history
}

/// A turn from another server loses the fields that only that one knows, and gets ids that every server takes.
fn portable<'a>(turn: &'a Turn, place: usize, format: Format, server: &str) -> Cow<'a, Turn> {
    let original = turn.original.as_ref().filter(|original| original.format == format);
    // Calls that are written in the text are the same on any server.
    if original.is_some_and(|original| {
        format == Format::Prompt || original.server.as_ref().is_none_or(|origin| origin == server)
    }) {
        return Cow::Borrowed(turn);
    }
    let mut turn = Turn::new(&turn.text, turn.calls.clone());
    for (index, call) in turn.calls.iter_mut().enumerate() {
        call.id = format!("c{place:05}{index:03}");
    }
    Cow::Owned(turn)
}
