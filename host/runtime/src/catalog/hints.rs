//! Tells the operator which setting refused a call, and what to put in its place.

use serde_json::json;
use toolcell_core::config::{Approval, ToolConfig};
use toolcell_core::names;

use super::{Catalog, Tool};
use crate::cell::Trail;

impl Catalog {
    /// Notes on `trail` why `caller` cannot see the tool `name`, if there is such a tool.
    pub(crate) fn explain_absence(&self, name: &str, caller: Option<&str>, trail: &Trail) {
        let Some(tool) = self.tools.get(name) else { return };
        if let Some(section) = self.section_binding(tool, |section| section.enabled == Some(false)) {
            return trail.refuse("use by anyone, as it is not enabled", format!("{section} enabled = true"));
        }
        let Some(caller) = caller else { return };
        let (key, why, line) = match self.policy.section_of(caller) {
            None => (caller, "who has no section", format!("allow = {}", json!([name]))),
            Some((key, section)) if section.deny.iter().any(|pattern| tool.names.is_bound_by(pattern)) => {
                let rest: Vec<_> = section.deny.iter().filter(|pattern| !tool.names.is_bound_by(pattern)).collect();
                (key, "whose deny list has it", format!("deny = {}", json!(rest)))
            }
            Some((key, section)) => {
                let allow: Vec<_> = section.allow.iter().flatten().map(String::as_str).chain([name]).collect();
                (key, "whose allow list lacks it", format!("allow = {}", json!(allow)))
            }
        };
        trail.refuse(format!("use by the caller {caller:?}, {why}"), format!("{} {line}", header("caller", key)));
    }

    /// Notes on `trail` that `tool` needs an approver, and has none.
    pub(crate) fn explain_no_approver(&self, tool: &Tool, trail: &Trail) {
        let section = self.section_binding(tool, |section| section.approval == Approval::Ask);
        let setting = section.map(|section| format!(r#"{section} approval = "auto""#));
        trail.refuse("approval, as there is nobody to ask", setting);
    }

    /// The header of a section that `restricts` the tool. It may go by another name than the listed one.
    fn section_binding(&self, tool: &Tool, restricts: impl Fn(&ToolConfig) -> bool) -> Option<String> {
        let name = tool.names.all().find(|name| self.policy.config.tool.get(*name).is_some_and(&restricts))?;
        Some(header("tool", name))
    }
}

fn header(table: &str, key: &str) -> String {
    if names::is_valid(key) { format!("[{table}.{key}]") } else { format!("[{table}.{}]", json!(key)) }
}
