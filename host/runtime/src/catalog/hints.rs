//! Tells the operator which setting refused a call, and what to put in its place.

use toolcell_core::Caller;
use toolcell_core::config::{Approval, ToolConfig, snippet};
use toolcell_core::policy::permissions::permits;
use toolcell_core::policy::sections::{self, section_of};

use super::{Catalog, Tool};
use crate::call::CallLog;

impl Catalog {
    /// Notes in `log` why `caller` cannot see the tool `name`, if there is such a tool.
    pub(crate) fn explain_absence(&self, name: &str, caller: Option<Caller<'_>>, log: &mut CallLog) {
        let Some(tool) = self.tools.get(name) else { return };
        if !tool.enabled {
            let setting =
                self.replacing(tool, |section| section.enabled == Some(false), snippet::line("enabled", true));
            return log.refuse("use by anyone, as it is not enabled", setting);
        }
        let Some(caller) = caller else { return };
        let config = &self.policy.config;
        let (section, caller) = (section_of(config, caller), caller.name);
        let (key, why, line) = match section {
            None if sections::are_required(config) => {
                (caller, "who has no section", (!caller.contains('*')).then(|| snippet::line("allow", [name])))
            }
            Some((key, section)) if section.deny.iter().any(|pattern| tool.names.is_bound_by(pattern)) => {
                let (binding, rest): (Vec<_>, Vec<_>) = section.deny.iter().partition(|it| tool.names.is_bound_by(it));
                // Without a pattern, the caller would also get the other tools that it binds.
                let mut others = self.tools.values().filter(|other| other.names != tool.names);
                let frees_others = others.any(|other| binding.iter().any(|pattern| other.names.is_bound_by(pattern)));
                (key, "whose deny list has it", (!frees_others).then(|| snippet::line("deny", rest)))
            }
            Some((key, section)) if !permits(section, &tool.names) => {
                let allow: Vec<_> = section.allow.iter().flatten().map(String::as_str).chain([name]).collect();
                (key, "whose allow list lacks it", Some(snippet::line("allow", allow)))
            }
            _ => (caller, "as a name in the config may be misspelt", None),
        };
        let setting = line.map(|line| snippet::section("caller", key, line));
        log.refuse(format!("use by the caller {caller:?}, {why}"), setting);
    }

    /// Notes in `log` that `tool` needs an approver, and has none.
    pub(crate) fn explain_no_approver(&self, tool: &Tool, log: &mut CallLog) {
        let asks = |section: &ToolConfig| section.approval == Approval::Ask;
        log.refuse(
            "approval, as there is nobody to ask",
            self.replacing(tool, asks, snippet::line("approval", "auto")),
        );
    }

    /// `line` in a section that `restricts` the tool. It may go by another name than the listed one.
    fn replacing(&self, tool: &Tool, restricts: impl Fn(&ToolConfig) -> bool, line: String) -> Option<String> {
        let name = tool.names.all().find(|name| self.policy.config.tool.get(*name).is_some_and(&restricts))?;
        Some(snippet::section("tool", name, line))
    }
}
