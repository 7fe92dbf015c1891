//! Integers that JavaScript cannot hold. A client there would read one as a different number, so it is sent as a string.

use serde_json::{Map, Value};
use toolcell_core::schema::edit_subschemas;

const MAX_SAFE: u64 = (1 << 53) - 1;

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

/// Changes an output schema to accept what [`quote`] makes of its values, since clients check results against it. It
/// must be in MCP's dialect, which has only rules that the host enforces and lists no such integer as a value.
pub(super) fn allow_quoted(schema: &mut Value) {
    edit_subschemas(schema, &mut |keywords| {
        if !takes_large_integers(keywords) {
            return;
        }
        keywords.retain(|keyword, _| keyword != "minLength" && keyword != "maxLength");
        if !types(keywords).any(|name| name == "string") {
            let widened = types(keywords).chain(["string"]).collect();
            keywords.insert("type".to_owned(), widened);
        }
    });
}

fn types(keywords: &Map<String, Value>) -> impl Iterator<Item = &str> {
    let listed = keywords.get("type").map(|types| types.as_array().map_or(std::slice::from_ref(types), Vec::as_slice));
    listed.into_iter().flatten().filter_map(Value::as_str)
}

/// The dialect has left only the bounds that are below 2^53.
fn takes_large_integers(keywords: &Map<String, Value>) -> bool {
    let has = |names: [&str; 2]| names.iter().any(|name| keywords.contains_key(*name));
    let is_bounded = has(["minimum", "exclusiveMinimum"]) && has(["maximum", "exclusiveMaximum"]);
    types(keywords).any(|name| matches!(name, "integer" | "number")) && !is_bounded && !has(["const", "enum"])
}
