//! A tool as the model sees it.

use derive_setters::Setters;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A tool's name, description and schemas.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, Setters)]
#[setters(generate = false, strip_option)]
#[non_exhaustive]
pub struct ToolSpec {
    /// The name to call it by. It matches `^[A-Za-z_][A-Za-z0-9_-]{0,63}$`.
    pub name: String,
    /// A name for people to read, which MCP clients show.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// What the tool does and when to use it.
    pub description: String,
    /// A JSON Schema for the arguments, which are always an object.
    pub input_schema: Value,
    /// A JSON Schema for the structured result, if the tool promises one.
    #[serde(default)]
    #[setters(generate)]
    pub output_schema: Option<Value>,
    /// What the tool claims about itself.
    #[serde(default, skip_serializing_if = "Hints::is_empty")]
    #[setters(generate)]
    pub hints: Hints,
    /// Set by a host that asks for approval of each call.
    #[doc(hidden)]
    #[serde(skip)]
    pub needs_approval: bool,
    /// Set by a host that grants the tool no way to change anything.
    #[doc(hidden)]
    #[serde(skip)]
    pub has_no_write_access: bool,
}

impl ToolSpec {
    /// A spec with no output schema and no hints.
    pub fn new(name: impl Into<String>, description: impl Into<String>, input_schema: Value) -> Self {
        Self {
            name: name.into(),
            description: description.into(),
            input_schema,
            output_schema: None,
            title: None,
            hints: Hints::default(),
            needs_approval: false,
            has_no_write_access: false,
        }
    }

    /// Whether a call can change something: the tool is not marked read-only, and its host does not rule that out.
    /// In a model's turn such a call runs alone, after the calls before it.
    pub fn can_change(&self) -> bool {
        self.hints.read_only != Some(true) && !self.has_no_write_access
    }
}

/// A tool's claims about itself. Nothing enforces them; `None` makes no claim.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Hints {
    /// The tool changes nothing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub read_only: Option<bool>,
    /// The tool may delete or overwrite things.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub destructive: Option<bool>,
    /// A second call with the same arguments has no further effect.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub idempotent: Option<bool>,
    /// The tool deals with an open set of things, such as the web.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub open_world: Option<bool>,
}

impl Hints {
    fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}
