//! Finds settings that refer to nothing. A misspelt name would otherwise be a restriction that binds no tool.

use toolcell_core::config::{ConfigError, error_at};
use toolcell_core::text::nearest;

use super::{Catalog, Tool};

pub(super) fn to_components(catalog: &Catalog) -> Vec<ConfigError> {
    let (config, files) = (&catalog.policy.config, &catalog.stock.names);
    let unmatched = config.component.keys().filter(|name| files.binary_search(name).is_err());
    let fault = |name: &String| {
        let hint = did_you_mean(name, files.iter().map(String::as_str));
        error_at(config, &["component", name], format_args!("there is no {name}.wasm{hint}"))
    };
    unmatched.map(fault).collect()
}

pub(super) fn to_tools(catalog: &Catalog) -> Vec<ConfigError> {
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

    let of_callers = config.caller.iter().flat_map(|(name, section)| {
        let allow = section.allow.as_deref().unwrap_or_default();
        [(["caller", name, "allow"], allow), (["caller", name, "deny"], &section.deny[..])]
    });
    let of_components =
        config.component.iter().map(|(name, section)| (["component", name, "calls"], &section.calls[..]));
    for (keys, patterns) in of_callers.chain(of_components) {
        let unmatched = patterns.iter().filter(|pattern| !tools().any(|tool| tool.names.is_bound_by(pattern)));
        faults.extend(unmatched.map(|pattern| no_tool(&keys, pattern)));
    }

    for (name, section) in &config.composite {
        let callable = |keys: &[&str], tool: &str| match catalog.tools.get(tool) {
            Some(found) if found.enabled => Ok(found),
            Some(_) => Err(error_at(config, keys, format_args!("{tool} is not enabled"))),
            None => Err(no_tool(keys, tool)),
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

fn did_you_mean<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> String {
    nearest(name, known).map(|meant| format!("; did you mean `{meant}`?")).unwrap_or_default()
}
