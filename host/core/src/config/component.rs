//! `[component.*]`: what one `.wasm` file may use.

use std::collections::BTreeMap;

use derive_setters::Setters;
use serde::Deserialize;

use super::limits::Limits;
use super::{HttpRule, Mount, Secret, Setting, units};

/// The limits and grants of one component. The default grants nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Setters)]
#[setters(generate = false, strip_option)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct ComponentConfig {
    /// The SHA-256 of the only bytes that may load under this name, in hex.
    #[setters(generate, into)]
    pub sha256: Option<String>,
    /// Limits that replace the host's.
    pub limits: Limits,
    /// Its environment variables, which it can also read through `wasi:config`.
    pub env: BTreeMap<String, Setting>,
    /// Folders that it may use.
    pub mounts: Vec<Mount>,
    /// Requests that it may make.
    pub http: Vec<HttpRule>,
    /// Credentials that the host adds to its requests.
    pub secrets: Vec<Secret>,
    /// Databases that it may query, by name.
    pub databases: Vec<String>,
    /// Patterns for the tools that it may call.
    pub calls: Vec<String>,
    /// Bytes of key-value state that it may keep for each caller.
    #[serde(deserialize_with = "units::size")]
    #[setters(generate)]
    pub state: Option<u64>,
}

impl ComponentConfig {
    /// Replaces each limit that `limits` sets.
    #[must_use]
    pub fn limits(mut self, limits: Limits) -> Self {
        self.limits = limits.or(self.limits);
        self
    }

    /// Grants an environment variable.
    #[must_use]
    pub fn env(mut self, name: impl Into<String>, value: impl Into<Setting>) -> Self {
        self.env.insert(name.into(), value.into());
        self
    }

    /// Grants a folder.
    #[must_use]
    pub fn mount(mut self, mount: Mount) -> Self {
        self.mounts.push(mount);
        self
    }

    /// Grants the requests that fit `rule`.
    #[must_use]
    pub fn http(mut self, rule: impl Into<HttpRule>) -> Self {
        self.http.push(rule.into());
        self
    }

    /// Has the host add `secret` to requests for its URL.
    #[must_use]
    pub fn secret(mut self, secret: Secret) -> Self {
        self.secrets.push(secret);
        self
    }

    /// Grants a database.
    #[must_use]
    pub fn database(mut self, name: impl Into<String>) -> Self {
        self.databases.push(name.into());
        self
    }

    /// Lets it call the tools that fit `pattern`.
    #[must_use]
    pub fn calls(mut self, pattern: impl Into<String>) -> Self {
        self.calls.push(pattern.into());
        self
    }
}
