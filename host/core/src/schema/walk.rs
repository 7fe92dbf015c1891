//! Where a schema holds other schemas.

use serde_json::{Map, Value};

/// Whether the subschemas under `keyword` apply to the same value as their parent.
pub(super) fn applies_to_same_value(keyword: &str) -> bool {
    matches!(
        keyword,
        "allOf" | "anyOf" | "oneOf" | "not" | "if" | "then" | "else" | "dependentSchemas" | "dependencies"
    )
}

fn holds_by_name(keyword: &str) -> bool {
    matches!(
        keyword,
        "$defs" | "definitions" | "dependencies" | "dependentSchemas" | "patternProperties" | "properties"
    )
}

pub(super) fn holds_schemas(keyword: &str) -> bool {
    let of_objects = ["additionalProperties", "propertyNames", "unevaluatedProperties"];
    let of_arrays = ["additionalItems", "contains", "items", "prefixItems", "unevaluatedItems"];
    applies_to_same_value(keyword)
        || holds_by_name(keyword)
        || of_objects.contains(&keyword)
        || of_arrays.contains(&keyword)
        || keyword == "contentSchema"
}

/// Each schema directly inside `schema`, under the keywords that are `wanted`.
pub(super) fn children(schema: &Value, wanted: fn(&str) -> bool) -> impl Iterator<Item = &Value> {
    let held = schema.as_object().into_iter().flatten().filter(move |(keyword, _)| wanted(keyword));
    held.flat_map(|(keyword, value)| match (holds_by_name(keyword), value) {
        (true, Value::Object(named)) => named.values().collect(),
        (false, Value::Array(each)) => each.iter().collect(),
        (_, one) => vec![one],
    })
}

/// Each schema directly inside `schema`, with its keyword and its name or index there, in the order of `children`.
pub fn children_mut(schema: &mut Map<String, Value>) -> Vec<(&str, Option<String>, &mut Value)> {
    let mut found = Vec::new();
    for (keyword, value) in schema.iter_mut().filter(|(keyword, _)| holds_schemas(keyword)) {
        let keyword = keyword.as_str();
        match (holds_by_name(keyword), value) {
            (true, Value::Object(named)) => {
                found.extend(named.iter_mut().map(|(name, child)| (keyword, Some(name.clone()), child)));
            }
            (false, Value::Array(each)) => {
                found.extend(each.iter_mut().enumerate().map(|(at, child)| (keyword, Some(at.to_string()), child)));
            }
            (_, one) => found.push((keyword, None, one)),
        }
    }
    found
}

/// `root` and every schema inside it. References are not followed.
pub fn subschemas(root: &Value) -> impl Iterator<Item = &Value> {
    let mut pending = vec![root];
    std::iter::from_fn(move || {
        let schema = pending.pop()?;
        pending.extend(children(schema, holds_schemas));
        Some(schema)
    })
}

/// Applies `edit` to the keywords of `root`, and then to those of each schema that is left inside it.
pub fn edit_subschemas(root: &mut Value, edit: &mut impl FnMut(&mut Map<String, Value>)) {
    if let Value::Object(keywords) = root {
        edit(keywords);
        children_mut(keywords).into_iter().for_each(|(.., child)| edit_subschemas(child, edit));
    }
}
