//! Removes what would make some provider or client refuse a whole request.

use std::collections::HashSet;

use serde_json::{Value, json};
use toolcell_core::ToolSpec;
use toolcell_core::schema::{edit_subschemas, is_portable_pattern};

use super::{Object, describe};

/// From here on JavaScript rounds integers, and Claude refuses the request over some that it has rounded.
const TOO_LARGE: f64 = (1_u64 << 53) as f64;
const BOUNDS: &[&str] = &[
    "exclusiveMaximum",
    "exclusiveMinimum",
    "maxContains",
    "maxItems",
    "maxLength",
    "maxProperties",
    "maximum",
    "minContains",
    "minItems",
    "minLength",
    "minProperties",
    "minimum",
    "multipleOf",
];

/// `tool` as its author wrote it, but that each bound from 2^53 on is described or dropped.
pub fn without_large_bounds(mut tool: ToolSpec) -> ToolSpec {
    for schema in [&mut tool.input_schema].into_iter().chain(&mut tool.output_schema) {
        edit_subschemas(schema, &mut remove_large_bounds);
    }
    tool
}

/// Edits one schema, and none of those inside it.
pub(super) fn make_portable(schema: &mut Object) {
    remove_large_bounds(schema);
    // Draft-07 validators refuse a repeated value, which Pydantic writes for an alias, and an empty list.
    if let Some(Value::Array(values)) = schema.get_mut("enum") {
        let mut seen = HashSet::new();
        values.retain(|value| seen.insert(value.clone()));
    }
    describe_keywords(schema, |keyword, value| match keyword {
        "const" | "default" | "enum" | "examples" => {
            has_large_number(value) || keyword == "enum" && *value == json!([])
        }
        "pattern" => !value.as_str().is_some_and(is_portable_pattern),
        "patternProperties" => !value.as_object().into_iter().flatten().all(|(key, _)| is_portable_pattern(key)),
        _ => false,
    });
}

fn remove_large_bounds(schema: &mut Object) {
    // The range of a 64-bit type tells a model nothing.
    let is_limit_of_type = |bound: &Value| *bound == i64::MIN || *bound == i64::MAX || *bound == u64::MAX;
    schema.retain(|keyword, bound| !(BOUNDS.contains(&keyword.as_str()) && is_limit_of_type(bound)));
    describe_keywords(schema, |keyword, bound| BOUNDS.contains(&keyword) && has_large_number(bound));
}

fn has_large_number(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(has_large_number),
        Value::Object(members) => members.values().any(has_large_number),
        other => other.as_f64().is_some_and(|number| number.abs() >= TOO_LARGE),
    }
}

/// Moves each keyword that `is_refused` into the description, and names them.
pub(super) fn describe_keywords(schema: &mut Object, is_refused: impl Fn(&str, &Value) -> bool) -> Vec<String> {
    let (mut keywords, mut notes) = (Vec::new(), Vec::new());
    schema.retain(|keyword, value| {
        let refused = is_refused(keyword, value);
        if refused {
            keywords.push(keyword.clone());
            notes.push(format!("{keyword}: {value}"));
        }
        !refused
    });
    if !notes.is_empty() {
        describe(schema, &notes.join(", "));
    }
    // The keys that the patterns allowed must stay allowed.
    if keywords.iter().any(|keyword| keyword == "patternProperties") {
        schema.remove("unevaluatedProperties");
        schema.insert("additionalProperties".to_owned(), true.into());
    }
    keywords
}

/// The TypeScript SDK 1.x refuses `true` and `false` as the schema of a property.
pub(super) fn objects_for_booleans(schema: &mut Object) {
    let properties = schema.get_mut("properties").and_then(Value::as_object_mut).into_iter().flatten();
    for (_, property) in properties.filter(|(_, property)| property.is_boolean()) {
        *property = if *property == true { json!({}) } else { json!({"not": {}}) };
    }
}
