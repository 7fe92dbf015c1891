//! How a call ended.

use std::borrow::Cow;

use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;

use crate::text::shorten;
use crate::{Content, ToolError};

// Together these keep an error's text under 2,000 characters.
const MAX_MESSAGE_CHARS: usize = 1_500;
const MAX_SUGGESTION_CHARS: usize = 480;

/// What a tool gives when it succeeds.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct ToolOutput {
    /// What the model reads.
    pub content: Vec<Content>,
    /// The result as a value, for programs.
    pub structured: Option<Value>,
    /// Model tokens that the tool itself used.
    pub tokens: Option<u64>,
    /// What the call cost.
    pub cost: Option<f64>,
}

impl From<Vec<Content>> for ToolOutput {
    fn from(content: Vec<Content>) -> Self {
        Self { content, ..Self::default() }
    }
}

impl From<String> for ToolOutput {
    fn from(text: String) -> Self {
        vec![Content::text(text)].into()
    }
}

impl From<&str> for ToolOutput {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

/// A string becomes the text. Any other value is structured, with its JSON as the text.
impl From<Value> for ToolOutput {
    fn from(value: Value) -> Self {
        match value {
            Value::String(text) => text.into(),
            value => {
                Self { content: vec![Content::text(value.to_string())], structured: Some(value), ..Self::default() }
            }
        }
    }
}

/// The end of a call, good or bad.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[non_exhaustive]
pub struct ToolResult {
    /// The tool that was called.
    pub tool: String,
    /// The `id` of the call's audit line and of its span. Every result from a host has one.
    #[serde(default)]
    pub call_id: Option<String>,
    /// What the model reads. For an error, that is its message and suggestion.
    pub content: Vec<Content>,
    /// The result as a value, for programs.
    #[serde(default, deserialize_with = "null_is_a_value")]
    pub structured: Option<Value>,
    /// Why the call failed, if it did.
    #[serde(default)]
    pub error: Option<ToolError>,
    /// What was mended in the arguments.
    #[serde(default)]
    pub repairs: Vec<Repair>,
    /// What the call used.
    #[serde(default)]
    pub usage: Usage,
}

impl ToolResult {
    /// A successful result.
    pub fn success(tool: impl Into<String>, output: impl Into<ToolOutput>) -> Self {
        let ToolOutput { content, structured, tokens, cost } = output.into();
        let usage = Usage { tokens, cost, ..Usage::default() };
        Self { tool: tool.into(), call_id: None, content, structured, error: None, repairs: Vec::new(), usage }
    }

    /// A failed result. Its text is never empty and stays under 2,000 characters.
    pub fn failure(tool: impl Into<String>, mut error: ToolError) -> Self {
        error.message = match error.message.trim() {
            "" => "The tool failed and gave no reason.".to_owned(),
            _ => shorten(&error.message, MAX_MESSAGE_CHARS).into_owned(),
        };
        error.suggestion = error.suggestion.map(|text| shorten(&text, MAX_SUGGESTION_CHARS).into_owned());
        let text = error.to_string();
        Self { error: Some(error), ..Self::success(tool, text) }
    }

    /// Whether the call failed.
    pub fn is_error(&self) -> bool {
        self.error.is_some()
    }

    /// The text blocks, joined by newlines.
    pub fn text(&self) -> Cow<'_, str> {
        match &self.content[..] {
            [Content::Text { text }] => Cow::Borrowed(text),
            blocks => Cow::Owned(Vec::from_iter(blocks.iter().filter_map(Content::as_text)).join("\n")),
        }
    }

    /// The structured value, or else the text.
    pub fn value(&self) -> Value {
        self.structured.clone().unwrap_or_else(|| self.text().into())
    }
}

impl Serialize for ToolResult {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Wire<'a> {
            tool: &'a str,
            is_error: bool,
            content: &'a [Content],
            #[serde(skip_serializing_if = "Option::is_none")]
            structured: &'a Option<Value>,
            #[serde(skip_serializing_if = "Option::is_none")]
            error: &'a Option<ToolError>,
            #[serde(skip_serializing_if = "<[_]>::is_empty")]
            repairs: &'a [Repair],
            usage: &'a Usage,
            #[serde(skip_serializing_if = "Option::is_none")]
            call_id: &'a Option<String>,
        }
        let Self { tool, call_id, content, structured, error, repairs, usage } = self;
        Wire { tool, is_error: self.is_error(), content, structured, error, repairs, usage, call_id }
            .serialize(serializer)
    }
}

fn null_is_a_value<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Option<Value>, D::Error> {
    Value::deserialize(deserializer).map(Some)
}

/// One thing that was mended in a call's arguments.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Repair {
    /// Where, as a JSON pointer. Empty for the arguments as a whole.
    pub path: String,
    /// What was done.
    pub message: String,
}

/// What a call used.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Usage {
    /// Time taken in milliseconds, without any wait for approval.
    pub wall_ms: f64,
    /// Fuel burnt, by this call and those that it made. One unit is about one instruction.
    pub fuel: u64,
    /// The most memory that the guest held.
    pub peak_memory_bytes: u64,
    /// Model tokens, as the tool reports them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tokens: Option<u64>,
    /// Cost, as the tool reports it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cost: Option<f64>,
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_errors_text_is_bounded_and_never_empty() {
        let long = ToolError::new("é".repeat(9_000)).suggestion("é".repeat(9_000));
        assert!(ToolResult::failure("t", long).text().chars().count() < 2_000);
        assert!(!ToolResult::failure("t", ToolError::new(" ")).text().trim().is_empty());
    }

    #[test]
    fn json_leaves_out_what_is_absent_and_reads_back() {
        let result = ToolResult::success("t", Value::Null);
        let wire = serde_json::to_value(&result).unwrap();
        let usage = json!({"wall_ms": 0.0, "fuel": 0, "peak_memory_bytes": 0});
        let content = json!([{"type": "text", "text": "null"}]);
        assert_eq!(
            wire,
            json!({"tool": "t", "is_error": false, "content": content, "structured": null, "usage": usage})
        );
        assert_eq!(serde_json::from_value::<ToolResult>(wire).unwrap(), result);
    }
}
