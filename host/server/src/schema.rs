//! Putting a tool's schema inside another document.

use serde_json::Value;

/// `schema` as it must read at the JSON pointer `place`, so that its references still find their targets.
pub(crate) fn moved_to(place: &str, mut schema: Value) -> Value {
    rebase(&mut schema, place);
    schema
}

fn rebase(schema: &mut Value, place: &str) {
    match schema {
        // Under an `$id`, references start from there, wherever it stands.
        Value::Object(keywords) if keywords.get("$id").is_some_and(Value::is_string) => {}
        Value::Object(keywords) => {
            if let Some(Value::String(target)) = keywords.get_mut("$ref")
                && (target == "#" || target.starts_with("#/"))
            {
                target.insert_str(1, place);
            }
            keywords.values_mut().for_each(|value| rebase(value, place));
        }
        Value::Array(items) => items.iter_mut().for_each(|item| rebase(item, place)),
        _ => {}
    }
}
