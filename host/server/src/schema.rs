//! A tool's schemas as part of another document.

use serde_json::{Value, json};
use toolcell_core::schema::{edit_subschemas, normalize};
use toolcell_model::mcp_output_schema;

/// Whether MCP can give the values of `schema` as they are, and not under `result`.
pub(crate) fn only_objects(schema: &Value) -> bool {
    schema["type"] == "object"
}

/// The `outputSchema` for `original`. MCP wants an object, so any other value goes under `result`.
pub(crate) fn mcp_output(original: &Value) -> Value {
    let schema = mcp_output_schema(original);
    if only_objects(original) {
        return schema;
    }
    json!({"type": "object", "properties": {"result": moved_to("/properties/result", &schema)}, "required": ["result"]})
}

/// `schema` as it must read at the JSON pointer `place`, so that its references still find their targets.
pub(crate) fn moved_to(place: &str, schema: &Value) -> Value {
    let mut moved = normalize(schema).schema;
    edit_subschemas(&mut moved, &mut |keywords| {
        // Two tools may have the same anchor, and no reference uses one.
        keywords.remove("$anchor");
        if let Some(Value::String(target)) = keywords.get_mut("$ref") {
            target.insert_str(1, place);
        }
    });
    moved
}
