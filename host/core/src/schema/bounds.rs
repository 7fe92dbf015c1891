//! Refuses schemas that would be slow or deep to check, since the validator has no budget of its own.

use std::collections::HashMap;

use serde_json::Value;

use super::refs::Address;
use super::walk::{applies_to_same_value, children, subschemas};
use super::{SchemaError, nests_deeper_than, resolve};
use crate::text::{json_len, size};

const MAX_BYTES: u64 = 256 << 10;
const MAX_NESTING: usize = 64;
/// How many subschemas may apply to one value through `$ref` and combinators, and how long such a chain may be.
const MAX_FAN_OUT: usize = 2_000;
const MAX_CHAIN: usize = 16;

pub(super) fn check_size(source: &Value) -> Result<(), SchemaError> {
    if nests_deeper_than(source, MAX_NESTING) {
        return Err(SchemaError(format!("nests more than {MAX_NESTING} levels deep")));
    }
    if json_len(source) > MAX_BYTES {
        return Err(SchemaError(format!("is larger than {}", size(MAX_BYTES))));
    }
    Ok(())
}

/// Checks a schema in normal form.
pub(super) fn check_work(root: &Value) -> Result<(), SchemaError> {
    let mut graph = Graph { root, reach: HashMap::new() };
    subschemas(root).try_for_each(|schema| graph.measure(schema, 0).map(drop))
}

/// The subschemas that apply to a value along with one schema.
#[derive(Clone, Copy)]
struct Reach {
    count: usize,
    chain: usize,
}

struct Graph<'a> {
    root: &'a Value,
    reach: HashMap<Address, Reach>,
}

impl<'a> Graph<'a> {
    fn measure(&mut self, schema: &'a Value, depth: usize) -> Result<Reach, SchemaError> {
        if let Some(known) = self.reach.get(&std::ptr::from_ref(schema)) {
            return Ok(*known);
        }
        let too_long = || SchemaError(format!("has a loop of $ref, or a chain of more than {MAX_CHAIN}"));
        if depth > MAX_CHAIN {
            return Err(too_long());
        }
        let mut reach = Reach { count: 1, chain: 0 };
        for next in children(schema, applies_to_same_value).chain(self.target(schema)?) {
            let inner = self.measure(next, depth + 1)?;
            reach = Reach { count: reach.count + inner.count, chain: reach.chain.max(inner.chain + 1) };
        }
        if reach.chain > MAX_CHAIN {
            return Err(too_long());
        }
        if reach.count > MAX_FAN_OUT {
            return Err(SchemaError(format!("applies more than {MAX_FAN_OUT} subschemas to one value")));
        }
        self.reach.insert(schema, reach);
        Ok(reach)
    }

    /// Where the schema's `$ref` leads, if it has one.
    fn target(&self, schema: &Value) -> Result<Option<&'a Value>, SchemaError> {
        // Where these lead depends on the value, so their work cannot be measured.
        if let Some(keyword) = ["$dynamicRef", "$recursiveRef"].into_iter().find(|key| schema[key].is_string()) {
            return Err(SchemaError(format!("uses {keyword}; use $defs and $ref instead")));
        }
        Ok(schema["$ref"].as_str().and_then(|reference| resolve(self.root, reference)))
    }
}
