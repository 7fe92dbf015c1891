//! What makes models misuse a tool.

use std::collections::BTreeMap;

use serde_json::Value;
use toolcell::ToolSpec;
use toolcell::model::Format;
use toolcell_core::schema::{normalize, resolve};
use toolcell_core::text::list;

pub(super) fn warnings(tool: &ToolSpec) -> Vec<String> {
    let faults = description_fault(tool).map(|fault| format!("{fault}; say what it does and when to use it"));
    let faults = faults.into_iter().chain(undescribed_parameters(&tool.input_schema)).chain(schema_faults(tool));
    faults.map(|fault| format!("{}: {fault}", tool.name)).collect()
}

fn description_fault(tool: &ToolSpec) -> Option<&'static str> {
    let description = tool.description.trim();
    // A plain function with no comment is described by its signature, under the name that it had before any clash.
    let is_signature =
        description.split_once('(').is_some_and(|(name, _)| !name.is_empty() && tool.name.ends_with(name));
    if description.is_empty() {
        Some("it has no description")
    } else if is_signature && !description.contains(['.', '\n']) {
        Some("its description is only its signature")
    } else {
        None
    }
}

fn undescribed_parameters(schema: &Value) -> Option<String> {
    let root = &normalize(schema).schema;
    let is_described = |schema: &Value| schema["description"].as_str().is_some_and(|text| !text.trim().is_empty());
    let target = |schema: &Value| resolve(root, schema["$ref"].as_str()?);
    let parameters = target(root).unwrap_or(root)["properties"].as_object()?.iter();
    let bare = parameters.filter(|(_, schema)| !is_described(schema) && !target(schema).is_some_and(is_described));
    let names = Vec::from_iter(bare.map(|(name, _)| format!("`{name}`")));
    match names.len() {
        0 => None,
        1 => Some(format!("the parameter {} has no description", list(names, "and"))),
        _ => Some(format!("the parameters {} have no description", list(names, "and"))),
    }
}

fn schema_faults(tool: &ToolSpec) -> impl Iterator<Item = String> {
    let mut formats_by_fault: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    for format in Format::ALL {
        for fault in format.schema_faults(tool) {
            formats_by_fault.entry(fault).or_default().push(format.as_str());
        }
    }
    let faults = formats_by_fault.into_iter();
    faults.map(|(fault, formats)| format!("its schema must be rewritten for {}: {fault}", list(formats, "and")))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_description_must_be_more_than_a_signature() {
        let fault = |description| description_fault(&ToolSpec::new("sky_get_weather", description, json!({})));
        assert_eq!(fault(" "), Some("it has no description"));
        assert_eq!(fault("get_weather(city: string) -> string"), Some("its description is only its signature"));
        for good in
            ["Get the current weather for a city.", "(Beta) Get tomorrow's weather", "都市の現在の天気を返します"]
        {
            assert_eq!(fault(good), None, "{good}");
        }
    }

    #[test]
    fn a_parameter_may_be_described_where_it_refers_to() {
        let properties = json!({"a": {"$ref": "#/$defs/a"}, "b": {"description": " "}, "c": true});
        let schema = json!({"properties": properties, "$defs": {"a": {"description": "A."}}});
        assert_eq!(undescribed_parameters(&schema).unwrap(), "the parameters `b` and `c` have no description");
    }

    #[test]
    fn a_schema_fault_is_given_once_with_its_providers() {
        let schema = json!({"type": "object", "properties": {"tags": {"type": "array", "description": "Tags."}}});
        let warnings = warnings(&ToolSpec::new("tag", "Put tags on the open note.", schema));
        assert!(matches!(&warnings[..], [only] if only.contains("openai") && only.contains("/tags")), "{warnings:?}");
    }
}
