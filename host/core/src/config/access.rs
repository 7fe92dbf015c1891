//! `[tool.*]` and `[caller.*]`: who may call what, and how often.

use std::collections::BTreeMap;

use derive_setters::Setters;
use serde::Deserialize;

use super::{Rate, Setting, rate};

/// Whether a call waits for approval.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(variant_identifier, rename_all = "snake_case", expecting = "`auto` or `ask`")]
#[non_exhaustive]
pub enum Approval {
    /// It runs at once.
    #[default]
    Auto,
    /// It goes to the approver, and is denied if there is none.
    Ask,
}

/// How a model learns of the tools.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(variant_identifier, rename_all = "snake_case", expecting = "`list` or `search`")]
#[non_exhaustive]
pub enum Discovery {
    /// Every tool is listed.
    #[default]
    List,
    /// Only `find_tools`, `call_tool` and the tools with `always_listed` are. The others can still be called by name.
    Search,
}

/// Settings for one tool.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Setters)]
#[setters(strip_option)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ToolConfig {
    /// With `false`, the tool is neither listed nor callable.
    pub enabled: Option<bool>,
    /// With `true`, the tool is listed even under `discovery = "search"`.
    pub always_listed: Option<bool>,
    /// A name for people to read, which MCP clients show.
    #[setters(into)]
    pub title: Option<String>,
    /// Replaces the tool's own claim to change nothing. Calls of such a tool run side by side, and are safe to repeat.
    pub read_only: Option<bool>,
    /// Replaces the tool's own description.
    #[setters(into)]
    pub description: Option<String>,
    /// Replaces the descriptions of these parameters.
    #[setters(skip)]
    pub parameters: BTreeMap<String, String>,
    /// Calls by all callers together, refilled steadily.
    pub rate: Option<Rate>,
    /// Calls by all callers together, reset on the UTC boundary.
    #[serde(deserialize_with = "rate::quota")]
    pub quota: Option<Rate>,
    /// Whether a call waits for approval.
    pub approval: Approval,
}

impl ToolConfig {
    /// Replaces a parameter's description.
    #[must_use]
    pub fn parameter(mut self, name: impl Into<String>, description: impl Into<String>) -> Self {
        self.parameters.insert(name.into(), description.into());
        self
    }
}

/// What one caller may do. In a pattern, `*` stands for any run of characters.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Setters)]
#[setters(strip_option)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct CallerConfig {
    /// Its bearer token over HTTP.
    #[setters(into)]
    pub token: Option<Setting>,
    /// Patterns for the tools that it may use. Without the list, that is all of them.
    #[setters(skip)]
    pub allow: Option<Vec<String>>,
    /// Patterns for tools that it may not use, even if `allow` covers them.
    #[setters(skip)]
    pub deny: Vec<String>,
    /// Its calls of all tools together, refilled steadily.
    pub rate: Option<Rate>,
    /// Its calls of all tools together, reset on the UTC boundary.
    #[serde(deserialize_with = "rate::quota")]
    pub quota: Option<Rate>,
    /// Its own credentials, by the name that a component's `from_caller` gives.
    #[setters(skip)]
    pub secrets: BTreeMap<String, Setting>,
    /// Whether it may read `/metrics`, where tokens are needed.
    pub metrics: bool,
}

impl CallerConfig {
    /// Gives it the secret for `from_caller = "{name}"`.
    #[must_use]
    pub fn secret(mut self, name: impl Into<String>, value: impl Into<Setting>) -> Self {
        self.secrets.insert(name.into(), value.into());
        self
    }

    /// Adds a pattern to the allow list.
    #[must_use]
    pub fn allow(mut self, pattern: impl Into<String>) -> Self {
        self.allow.get_or_insert_default().push(pattern.into());
        self
    }

    /// Adds a pattern to the deny list.
    #[must_use]
    pub fn deny(mut self, pattern: impl Into<String>) -> Self {
        self.deny.push(pattern.into());
        self
    }
}
