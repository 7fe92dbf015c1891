//! A tool as the model sees it.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// A tool's name, description and schemas.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ToolSpec {
    /// The name to call it by. It matches `^[A-Za-z_][A-Za-z0-9_-]{0,63}$`.
    pub name: String,
    /// What the tool does and when to use it.
    pub description: String,
    /// A JSON Schema for the arguments, which are always an object.
    pub input_schema: Value,
    /// A JSON Schema for the structured result, if the tool promises one.
    #[serde(default)]
    pub output_schema: Option<Value>,
    /// What the tool claims about itself.
    #[serde(default, skip_serializing_if = "Hints::is_empty")]
    pub hints: Hints,
}

impl ToolSpec {
    /// A spec with no output schema and no hints.
    pub fn new(name: impl Into<String>, description: impl Into<String>, input_schema: Value) -> Self {
        Self {
            name: name.into(),
            description: description.into(),
            input_schema,
            output_schema: None,
            hints: Hints::default(),
        }
    }

    /// Promises a structured result that passes `schema`.
    #[must_use]
    pub fn output_schema(mut self, schema: Value) -> Self {
        self.output_schema = Some(schema);
        self
    }

    /// Sets the hints.
    #[must_use]
    pub fn hints(mut self, hints: Hints) -> Self {
        self.hints = hints;
        self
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
