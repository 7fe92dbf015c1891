//! Which tools have a way to change something, of their own or through the tools that they may call.

use super::{Catalog, Runner, Tool};

impl Catalog {
    /// Sets `has_no_write_access` in each tool's spec.
    pub(super) fn mark_write_access(&mut self) {
        for tool in self.tools.values_mut() {
            tool.spec.has_no_write_access = match &tool.runner {
                Runner::Component { grants, .. } => !grants.allows_changes(),
                Runner::Native(_) => false,
                Runner::Composite(_) => true,
            };
        }
        // Each round follows the calls one level further up.
        loop {
            let is_newly_found = |tool: &&Tool| tool.spec.has_no_write_access && self.may_call_a_writer(tool);
            let found: Vec<_> = self.tools.values().filter(is_newly_found).map(|tool| tool.spec.name.clone()).collect();
            if found.is_empty() {
                return;
            }
            for name in found {
                self.tools.entry(name).and_modify(|tool| tool.spec.has_no_write_access = false);
            }
        }
    }

    fn may_call_a_writer(&self, tool: &Tool) -> bool {
        self.called_by(tool).into_iter().any(|pattern| {
            // A call through `call_tool` needs a grant for the tool that it names.
            let is_writer = |called: &Tool| called.enabled && called.spec.can_change() && !called.names.is_built_in;
            // A file that is still loading may hold any tool.
            self.loaded.loading > 0
                || self.tools.values().any(|called| is_writer(called) && called.names.is_allowed_by(pattern))
        })
    }
}
