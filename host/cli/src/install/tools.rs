//! The names of a site's tools, and the settings that refer to them.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use toolcell::config::Config;
use toolcell::{Engine, ToolSpec};
use toolcell_core::config::{Discovery, error_at};
use toolcell_core::names::{CALL_TOOL, FIND_TOOLS, make_valid, matches};

use super::Site;

/// The tools under their own names, by their file's name. The config's own tools have none.
#[derive(Clone)]
pub(super) struct Tools(BTreeMap<Option<String>, Vec<String>>);

impl Tools {
    /// The lock speaks for a file that is missing or does not load.
    pub(super) async fn of(site: &Site, engine: &Engine) -> Self {
        let locked = site.lock.component.iter().map(|(name, entry)| (Some(name.clone()), entry.tools.clone()));
        let mut tools: BTreeMap<_, _> = locked.collect();
        let for_search = [FIND_TOOLS, CALL_TOOL].into_iter().filter(|_| site.config.discovery == Discovery::Search);
        tools.insert(None, site.config.composite.keys().cloned().chain(for_search.map(str::to_owned)).collect());
        for (name, path) in site.files() {
            if let Ok(component) = engine.inspect(path).await {
                tools.insert(Some(name), component.tools.into_iter().map(|tool| tool.name).collect());
            }
        }
        Self(tools)
    }

    /// These tools, once `file` has `new` ones in place of its own.
    pub(super) fn with(&self, file: &str, new: &[ToolSpec]) -> Result<Self> {
        let (mut after, file) = (self.clone(), Some(file.to_owned()));
        let old = after.0.remove(&file).unwrap_or_default();
        for ToolSpec { name, .. } in new.iter().filter(|tool| !old.contains(&tool.name)) {
            if let Some(owner) = after.owner_of(name) {
                let owner = owner.as_ref().map_or_else(|| "the config".to_owned(), |file| format!("{file}.wasm"));
                bail!("it has a tool named {name}, and that name is taken by {owner}");
            }
        }
        after.0.insert(file, new.iter().map(|tool| tool.name.clone()).collect());
        Ok(after)
    }

    /// The file that has a tool of this name, or one that a clash has given this name.
    fn owner_of(&self, name: &str) -> Option<&Option<String>> {
        let is_shared = |tool: &str| self.0.values().flatten().filter(|other| *other == tool).count() > 1;
        let owner = self.0.iter().find(|(file, tools)| {
            let is_renamed = |tool: &str| file.iter().any(|file| is_qualified(name, file, tool)) && is_shared(tool);
            tools.iter().any(|tool| tool == name || is_renamed(tool))
        });
        owner.map(|(file, _)| file)
    }

    pub(super) fn has_match(&self, pattern: &str) -> bool {
        self.0.values().flatten().any(|name| matches(pattern, name))
    }

    /// Whether `pattern` refers to some tool now, and to none of those `after`.
    pub(super) fn loses(&self, pattern: &str, after: &Self) -> bool {
        let refers = |tools: &Self| {
            let mut all = tools.0.iter().flat_map(|(file, names)| names.iter().map(move |name| (file, name)));
            tools.has_match(pattern)
                || all.any(|(file, name)| file.iter().any(|file| is_qualified(pattern, file, name)))
        };
        refers(self) && !refers(after)
    }

    /// Refuses a `config` that refers to a tool which is gone `after`, since the host would not start with it.
    pub(super) fn check_references(&self, after: &Self, config: &Config) -> Result<()> {
        let mut references: Vec<(Vec<&str>, &String)> = Vec::new();
        references.extend(config.tool.keys().map(|name| (vec!["tool", name], name)));
        for (name, caller) in &config.caller {
            references.extend(caller.allow.iter().flatten().map(|pattern| (vec!["caller", name, "allow"], pattern)));
            references.extend(caller.deny.iter().map(|pattern| (vec!["caller", name, "deny"], pattern)));
        }
        for (name, component) in &config.component {
            references.extend(component.calls.iter().map(|pattern| (vec!["component", name, "calls"], pattern)));
        }
        for (name, composite) in &config.composite {
            references.extend(composite.tools.iter().map(|tool| (vec!["composite", name, "tools"], tool)));
            references.extend(composite.steps.iter().map(|step| (vec!["composite", name, "steps"], &step.tool)));
        }
        let lost = references.into_iter().filter(|(_, pattern)| self.loses(pattern, after));
        let faults =
            lost.map(|(keys, pattern)| error_at(config, &keys, format_args!("no tool would match `{pattern}`")));
        refuse(faults.map(|fault| fault.to_string()).collect())
    }
}

/// Refuses a `config` that describes a parameter which one of the `new` tools of `file` does not have.
pub(super) fn check_parameters(config: &Config, file: &str, new: &[ToolSpec]) -> Result<()> {
    let mut faults = Vec::new();
    for (name, section) in &config.tool {
        let Some(tool) = new.iter().find(|tool| tool.name == *name || is_qualified(name, file, &tool.name)) else {
            continue;
        };
        for unknown in section.parameters.keys().filter(|key| tool.input_schema["properties"].get(key).is_none()) {
            let fault = error_at(config, &["tool", name, "parameters", unknown], "there would be no such parameter");
            faults.push(fault.to_string());
        }
    }
    refuse(faults)
}

fn is_qualified(written: &str, file: &str, tool: &str) -> bool {
    written == make_valid(&format!("{file}_{tool}"))
}

fn refuse(faults: Vec<String>) -> Result<()> {
    if faults.is_empty() { Ok(()) } else { bail!("change these settings first:\n{}", faults.join("\n")) }
}
