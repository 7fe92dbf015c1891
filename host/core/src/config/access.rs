//! `[tool.*]` and `[caller.*]`: who may call what, and how often.

use std::collections::BTreeMap;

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

/// Settings for one tool.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ToolConfig {
    /// With `false`, the tool is neither listed nor callable.
    pub enabled: Option<bool>,
    /// A name for people to read, which MCP clients show.
    pub title: Option<String>,
    /// Replaces the tool's own claim to change nothing. Calls of such a tool run side by side, and are safe to repeat.
    pub read_only: Option<bool>,
    /// Replaces the tool's own description.
    pub description: Option<String>,
    /// Replaces the descriptions of these parameters.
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
    /// Turns the tool on or off.
    #[must_use]
    pub fn enabled(mut self, enabled: bool) -> Self {
        self.enabled = Some(enabled);
        self
    }

    /// Sets the title.
    #[must_use]
    pub fn title(mut self, title: impl Into<String>) -> Self {
        self.title = Some(title.into());
        self
    }

    /// Says whether the tool changes nothing.
    #[must_use]
    pub fn read_only(mut self, read_only: bool) -> Self {
        self.read_only = Some(read_only);
        self
    }

    /// Replaces the tool's description.
    #[must_use]
    pub fn description(mut self, description: impl Into<String>) -> Self {
        self.description = Some(description.into());
        self
    }

    /// Replaces a parameter's description.
    #[must_use]
    pub fn parameter(mut self, name: impl Into<String>, description: impl Into<String>) -> Self {
        self.parameters.insert(name.into(), description.into());
        self
    }

    /// Sets the rate.
    #[must_use]
    pub fn rate(mut self, rate: Rate) -> Self {
        self.rate = Some(rate);
        self
    }

    /// Sets the quota.
    #[must_use]
    pub fn quota(mut self, quota: Rate) -> Self {
        self.quota = Some(quota);
        self
    }

    /// Sets whether a call waits for approval.
    #[must_use]
    pub fn approval(mut self, approval: Approval) -> Self {
        self.approval = approval;
        self
    }
}

/// What one caller may do. In a pattern, `*` stands for any run of characters.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct CallerConfig {
    /// Its bearer token over HTTP.
    pub token: Option<Setting>,
    /// Patterns for the tools that it may use. Without the list, that is all of them.
    pub allow: Option<Vec<String>>,
    /// Patterns for tools that it may not use, even if `allow` covers them.
    pub deny: Vec<String>,
    /// Its calls of all tools together, refilled steadily.
    pub rate: Option<Rate>,
    /// Its calls of all tools together, reset on the UTC boundary.
    #[serde(deserialize_with = "rate::quota")]
    pub quota: Option<Rate>,
}

impl CallerConfig {
    /// Sets the bearer token.
    #[must_use]
    pub fn token(mut self, token: impl Into<Setting>) -> Self {
        self.token = Some(token.into());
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

    /// Sets the rate.
    #[must_use]
    pub fn rate(self, rate: Rate) -> Self {
        Self { rate: Some(rate), ..self }
    }

    /// Sets the quota.
    #[must_use]
    pub fn quota(self, quota: Rate) -> Self {
        Self { quota: Some(quota), ..self }
    }
}
