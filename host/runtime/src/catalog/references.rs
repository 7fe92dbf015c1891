//! Finds settings that refer to nothing. A misspelt name would otherwise be a restriction that binds no tool.

use toolcell_core::config::{ConfigError, error_at};
use toolcell_core::names::matches;
use toolcell_core::policy::permissions::ToolNames;
use toolcell_core::text::{list, nearest};

use super::{Catalog, Tool};

impl Catalog {
    /// Settings that name no file or tool, or that do not fit the tool they name.
    pub(crate) fn unmatched(&self) -> Vec<ConfigError> {
        [self.unmatched_components(), unmatched_tools(self)].concat()
    }

    /// Sections that name no file, which is known before any has loaded.
    pub(crate) fn unmatched_components(&self) -> Vec<ConfigError> {
        let (config, files) = (&self.policy.config, &self.loaded.names);
        let unmatched = config.component.keys().filter(|name| files.binary_search(name).is_err());
        let fault = |name: &String| {
            let hint = did_you_mean(name, files.iter().map(String::as_str));
            error_at(config, &["component", name], format_args!("there is no {name}.wasm{hint}"))
        };
        unmatched.map(fault).collect()
    }
}

fn unmatched_tools(catalog: &Catalog) -> Vec<ConfigError> {
    let config = &catalog.policy.config;
    let tools = || catalog.tools.values();
    let no_tool = |keys: &[&str], name: &str| {
        let hint = did_you_mean(name, tools().flat_map(|tool| [&*tool.names.listed, &tool.names.bare]));
        error_at(config, keys, format_args!("no tool matches `{name}`{hint}"))
    };
    let mut faults = Vec::new();

    for (name, section) in &config.tool {
        let named: Vec<&Tool> = tools().filter(|tool| tool.names.all().any(|alias| alias == name)).collect();
        if named.is_empty() {
            faults.push(no_tool(&["tool", name], name));
            continue;
        }
        let parameters = || named.iter().flat_map(|tool| tool.parameters());
        for unknown in section.parameters.keys().filter(|key| parameters().all(|parameter| parameter != *key)) {
            let fault = format!("{name} has no such parameter{}", did_you_mean(unknown, parameters()));
            faults.push(error_at(config, &["tool", name, "parameters", unknown], fault));
        }
    }

    let mut check_patterns = |keys: [&str; 3], patterns: &[String], fits: fn(&ToolNames, &str) -> bool| {
        for (index, pattern) in patterns.iter().enumerate() {
            if !tools().any(|tool| fits(&tool.names, pattern)) {
                faults.push(no_tool(&[&keys[..], &[&index.to_string()]].concat(), pattern));
            }
        }
    };
    for (name, section) in &config.caller {
        check_patterns(["caller", name, "allow"], section.allow.as_deref().unwrap_or_default(), could_allow);
        check_patterns(["caller", name, "deny"], &section.deny, ToolNames::is_bound_by);
    }
    for (name, section) in &config.component {
        check_patterns(["component", name, "calls"], &section.calls, could_allow);
    }

    for (name, section) in &config.composite {
        let callable = |keys: &[&str], tool: &str| match catalog.tools.get(tool) {
            Some(found) if found.enabled => Ok(found),
            Some(_) => Err(error_at(config, keys, format_args!("{tool} is not enabled"))),
            None => {
                Err(ambiguity(catalog, tool).map_or_else(|| no_tool(keys, tool), |fault| error_at(config, keys, fault)))
            }
        };
        faults.extend(section.tools.iter().filter_map(|tool| callable(&["composite", name, "tools"], tool).err()));
        for (index, step) in section.steps.iter().enumerate() {
            let keys = ["composite", name, "steps", &index.to_string()];
            let fits = |tool: &Tool| {
                crate::compose::check_step(step, &tool.spec).map_err(|fault| error_at(config, &keys, fault))
            };
            faults.extend(callable(&keys, &step.tool).and_then(fits).err());
        }
    }
    faults
}

/// It also accepts a bare name that two files share. That allows neither, but a new file must not stop the host.
fn could_allow(tool: &ToolNames, pattern: &str) -> bool {
    tool.is_allowed_by(pattern) || matches(pattern, &tool.bare)
}

fn ambiguity(catalog: &Catalog, bare: &str) -> Option<String> {
    let namesakes = catalog.tools.values().filter(|tool| tool.names.bare == bare);
    let choices: Vec<_> = namesakes.map(|tool| format!("`{}`", tool.names.listed)).collect();
    (!choices.is_empty()).then(|| format!("several tools are named `{bare}`; write {}", list(choices, "or")))
}

fn did_you_mean<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> String {
    nearest(name, known).map(|meant| format!("; did you mean `{meant}`?")).unwrap_or_default()
}
