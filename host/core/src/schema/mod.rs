//! JSON Schemas that come from untrusted guests.

mod bounds;
mod checker;
mod effort;
mod explain;
mod normal;
mod pattern;
mod refs;
mod walk;

use std::fmt;

use serde::Serialize;
use serde_json::Value;

use self::checker::Checker;
use self::effort::Affordable;
pub use self::normal::{Normalized, normalize, resolve};
pub use self::pattern::is_portable_pattern;
pub use self::walk::{children_mut, edit_subschemas, subschemas};
use crate::text::shorten;

/// How deep arguments may nest, which is as deep as JSON text is parsed.
pub const MAX_VALUE_NESTING: usize = 128;

/// Why a schema cannot be used. It reads on from "the schema".
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct SchemaError(String);

/// One way in which a value fails a schema.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[non_exhaustive]
pub struct Violation {
    /// Where, as a JSON pointer such as `/items/0/name`. Empty for the value as a whole.
    pub path: String,
    /// What is wrong there, such as `must be an integer, not "five"`.
    pub message: String,
}

impl Violation {
    /// A fault of the value as a whole.
    pub(crate) fn whole(message: impl Into<String>) -> Self {
        Self { path: String::new(), message: message.into() }
    }
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let subject = if self.path.is_empty() { "the value" } else { &self.path };
        write!(f, "{} {}", shorten(subject, 120), self.message)
    }
}

/// A schema that is within bounds, compiled.
#[derive(Debug)]
pub struct Schema {
    normal: Value,
    checker: Checker,
}

impl Schema {
    /// Compiles a schema for any value.
    pub fn new(source: &Value) -> Result<Self, SchemaError> {
        bounds::check_size(source)?;
        let Normalized { schema: normal, unresolved } = normalize(source);
        if let Some(reference) = unresolved {
            let reference = shorten(&reference, 100);
            return Err(SchemaError(format!("refers to {reference:?}, which is not one of its own subschemas")));
        }
        bounds::check_work(&normal)?;
        Ok(Self { checker: Checker::new(&normal)?, normal })
    }

    /// Compiles a schema for a tool's arguments, which are an object.
    pub fn for_input(source: &Value) -> Result<Self, SchemaError> {
        let schema = Self::new(source)?;
        if source["type"] != "object" && !takes_only_objects(&schema.normal, &schema.normal) {
            return Err(SchemaError(r#"must have "type": "object" at its root"#.to_owned()));
        }
        Ok(schema)
    }

    /// The schema in normal form.
    pub(crate) fn normal(&self) -> &Value {
        &self.normal
    }

    /// Whether `value` passes.
    pub fn accepts(&self, value: &Value) -> bool {
        self.verdict(value).unwrap_or(false)
    }

    fn verdict(&self, value: &Value) -> Result<bool, Violation> {
        self.checker.run(&self.normal, value, |validator| validator.is_valid(value))
    }

    /// The ways in which `value` fails, sorted by path.
    pub fn violations(&self, value: &Value) -> Vec<Violation> {
        let found = self.verdict(value).and_then(|passes| if passes { Ok(Vec::new()) } else { self.explain(value) });
        let mut violations = found.unwrap_or_else(|too_costly| vec![too_costly]);
        violations.sort();
        violations.dedup();
        violations
    }

    fn explain(&self, value: &Value) -> Result<Vec<Violation>, Violation> {
        self.checker.run(&self.normal, value, |validator| {
            let errors: Vec<_> = match effort::affordable(&self.normal, value) {
                Affordable::All => validator.iter_errors(value).collect(),
                Affordable::First => validator.validate(value).err().into_iter().collect(),
                Affordable::None => {
                    return vec![Violation::whole("does not fit the schema, and is too large or deep to say where")];
                }
            };
            errors.iter().flat_map(|error| explain::explain(error, &self.normal)).collect()
        })
    }
}

fn takes_only_objects(root: &Value, schema: &Value) -> bool {
    let is_object = |part: &Value| takes_only_objects(root, part);
    let parts = |keyword: &str| schema[keyword].as_array();
    schema["type"] == "object"
        || schema["$ref"].as_str().and_then(|reference| resolve(root, reference)).is_some_and(is_object)
        || parts("allOf").is_some_and(|parts| parts.iter().any(is_object))
        || ["anyOf", "oneOf"].into_iter().filter_map(parts).any(|branches| branches.iter().all(is_object))
}

/// `violations` as part of a sentence. Every argument's first fault comes before any argument's second, so that one
/// long array cannot crowd the others out of a message.
pub fn summarize(violations: &[Violation]) -> String {
    const MAX_CHARS: usize = 1_300;
    fn argument(violation: &Violation) -> Option<&str> {
        violation.path.split('/').nth(1)
    }
    let by_argument = violations.chunk_by(|a, b| argument(a) == argument(b));
    let mut ranked: Vec<(usize, &Violation)> = by_argument.flat_map(|faults| faults.iter().enumerate()).collect();
    ranked.sort_by_key(|(rank, _)| *rank);

    let mut summary = String::new();
    for (shown, (_, violation)) in ranked.iter().enumerate() {
        let sentence = violation.to_string();
        if shown > 0 && summary.len() + sentence.len() > MAX_CHARS {
            return format!("{summary}; and {} more", ranked.len() - shown);
        }
        summary += if shown > 0 { "; " } else { "" };
        summary += &sentence;
    }
    summary
}

/// `parent` with one more step, as a JSON pointer.
pub fn child_path(parent: &str, key: &str) -> String {
    format!("{parent}/{}", key.replace('~', "~0").replace('/', "~1"))
}

/// Whether arrays and objects nest more than `levels` deep in `value`.
pub fn nests_deeper_than(value: &Value, levels: usize) -> bool {
    let too_deep = |child| nests_deeper_than(child, levels - 1);
    match value {
        Value::Array(items) => levels == 0 || items.iter().any(too_deep),
        Value::Object(members) => levels == 0 || members.values().any(too_deep),
        _ => false,
    }
}

#[cfg(test)]
mod tests;
