//! Which tools a caller may use.
//!
//! A tool's listed name changes when another file offers the same name. These rules are written so that no such
//! change can lift a restriction: a refusal follows every name that a tool could have, and a permission does not.

use crate::config::CallerConfig;
use crate::names::matches;

/// The names of one tool.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ToolNames {
    /// What it is called now.
    pub listed: String,
    /// What it calls itself.
    pub bare: String,
    /// What it is called when its bare name clashes.
    pub qualified: Vec<String>,
    /// It is `find_tools` or `call_tool`. Those reach only what the caller may use, so no `allow` need name them.
    pub is_built_in: bool,
}

impl ToolNames {
    /// The names of a tool that always keeps its own.
    pub fn fixed(name: &str) -> Self {
        Self { listed: name.to_owned(), bare: name.to_owned(), qualified: Vec::new(), is_built_in: false }
    }

    /// Every name, from the least specific to the most, each once.
    pub fn all(&self) -> impl Iterator<Item = &str> {
        let is_new = self.listed != self.bare && !self.qualified.contains(&self.listed);
        std::iter::once(&self.bare).chain(&self.qualified).chain(is_new.then_some(&self.listed)).map(String::as_str)
    }

    /// Whether a restriction on `pattern` binds this tool. Until it is renamed, only its whole qualified name does, or
    /// else `get_*` would bind every tool of `get.wasm`.
    pub fn is_bound_by(&self, pattern: &str) -> bool {
        let is_renamed = self.listed != self.bare;
        let is_qualified = self.qualified.iter().any(|name| name == pattern || (is_renamed && matches(pattern, name)));
        is_qualified || matches(pattern, &self.bare) || matches(pattern, &self.listed)
    }

    /// Whether a permission for `pattern` covers this tool.
    pub fn is_allowed_by(&self, pattern: &str) -> bool {
        pattern == self.listed || (matches(pattern, &self.listed) && matches(pattern, &self.bare))
    }
}

/// Whether `caller` may list and call `tool`.
pub fn permits(caller: &CallerConfig, tool: &ToolNames) -> bool {
    caller
        .allow
        .as_ref()
        .is_none_or(|allow| tool.is_built_in || allow.iter().any(|pattern| tool.is_allowed_by(pattern)))
        && !caller.deny.iter().any(|pattern| tool.is_bound_by(pattern))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tool(file: &str, bare: &str, clashes: bool) -> ToolNames {
        let qualified = format!("{file}_{bare}");
        let listed = if clashes { qualified.clone() } else { bare.to_owned() };
        ToolNames { listed, bare: bare.to_owned(), qualified: vec![qualified], is_built_in: false }
    }

    #[test]
    fn deny_wins_over_allow() {
        let caller = CallerConfig::default().allow("get_*").deny("get_invoice");
        assert!(permits(&caller, &ToolNames::fixed("get_weather")));
        assert!(!permits(&caller, &ToolNames::fixed("get_invoice")));
        assert!(!permits(&caller, &ToolNames::fixed("write_file")));
    }

    #[test]
    fn a_clash_lifts_no_restriction() {
        for clashes in [false, true] {
            assert!(!permits(&CallerConfig::default().deny("delete"), &tool("files", "delete", clashes)));
            assert!(!permits(&CallerConfig::default().deny("files_delete"), &tool("files", "delete", clashes)));
            assert!(!permits(&CallerConfig::default().allow("get_*"), &tool("get", "delete", clashes)));
        }
        assert!(permits(&CallerConfig::default().allow("files_delete"), &tool("files", "delete", true)));
    }
}
