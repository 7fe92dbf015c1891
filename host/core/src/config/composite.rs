//! `[composite.*]`: tools made of tools.

use derive_setters::Setters;
use serde::Deserialize;
use serde_json::Value;

use super::limits::Limits;

/// A tool that runs other tools in order. It has either `steps` or `tools`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct CompositeConfig {
    /// What it does, for the model.
    pub description: String,
    /// A JSON Schema for its arguments, which steps read as `${input.…}`.
    pub input: Option<Value>,
    /// The workflow, when the operator fixes it.
    pub steps: Vec<Step>,
    /// The tools to choose from, when the model writes the workflow.
    pub tools: Vec<String>,
    /// Limits for the whole workflow, in place of the host's.
    pub limits: Limits,
}

impl CompositeConfig {
    /// A fixed workflow whose arguments pass `input`.
    pub fn fixed(description: impl Into<String>, input: Value, steps: impl IntoIterator<Item = Step>) -> Self {
        Self {
            description: description.into(),
            input: Some(input),
            steps: steps.into_iter().collect(),
            ..Self::default()
        }
    }

    /// A tool to which the model passes a workflow over `tools`.
    pub fn over<S: Into<String>>(description: impl Into<String>, tools: impl IntoIterator<Item = S>) -> Self {
        Self { description: description.into(), tools: tools.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    /// Replaces each limit that `limits` sets.
    #[must_use]
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits: limits.or(self.limits), ..self }
    }
}

/// One call in a workflow.
#[derive(Clone, Debug, PartialEq, Deserialize, Setters)]
#[setters(generate = false, strip_option)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Step {
    /// The tool to call.
    pub tool: String,
    /// Its arguments. A string may refer to the input or an earlier step as `${name.path}`.
    #[serde(default = "no_arguments")]
    pub arguments: Value,
    /// The name by which later steps refer to its value. Without one it is `step_N`, counted from 1.
    #[serde(default)]
    #[setters(generate, into)]
    pub output_var: Option<String>,
}

impl Step {
    /// A step that calls `tool`.
    pub fn new(tool: impl Into<String>, arguments: Value) -> Self {
        Self { tool: tool.into(), arguments, output_var: None }
    }
}

fn no_arguments() -> Value {
    Value::Object(serde_json::Map::new())
}

/// JSON has no dates, so one that was read from TOML has come out as an object of the parser's own.
pub(super) fn dates_to_text(value: &mut Value) {
    if value.is_object()
        && let Ok(date) = toml::value::Datetime::deserialize(&*value)
    {
        *value = date.to_string().into();
    }
    match value {
        Value::Array(items) => items.iter_mut().for_each(dates_to_text),
        Value::Object(members) => members.values_mut().for_each(dates_to_text),
        _ => {}
    }
}
