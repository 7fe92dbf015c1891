//! Follows a schema's references to its own parts.

use percent_encoding::percent_decode_str;
use serde_json::Value;

/// The part of `root` that the `$ref` value `reference` leads to.
pub fn resolve<'a>(root: &'a Value, reference: &str) -> Option<&'a Value> {
    let fragment = percent_decode_str(reference.strip_prefix('#')?).decode_utf8_lossy();
    root.pointer(&fragment).or_else(|| anchored(root, &fragment))
}

fn anchored<'a>(value: &'a Value, anchor: &str) -> Option<&'a Value> {
    match value {
        _ if value["$anchor"] == anchor => Some(value),
        Value::Array(items) => items.iter().find_map(|item| anchored(item, anchor)),
        Value::Object(members) => members.values().find_map(|member| anchored(member, anchor)),
        _ => None,
    }
}
