//! The tools as one caller's model sees them.

use toolcell_core::names::FIND_TOOLS;
use toolcell_core::text::list;
use toolcell_core::{Caller, ToolSpec};

use super::{Catalog, Tool, summary, typescript};

/// In any tool's description, this stands for the tools that it can call, in TypeScript.
const CALLABLE_TOOLS: &str = "{{callable_tools}}";

impl Catalog {
    pub(crate) fn listed_for(&self, caller: Option<Caller<'_>>) -> Vec<ToolSpec> {
        let listed = self.visible_to(caller).filter(|tool| self.is_listed(tool));
        listed.map(|tool| self.spec_for(tool, caller)).collect()
    }

    /// The spec of `tool`, with what its description says of other tools filled in.
    pub(crate) fn spec_for(&self, tool: &Tool, caller: Option<Caller<'_>>) -> ToolSpec {
        let mut spec = tool.spec.clone();
        if spec.description.contains(CALLABLE_TOOLS) {
            // Once only, or a guest could repeat it to make a listing of any size.
            spec.description = spec.description.replacen(CALLABLE_TOOLS, &self.declare_callable(tool, caller), 1);
        }
        if tool.names.is_built_in && spec.description.contains(summary::PLACEHOLDER) {
            let unlisted = Vec::from_iter(self.visible_to(caller).filter(|tool| !self.is_listed(tool)));
            spec.description = spec.description.replacen(summary::PLACEHOLDER, &summary::of(&unlisted), 1);
        }
        spec
    }

    fn is_listed(&self, tool: &Tool) -> bool {
        tool.is_always_listed || !self.has_search()
    }

    fn declare_callable(&self, tool: &Tool, caller: Option<Caller<'_>>) -> String {
        let patterns = self.called_by(tool);
        let others = self.visible_to(caller).filter(|other| !other.names.is_built_in && other.names != tool.names);
        let (granted, withheld): (Vec<_>, Vec<_>) =
            others.partition(|other| patterns.iter().any(|pattern| other.names.is_allowed_by(pattern)));
        let (listed, unlisted): (Vec<_>, Vec<_>) = granted.into_iter().partition(|other| self.is_listed(other));

        let mut parts = Vec::new();
        if !unlisted.is_empty() {
            parts.push(format!("Look tools up with {FIND_TOOLS} first, and then call each here by its name."));
        }
        if !unlisted.is_empty() && !withheld.is_empty() {
            // A pattern that fits none of the caller's tools might name one that is hidden from them.
            let fitting = patterns.iter().filter(|it| unlisted.iter().any(|other| other.names.is_allowed_by(it)));
            parts.push(format!("Of those that it finds, only these can be called here: {}.", list(fitting, "and")));
        }
        if !listed.is_empty() {
            parts.push(typescript::declare(listed.iter().map(|tool| &tool.spec)));
        }
        if parts.is_empty() { "It can call no tools.".to_owned() } else { parts.join("\n\n") }
    }
}
