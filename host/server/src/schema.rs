//! Putting a tool's schema inside another document.

use serde_json::Value;
use toolcell_core::schema::{edit_subschemas, normalize};

/// `schema` as it must read at the JSON pointer `place`, so that its references still find their targets.
pub(crate) fn moved_to(place: &str, schema: Value) -> Value {
    let mut moved = normalize(&schema).schema;
    edit_subschemas(&mut moved, &mut |keywords| {
        if let Some(Value::String(target)) = keywords.get_mut("$ref") {
            target.insert_str(1, place);
        }
    });
    moved
}
