//! Whether a call must wait for files that are still loading.

use std::collections::HashSet;

use toolcell_core::Caller;

use super::{Catalog, Runner, Tool};

impl Catalog {
    /// Whether the tool `name`, or one that the config lets it call, may be in a file that is still loading. A tree of
    /// calls keeps the catalog that it began with, so its root must wait for them all.
    pub(crate) fn is_awaiting(&self, name: &str, caller: Option<Caller<'_>>) -> bool {
        if self.loaded.loading == 0 {
            return false;
        }
        // A forbidden tool waits too, or a quick answer would show that it exists.
        let Some(root) = self.get_for(name, caller) else { return true };
        // Once the host has started, a new file does not hold up calls that merely might have used it.
        if self.is_starting && root.names.is_built_in {
            return true;
        }
        let (mut seen, mut pending) = (HashSet::new(), vec![root]);
        while let Some(tool) = pending.pop() {
            for pattern in self.called_by(tool) {
                let mut called = self.tools.values().filter(|tool| tool.names.is_allowed_by(pattern)).peekable();
                if called.peek().is_none() || (self.is_starting && pattern.contains('*')) {
                    return true;
                }
                pending.extend(called.filter(|tool| seen.insert(tool.names.listed.as_str())));
            }
        }
        false
    }

    /// The names and patterns of the tools that the config lets `tool` call.
    pub(super) fn called_by(&self, tool: &Tool) -> Vec<&String> {
        let config = &self.policy.config;
        match &tool.runner {
            Runner::Component { component, .. } => {
                config.component.get(component.source.name()).into_iter().flat_map(|section| &section.calls).collect()
            }
            Runner::Composite(composite) => (config.composite.get(&composite.spec.name).into_iter())
                .flat_map(|section| section.steps.iter().map(|step| &step.tool).chain(&section.tools))
                .collect(),
            Runner::Native(_) => Vec::new(),
        }
    }
}
