//! Tools in plain text, for models with no tool calling.

use serde_json::{Value, json};
use toolcell_core::{Arguments, ToolSpec};

use super::openai::OpenAi;
use super::{Codec, Format, Output};
use crate::dialect::{self, Dialect};
use crate::json::{Nesting, items, text};
use crate::{Call, Turn};

const HOW_TO_CALL: &str = "To use a tool, write these two lines, then stop and wait for the result:
TOOL: <name>
ARGS: <the arguments as one JSON object, {} if there are none>
Repeat both lines to use several tools at once.";

const TOOL: &str = "TOOL";
/// What may stand between a name and `ARGS`: a closing quote, empty brackets, a comma, or the next line's bullet.
const BETWEEN_LABELS: &str = "\"'(),;->#";

pub(super) struct Prompt;

impl Codec for Prompt {
    fn dialect(&self) -> &'static Dialect {
        &dialect::PLAIN
    }

    fn definition(&self, tool: &ToolSpec, schema: Value, _strict: bool) -> Value {
        let mut entry = format!("- {}({}): {}", tool.name, fields(&schema), on_one_line(&tool.description));
        for (name, property) in schema["properties"].as_object().into_iter().flatten() {
            if let Some(description) = property["description"].as_str() {
                entry += &format!("\n    {}: {}", on_one_line(name), on_one_line(description));
            }
        }
        entry.into()
    }

    fn tools(&self, definitions: Vec<Value>) -> Value {
        match Vec::from_iter(definitions.iter().map(text)).join("\n").as_str() {
            "" => json!(""),
            listing => format!("You have these tools:\n{listing}\n\n{HOW_TO_CALL}").into(),
        }
    }

    fn read<'a>(&self, reply: &'a Value) -> Result<(Turn, &'a Value), &'static str> {
        let (mut turn, message) = match reply {
            Value::String(text) => (Turn::new(text, Vec::new()), reply),
            _ => OpenAi.read(reply).map_err(|_| "the model's text, or a Chat Completions response")?,
        };
        turn.calls = calls_in(&turn.text);
        Ok((turn, message))
    }

    fn replay(&self, turn: &Turn) -> Vec<Value> {
        let mut said = turn.text.clone();
        if turn.original(Format::Prompt).is_none() {
            said.extend(turn.calls.iter().map(|call| format!("\nTOOL: {}\nARGS: {}", call.name, call.replayed_text())));
        }
        vec![said.trim().into()]
    }

    fn results(&self, outputs: &[Output<'_>]) -> Vec<Value> {
        let entry = |output: &Output<'_>| {
            let label = if output.is_error { "ERROR" } else { "RESULT" };
            let unseen = if output.images.is_empty() { "" } else { "\n[images cannot be shown]" };
            format!("{label} of {}:\n{}{unseen}", output.call.name, output.text)
        };
        vec![Vec::from_iter(outputs.iter().map(entry)).join("\n\n").into()]
    }

    fn join(&self, messages: Vec<Value>) -> Value {
        Vec::from_iter(messages.iter().map(text)).join("\n\n").into()
    }
}

/// On one line, so that a description cannot pass for another tool's entry.
fn on_one_line(text: &str) -> String {
    Vec::from_iter(text.split_whitespace()).join(" ")
}

/// `a: string (required), b: integer`
fn fields(object: &Value) -> String {
    let required = items(&object["required"]);
    let properties = object["properties"].as_object().into_iter().flatten();
    let mut fields: Vec<_> =
        properties.map(|(name, schema)| (required.iter().position(|key| key == name), name, schema)).collect();
    // Without its `preserve_order` feature serde_json has sorted the properties, and only `required` has their order.
    if json!({"b": 0, "a": 0}).to_string().starts_with(r#"{"a""#) {
        fields.sort_by_key(|(rank, ..)| rank.unwrap_or(usize::MAX));
    }
    let written = fields.into_iter().map(|(rank, name, schema)| {
        format!("{}: {}{}", on_one_line(name), type_of(schema), if rank.is_some() { " (required)" } else { "" })
    });
    Vec::from_iter(written).join(", ")
}

fn type_of(schema: &Value) -> String {
    let named = |kind: &Value| match text(kind) {
        "array" if schema["prefixItems"].is_array() => {
            format!("[{}]", Vec::from_iter(items(&schema["prefixItems"]).iter().map(type_of)).join(", "))
        }
        "array" => format!("array<{}>", type_of(&schema["items"])),
        "object" if schema["properties"].is_object() => format!("{{{}}}", fields(schema)),
        "" => "any".to_owned(),
        kind => kind.to_owned(),
    };
    let forms: Vec<String> = match (&schema["enum"], schema.get("oneOf").unwrap_or(&schema["anyOf"]), &schema["type"]) {
        _ if schema.get("const").is_some() => vec![schema["const"].to_string()],
        (Value::Array(values), ..) => values.iter().map(Value::to_string).collect(),
        (_, Value::Array(branches), _) => branches.iter().map(type_of).collect(),
        (.., Value::Array(kinds)) => kinds.iter().map(named).collect(),
        (.., kind) => vec![named(kind)],
    };
    forms.join(" | ")
}

/// Each `TOOL: name` that `ARGS:` follows. All else is prose.
fn calls_in(mut rest: &str) -> Vec<Call> {
    let mut calls = Vec::new();
    while let Some(at) = rest.find(TOOL) {
        let labelled = after_label(&rest[at..], TOOL);
        rest = &rest[at + TOOL.len()..];
        let Some(named) = labelled.map(|after| after.trim_start_matches(['"', '\''])) else { continue };
        let end = named.find(|c: char| !c.is_alphanumeric() && !"_-.".contains(c)).unwrap_or(named.len());
        let (name, after) = named.split_at(end);
        let after = after.trim_start_matches(|c: char| is_markup(c) || BETWEEN_LABELS.contains(c));
        let Some(start) = after_label(after, "ARGS") else { continue };
        let start = start.strip_prefix("json").map_or(start, str::trim_start);
        let has_none = after_label(start, TOOL).is_some();
        let (arguments, after) = start.split_at(if has_none { 0 } else { arguments_len(start) });
        rest = after;
        let kind = if start.is_empty() { Arguments::CutOff } else { Arguments::Text };
        calls.push(Call::new("", name, kind(arguments.to_owned())));
    }
    calls
}

/// What follows `label` and its colon at the start of `text`. Emphasis may end on either side of the colon.
fn after_label<'a>(text: &'a str, label: &str) -> Option<&'a str> {
    let after = text.strip_prefix(label)?.trim_start_matches(['*', '`']).strip_prefix(':')?;
    Some(after.trim_start_matches(is_markup))
}

fn is_markup(c: char) -> bool {
    c.is_whitespace() || c == '*' || c == '`'
}

/// How far the arguments at the start of `text` reach: to their closing brace, or else to the end of the line.
fn arguments_len(text: &str) -> usize {
    let line_end = |from: usize| text[from..].find('\n').map_or(text.len(), |at| from + at);
    if !text.starts_with('{') {
        return line_end(0);
    }
    let mut nesting = Nesting::default();
    for (at, byte) in text.bytes().enumerate() {
        nesting.feed(byte);
        if !nesting.is_open() {
            // More JSON on the same line is no prose. It stays, so that the call fails and nothing is lost unseen.
            let next = text[at + 1..].trim_start_matches([' ', ',']);
            return if next.starts_with(['"', '{']) { line_end(at) } else { at + 1 };
        }
    }
    text.len()
}
