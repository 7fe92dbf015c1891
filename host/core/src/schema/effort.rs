//! Weighs the work of explaining a value's faults. The validator remembers verdicts, but gathers faults afresh in
//! each branch of a union, so under a recursive schema they can double with each level of the value.

use serde_json::Value;

use super::resolve;
use super::walk::{applies_to_same_value, children};

/// A step applies one subschema to one value, and can leave a fault of some hundreds of bytes.
const MAX_STEPS_FOR_ALL: usize = 300_000;
const MAX_STEPS: usize = 1_000_000;

/// Which faults the validator can be asked for.
pub(super) enum Affordable {
    All,
    First,
    None,
}

pub(super) fn affordable(root: &Value, value: &Value) -> Affordable {
    let mut walk = Walk { root, steps: 0, steps_in_unions: 0 };
    match walk.apply(root, value, false) {
        None => Affordable::None,
        Some(()) if walk.steps > MAX_STEPS_FOR_ALL => Affordable::First,
        Some(()) => Affordable::All,
    }
}

struct Walk<'a> {
    root: &'a Value,
    steps: usize,
    /// Even the first fault holds all of those in its branches.
    steps_in_unions: usize,
}

impl<'a> Walk<'a> {
    /// Visits every subschema that could apply, until there have been too many.
    fn apply(&mut self, schema: &'a Value, value: &Value, in_union: bool) -> Option<()> {
        self.steps += 1;
        self.steps_in_unions += usize::from(in_union);
        if self.steps > MAX_STEPS || self.steps_in_unions > MAX_STEPS_FOR_ALL {
            return None;
        }
        let Some(keywords) = schema.as_object() else { return Some(()) };
        if let Some(target) = schema["$ref"].as_str().and_then(|reference| resolve(self.root, reference)) {
            self.apply(target, value, in_union)?;
        }
        let is_union = keywords.contains_key("anyOf") || keywords.contains_key("oneOf");
        let mut branches = children(schema, applies_to_same_value);
        branches.try_for_each(|branch| self.apply(branch, value, in_union || is_union))?;

        for (key, member) in value.as_object().into_iter().flatten() {
            self.apply(schema["properties"].get(key).unwrap_or(&schema["additionalProperties"]), member, in_union)?;
            let mut others = children(schema, |under| {
                matches!(under, "patternProperties" | "propertyNames" | "unevaluatedProperties")
            });
            others.try_for_each(|other| self.apply(other, member, in_union))?;
        }
        for (index, item) in value.as_array().into_iter().flatten().enumerate() {
            self.apply(schema["prefixItems"].get(index).unwrap_or(&schema["items"]), item, in_union)?;
            let mut others = children(schema, |under| matches!(under, "contains" | "unevaluatedItems"));
            others.try_for_each(|other| self.apply(other, item, in_union))?;
        }
        Some(())
    }
}
