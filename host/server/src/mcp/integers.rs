//! Integers that JavaScript cannot hold. A client there would read one as a different number, so it is sent as a string.

use serde_json::{Map, Value};
use toolcell_core::schema::edit_subschemas;

const MAX_SAFE: u64 = (1 << 53) - 1;
/// Formats whose values are all exact in JavaScript.
const SAFE_FORMATS: [&str; 8] = ["int8", "int16", "int32", "uint8", "uint16", "uint32", "float", "double"];

/// Replaces each integer from 2^53 on with its digits.
pub(super) fn quote(value: &mut Value) {
    match value {
        Value::Number(number) if number.as_i128().is_some_and(|n| n.unsigned_abs() > MAX_SAFE.into()) => {
            *value = number.to_string().into();
        }
        Value::Array(items) => items.iter_mut().for_each(quote),
        Value::Object(members) => members.values_mut().for_each(quote),
        _ => {}
    }
}

/// Changes an output schema to accept what [`quote`] makes of its values, since clients check results against it.
pub(super) fn allow_quoted(schema: &mut Value) {
    edit_subschemas(schema, &mut |keywords| {
        if needs_strings(keywords) {
            let widened = types(keywords).chain(["string"]).collect();
            keywords.insert("type".to_owned(), widened);
        }
        let listed = keywords.iter_mut().filter(|(keyword, _)| matches!(keyword.as_str(), "const" | "enum"));
        listed.for_each(|(_, values)| quote(values));
    });
}

fn types(keywords: &Map<String, Value>) -> impl Iterator<Item = &str> {
    let listed = keywords.get("type").map(|types| types.as_array().map_or(std::slice::from_ref(types), Vec::as_slice));
    listed.into_iter().flatten().filter_map(Value::as_str)
}

/// Whether the schema takes an integer that is quoted, and no string.
fn needs_strings(keywords: &Map<String, Value>) -> bool {
    let has_safe_bound = |names: [&str; 2]| {
        names.iter().filter_map(|name| keywords.get(*name)?.as_f64()).any(|bound| bound.abs() <= MAX_SAFE as f64)
    };
    let is_bounded = has_safe_bound(["minimum", "exclusiveMinimum"]) && has_safe_bound(["maximum", "exclusiveMaximum"]);
    let has_safe_format = keywords.get("format").is_some_and(|format| SAFE_FORMATS.iter().any(|safe| format == safe));
    types(keywords).any(|name| matches!(name, "integer" | "number"))
        && !(is_bounded || has_safe_format || types(keywords).any(|name| name == "string"))
}
