//! The schemas that MCP clients are given.
//!
//! A client may hand an input schema to any provider, and checks each result against the output schema with a validator
//! of its own. One schema that it cannot use can cost the whole list, or a result after the tool has run.

use serde_json::{Value, json};
use toolcell_core::schema::{edit_subschemas, normalize};

use super::describe_odd_keys;
use super::inline::{flatten_root, inline_root};
use super::portable::{describe_keywords, make_portable, objects_for_booleans};
use super::tuples::give_items_and_keep_places;

const DRAFT_2020_12: &str = "https://json-schema.org/draft/2020-12/schema";

/// What every client's validator reads as the host's does, or ignores.
const SAFE_IN_OUTPUT: &[&str] = &[
    "$defs",
    "$ref",
    "additionalProperties",
    "allOf",
    "anyOf",
    "const",
    "contentEncoding",
    "contentMediaType",
    "default",
    "deprecated",
    "description",
    "enum",
    "examples",
    "exclusiveMaximum",
    "exclusiveMinimum",
    "items",
    "maxItems",
    "maxLength",
    "maxProperties",
    "maximum",
    "minItems",
    "minLength",
    "minProperties",
    "minimum",
    "prefixItems",
    "properties",
    "propertyNames",
    "required",
    "title",
    "type",
];

/// The `inputSchema` for `original`, which keeps as much of it as it can.
///
/// From its revision 2026-07-28 MCP allows a combinator at the root, but Claude refuses the whole request over one.
pub fn input_schema(original: &Value) -> Value {
    let mut root = inline_root(&normalize(original).schema);
    flatten_root(&mut root);
    if original["$schema"] == DRAFT_2020_12 {
        root.insert("$schema".to_owned(), DRAFT_2020_12.into());
    }
    let mut schema = Value::Object(root);
    edit_subschemas(&mut schema, &mut |schema| {
        make_portable(schema);
        describe_odd_keys(schema);
        give_items_and_keep_places(schema);
        objects_for_booleans(schema);
    });
    schema
}

/// A schema that every value of `original` passes, in whichever validator. Other rules are only described.
pub fn output_schema(original: &Value) -> Value {
    let mut schema = Some(normalize(original).schema).filter(Value::is_object).unwrap_or_else(|| json!({}));
    if original["type"] == "object" {
        // Draft-07 ignores a `type` beside a `$ref`, but MCP needs it.
        schema["type"] = "object".into();
    }
    edit_subschemas(&mut schema, &mut |schema| {
        make_portable(schema);
        // Branches that lose a rule may come to overlap.
        if !schema.contains_key("anyOf")
            && let Some(branches) = schema.remove("oneOf")
        {
            schema.insert("anyOf".to_owned(), branches);
        }
        schema.retain(|keyword, _| keyword != "discriminator" && keyword != "$anchor");
        give_items_and_keep_places(schema);
        objects_for_booleans(schema);
        describe_keywords(schema, |keyword, _| !SAFE_IN_OUTPUT.contains(&keyword));
    });
    schema
}
