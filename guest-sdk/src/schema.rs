//! JSON Schemas as models read them best: whole, exact and free of Rust's names.

use schemars::{JsonSchema, Schema, generate::SchemaSettings, transform::transform_subschemas};
use serde_json::{Value, json};

/// The integer formats of schemars that come without both bounds.
const BOUNDS: [(&str, i64, u64); 6] = [
    ("int32", i32::MIN as i64, i32::MAX as u64),
    ("uint32", 0, u32::MAX as u64),
    ("int64", i64::MIN, i64::MAX as u64),
    ("uint64", 0, u64::MAX),
    ("int", isize::MIN as i64, isize::MAX as u64),
    ("uint", 0, usize::MAX as u64),
];

pub fn input_schema<T: JsonSchema>() -> String {
    let mut schema = generate::<T>(SchemaSettings::draft2020_12().for_deserialize());
    // Some providers insist on it, even for a tool without arguments.
    schema.ensure_object().entry("properties").or_insert(json!({}));
    close_objects(&mut schema);
    schema.as_value().to_string()
}

/// A schema promises a structured value from every call, so a type that may come out as text has none.
pub(crate) fn output_schema<T: JsonSchema>() -> Option<String> {
    let schema = generate::<T>(SchemaSettings::draft2020_12().for_serialize()).to_value();
    is_always_structured(&schema).then(|| schema.to_string())
}

fn generate<T: JsonSchema>(mut settings: SchemaSettings) -> Schema {
    settings.meta_schema = None;
    settings.inline_subschemas = true;
    let mut schema = settings.into_generator().into_root_schema_for::<T>();
    schema.remove("title");
    bound_numbers(&mut schema);
    schema
}

/// Replaces formats such as `uint32`, which no validator knows, with what they mean.
fn bound_numbers(schema: &mut Schema) {
    if types(schema.as_value()).any(|name| matches!(name, "integer" | "number"))
        && let Some(format) = schema.remove("format")
        && let Some(&(_, minimum, maximum)) = BOUNDS.iter().find(|(name, ..)| format == *name)
    {
        schema.ensure_object().entry("minimum").or_insert(minimum.into());
        schema.ensure_object().entry("maximum").or_insert(maximum.into());
    }
    transform_subschemas(&mut bound_numbers, schema);
}

/// Refuses unknown keys, so that a misspelt optional field is an error and not silently dropped.
fn close_objects(schema: &mut Schema) {
    let has = |key| schema.get(key).is_some();
    // A flattened enum spreads one object's keys over several schemas, none of which may refuse the others'.
    if has("allOf") || (has("properties") && ["oneOf", "anyOf", "$ref"].into_iter().any(has)) {
        return;
    }
    if has("properties") {
        schema.ensure_object().entry("additionalProperties").or_insert(false.into());
    }
    transform_subschemas(&mut close_objects, schema);
}

fn is_always_structured(schema: &Value) -> bool {
    if schema.get("type").is_some() {
        return !types(schema).any(|name| matches!(name, "string" | "null"));
    }
    let branches = schema["oneOf"].as_array().or(schema["anyOf"].as_array());
    branches.is_some_and(|branches| branches.iter().all(is_always_structured))
}

fn types(schema: &Value) -> impl Iterator<Item = &str> {
    let types = &schema["type"];
    types.as_array().map_or(std::slice::from_ref(types), Vec::as_slice).iter().filter_map(Value::as_str)
}
