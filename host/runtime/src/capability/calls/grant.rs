//! Which tools a guest may call.

use toolcell_core::config::snippet;
use toolcell_core::policy::permissions::ToolNames;
use toolcell_core::text::{list, nearest, shorten};
use toolcell_core::{ErrorKind, ToolError, names};

use crate::call::CallState;
use crate::capability::section::Section;

/// A component's `calls`.
#[derive(Default)]
pub(in crate::capability) struct Grant {
    pub(in crate::capability) section: Section,
    pub(in crate::capability) patterns: Vec<String>,
}

impl Grant {
    pub(super) fn covers(&self, name: &str, call: &CallState) -> bool {
        match call.tools().and_then(|tools| tools.find(name)) {
            Some((_, known)) => self.allows(known),
            None => self.patterns.iter().any(|pattern| names::matches(pattern, name)),
        }
    }

    pub(super) fn check(&self, name: &str, call: &CallState) -> Result<(), ToolError> {
        if self.covers(name, call) {
            return Ok(());
        }
        // A guest chose the name. A pattern would grant too much, and a name of no tool would stop the next start.
        let with_it: Vec<_> = self.patterns.iter().map(String::as_str).chain([name]).collect();
        let tool = call.tools().and_then(|tools| tools.find(name));
        let setting = tool.and_then(|_| self.section.setting(snippet::line("calls", with_it)));
        let name = shorten(name, 64);
        call.log().refuse(format!("a call of the tool {name:?}"), setting);
        Err(ToolError::of_kind(ErrorKind::Denied, format!("This tool may not call {name:?}.")))
    }

    /// The tools that both this grant and the caller allow.
    pub(super) fn reachable<'a>(&self, call: &'a CallState) -> Vec<&'a str> {
        let visible = call.tools().into_iter().flat_map(|tools| tools.visible_to(call));
        visible.filter(|tool| self.allows(tool)).map(|tool| tool.listed.as_str()).collect()
    }

    /// The error for a name that the caller has no tool of.
    pub(super) fn unknown(&self, name: &str, call: &CallState) -> ToolError {
        let reachable = self.reachable(call);
        let guess = nearest(name, reachable.iter().copied()).map(|meant| format!("Did you mean {meant}? "));
        let others = if reachable.is_empty() { "none".to_owned() } else { list(reachable, "and") };
        ToolError::of_kind(ErrorKind::UnknownTool, format!("There is no tool named {:?}.", shorten(name, 64)))
            .suggestion(format!("{}The tools that can be called here are: {others}.", guess.unwrap_or_default()))
    }

    fn allows(&self, tool: &ToolNames) -> bool {
        self.patterns.iter().any(|pattern| tool.is_allowed_by(pattern))
    }
}
