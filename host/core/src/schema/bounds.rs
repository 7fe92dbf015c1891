//! Refuses schemas that would be slow or deep to check, since the validator has no budget of its own.

use std::collections::HashMap;

use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::{SchemaError, nests_deeper_than};
use crate::text::{json_len, shorten, size};

const MAX_BYTES: u64 = 256 << 10;
const MAX_NESTING: usize = 64;
const MAX_PATTERNS: usize = 128;
/// How many subschemas may apply to one value through `$ref` and combinators, and how long such a chain may be.
const MAX_FAN_OUT: usize = 2_000;
const MAX_CHAIN: usize = 16;

/// Keywords whose subschemas apply to the same value as their parent.
pub(super) const SAME_VALUE: &[&str] =
    &["allOf", "anyOf", "oneOf", "not", "if", "then", "else", "dependentSchemas", "dependencies"];
/// Keywords whose subschemas apply to some other value, or to none.
const OTHER_VALUE: &[&str] = &[
    "$defs",
    "additionalItems",
    "additionalProperties",
    "contains",
    "contentSchema",
    "definitions",
    "items",
    "patternProperties",
    "prefixItems",
    "properties",
    "propertyNames",
    "unevaluatedItems",
    "unevaluatedProperties",
];
/// Keywords that hold their subschemas by name.
const BY_NAME: &[&str] =
    &["$defs", "definitions", "dependencies", "dependentSchemas", "patternProperties", "properties"];

pub(super) fn check(root: &Value) -> Result<(), SchemaError> {
    if nests_deeper_than(root, MAX_NESTING) {
        return Err(SchemaError(format!("nests more than {MAX_NESTING} levels deep")));
    }
    if json_len(root) > MAX_BYTES {
        return Err(SchemaError(format!("is larger than {}", size(MAX_BYTES))));
    }
    let all = all_subschemas(root);
    let patterns = |schema: &&Value| {
        usize::from(schema.get("pattern").is_some()) + schema["patternProperties"].as_object().map_or(0, |by| by.len())
    };
    if all.iter().map(patterns).sum::<usize>() > MAX_PATTERNS {
        return Err(SchemaError(format!("has more than {MAX_PATTERNS} patterns")));
    }
    let anchors = all.iter().filter_map(|schema| Some((schema["$anchor"].as_str()?, *schema))).collect();
    let mut graph = Graph { root, anchors, reach: all.iter().map(|schema| (address(schema), None)).collect() };
    all.iter().try_for_each(|schema| graph.measure(schema, 0).map(drop))
}

pub(super) fn children<'a>(schema: &'a Value, keywords: &'static [&'static str]) -> impl Iterator<Item = &'a Value> {
    keywords.iter().flat_map(|keyword| match schema.get(keyword) {
        None => Vec::new(),
        Some(Value::Array(each)) => each.iter().collect(),
        Some(Value::Object(named)) if BY_NAME.contains(keyword) => named.values().collect(),
        Some(one) => vec![one],
    })
}

fn all_subschemas(root: &Value) -> Vec<&Value> {
    let mut all = Vec::new();
    let mut pending = vec![root];
    while let Some(schema) = pending.pop() {
        all.push(schema);
        pending.extend(children(schema, SAME_VALUE).chain(children(schema, OTHER_VALUE)));
    }
    all
}

fn address(schema: &Value) -> *const Value {
    schema
}

/// The subschemas that apply to a value along with one schema.
#[derive(Clone, Copy)]
struct Reach {
    count: usize,
    chain: usize,
}

struct Graph<'a> {
    root: &'a Value,
    anchors: HashMap<&'a str, &'a Value>,
    /// Has a key for every subschema, and a value once it is measured.
    reach: HashMap<*const Value, Option<Reach>>,
}

impl<'a> Graph<'a> {
    fn measure(&mut self, schema: &'a Value, depth: usize) -> Result<Reach, SchemaError> {
        if let Some(Some(known)) = self.reach.get(&address(schema)) {
            return Ok(*known);
        }
        let too_long = || SchemaError(format!("has a loop of $ref, or a chain of more than {MAX_CHAIN}"));
        if depth > MAX_CHAIN {
            return Err(too_long());
        }
        let mut reach = Reach { count: 1, chain: 0 };
        for next in children(schema, SAME_VALUE).chain(self.target(schema)?) {
            let inner = self.measure(next, depth + 1)?;
            reach = Reach { count: reach.count + inner.count, chain: reach.chain.max(inner.chain + 1) };
        }
        if reach.chain > MAX_CHAIN {
            return Err(too_long());
        }
        if reach.count > MAX_FAN_OUT {
            return Err(SchemaError(format!("applies more than {MAX_FAN_OUT} subschemas to one value")));
        }
        self.reach.insert(address(schema), Some(reach));
        Ok(reach)
    }

    /// Where the schema's `$ref` leads, if it has one.
    fn target(&self, schema: &Value) -> Result<Option<&'a Value>, SchemaError> {
        // These would change where a `$ref` leads, behind this module's back.
        let nested_id = (address(schema) != address(self.root)).then_some(["$id", "id"]).into_iter().flatten();
        if let Some(keyword) = nested_id.chain(["$dynamicRef", "$recursiveRef"]).find(|key| schema[key].is_string()) {
            return Err(SchemaError(format!("uses {keyword}; use $defs and $ref instead")));
        }
        let Some(reference) = schema["$ref"].as_str() else { return Ok(None) };
        let target = reference.strip_prefix('#').and_then(|fragment| {
            let fragment = percent_decode_str(fragment).decode_utf8_lossy();
            self.root.pointer(&fragment).or_else(|| self.anchors.get(&*fragment).copied())
        });
        match target.filter(|target| self.reach.contains_key(&address(target))) {
            None => Err(SchemaError(format!(
                "refers to {:?}, which is not one of its own subschemas",
                shorten(reference, 100)
            ))),
            found => Ok(found),
        }
    }
}
