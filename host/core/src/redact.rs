//! Removes known secret values from whatever leaves the host.

use aho_corasick::{AhoCorasick, BuildError, MatchKind};
use serde_json::Value;

use crate::{Content, ToolError, ToolOutput};

/// What stands in the place of a secret.
pub const MASK: &str = "[redacted]";

/// Replaces a fixed set of values with [`MASK`]. The default one knows none and costs nothing.
#[derive(Clone, Default)]
pub struct Redactor(Option<AhoCorasick>);

impl Redactor {
    /// A redactor for `secrets`.
    pub fn new<'a>(secrets: impl IntoIterator<Item = &'a str>) -> Result<Self, BuildError> {
        let secrets: Vec<&str> = secrets.into_iter().filter(|secret| !secret.is_empty()).collect();
        if secrets.is_empty() {
            return Ok(Self(None));
        }
        AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(secrets).map(|finder| Self(Some(finder)))
    }

    /// Scrubs a string.
    pub fn text(&self, text: &mut String) {
        if let Some(finder) = self.0.as_ref().filter(|finder| finder.is_match(text.as_str())) {
            *text = finder.replace_all(text, &vec![MASK; finder.patterns_len()]);
        }
    }

    /// Scrubs every string and key in a value.
    pub fn value(&self, value: &mut Value) {
        match value {
            _ if self.0.is_none() => {}
            Value::String(text) => self.text(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.value(item)),
            Value::Object(members) => {
                for (mut key, mut member) in std::mem::take(members) {
                    self.text(&mut key);
                    self.value(&mut member);
                    members.insert(key, member);
                }
            }
            _ => {}
        }
    }

    /// Scrubs a successful call's output.
    pub fn output(&self, output: &mut ToolOutput) {
        output.structured.iter_mut().for_each(|value| self.value(value));
        for block in &mut output.content {
            let texts = match block {
                Content::Text { text } => [Some(text), None, None, None],
                Content::Image { mime_type, .. } | Content::Audio { mime_type, .. } => {
                    [Some(mime_type), None, None, None]
                }
                Content::Resource { resource } => {
                    [Some(&mut resource.uri), resource.mime_type.as_mut(), resource.text.as_mut(), None]
                }
                Content::ResourceLink { uri, name, description, mime_type } => {
                    [Some(uri), Some(name), description.as_mut(), mime_type.as_mut()]
                }
            };
            texts.into_iter().flatten().for_each(|text| self.text(text));
        }
    }

    /// Scrubs an error.
    pub fn error(&self, error: &mut ToolError) {
        self.text(&mut error.message);
        error.suggestion.iter_mut().for_each(|text| self.text(text));
    }
}
