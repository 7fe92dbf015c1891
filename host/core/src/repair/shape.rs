//! What a schema allows at each place in a value.
//!
//! The answers err towards allowing, so a value that could be meant as it stands is never changed. No branch of a
//! union is tried and then undone, which keeps the cost in step with the size of the value.

use serde_json::{Map, Value};

use crate::schema::{child_path, resolve};
use crate::text::shorten;

const UNIONS: [&str; 2] = ["anyOf", "oneOf"];

/// A step from an object or an array to one of its values.
#[derive(Clone, Copy)]
pub(super) enum Step<'a> {
    Key(&'a str),
    Index(usize),
}

impl Step<'_> {
    /// The JSON pointer that this step leads to from `parent`.
    pub(super) fn below(self, parent: &str) -> String {
        match self {
            Self::Key(key) => child_path(parent, &shorten(key, 120)),
            Self::Index(index) => format!("{parent}/{index}"),
        }
    }
}

/// The subschemas that apply to one object or array, without the branches that it cannot be meant for.
pub(super) enum Shape<'s> {
    Own(&'s Value),
    All(Vec<Self>),
    Either(Vec<Self>),
}

impl<'s> Shape<'s> {
    /// The schemas of which the value at `step` must pass one. `None` if it may be anything.
    pub(super) fn child(&self, step: Step<'_>) -> Option<Vec<&'s Value>> {
        match self {
            Self::Own(schema) => own_child(schema, step).filter(|child| says_shape(child)).map(|child| vec![child]),
            Self::All(parts) => parts.iter().find_map(|part| part.child(step)),
            Self::Either(branches) => {
                let mut all = branches.iter().map(|branch| branch.child(step)).collect::<Option<Vec<_>>>()?.concat();
                all.sort_by_key(|schema| std::ptr::from_ref(*schema));
                all.dedup_by_key(|schema| std::ptr::from_ref(*schema));
                Some(all)
            }
        }
    }

    pub(super) fn requires(&self, key: &str) -> bool {
        match self {
            Self::Own(schema) => list(&schema["required"]).iter().any(|name| name == key),
            Self::All(parts) => parts.iter().any(|part| part.requires(key)),
            Self::Either(branches) => branches.iter().all(|branch| branch.requires(key)),
        }
    }
}

/// Answers questions about the parts of one schema in normal form, whose bounds have been checked.
pub(super) struct Guide<'s> {
    root: &'s Value,
}

impl<'s> Guide<'s> {
    pub(super) fn new(root: &'s Value) -> Self {
        Self { root }
    }

    /// The subschemas that a value must pass along with `schema`.
    fn parts(&self, schema: &'s Value) -> impl Iterator<Item = &'s Value> + use<'s> {
        let target = schema["$ref"].as_str().and_then(|reference| resolve(self.root, reference));
        target.into_iter().chain(list(&schema["allOf"]))
    }

    /// Whether `schema` allows a value of this type, and this very value if it lists them.
    pub(super) fn admits(&self, schema: &'s Value, value: &Value) -> bool {
        let typed = match &schema["type"] {
            Value::Null => *schema != false,
            Value::Array(kinds) => kinds.iter().any(|kind| is_of_type(value, kind)),
            kind => is_of_type(value, kind),
        };
        typed
            && listed(schema).is_none_or(|values| values.iter().any(|each| may_equal(each, value)))
            && self.parts(schema).all(|part| self.admits(part, value))
            && unions(schema).all(|branches| branches.iter().any(|branch| self.admits(branch, value)))
    }

    /// Whether `schema` may allow some string.
    pub(super) fn takes_strings(&self, schema: &'s Value) -> bool {
        (has_type(schema, "string") || schema["type"].is_null() && *schema != false)
            && listed(schema).is_none_or(|values| values.iter().any(Value::is_string))
            && self.parts(schema).all(|part| self.takes_strings(part))
            && unions(schema).all(|branches| branches.iter().any(|branch| self.takes_strings(branch)))
    }

    /// Whether `schema`, or any branch of it, has `kind` as a type.
    pub(super) fn names_type(&self, schema: &'s Value, kind: &str) -> bool {
        has_type(schema, kind)
            || self.parts(schema).chain(unions(schema).flatten()).any(|inner| self.names_type(inner, kind))
    }

    /// Whether `schema`, or any branch of it, has a property called `key`.
    pub(super) fn declares(&self, schema: &'s Value, key: &str) -> bool {
        schema["properties"].get(key).is_some()
            || list(&schema["required"]).iter().any(|name| name == key)
            || self.parts(schema).chain(unions(schema).flatten()).any(|inner| self.declares(inner, key))
    }

    /// The shape of `value`, which must pass one of `branches`.
    pub(super) fn shape(&self, branches: &[&'s Value], value: &Value) -> Shape<'s> {
        let fitting = branches.iter().filter(|branch| branches.len() == 1 || self.may_be_meant(branch, value));
        let shapes = fitting.map(|schema| {
            let parts = self.parts(schema).map(|part| self.shape(&[part], value));
            let unions = unions(schema).map(|branches| self.shape(&Vec::from_iter(branches), value));
            Shape::All([Shape::Own(schema)].into_iter().chain(parts).chain(unions).collect())
        });
        Shape::Either(shapes.collect())
    }

    /// Rules a branch out by what no repair changes: the type, the keys and the tags.
    fn may_be_meant(&self, branch: &'s Value, value: &Value) -> bool {
        self.admits(branch, value) && value.as_object().is_none_or(|object| self.keys_fit(branch, object))
    }

    fn keys_fit(&self, schema: &'s Value, object: &Map<String, Value>) -> bool {
        let is_wrong_tag = |property: &'s Value, member: &Value| {
            let mut lists = [property].into_iter().chain(self.parts(property)).filter_map(listed);
            member.is_string() && lists.any(|tags| tags.iter().all(|tag| tag.is_string() && tag != member))
        };
        let fits = |(key, member): (&String, &Value)| {
            member.is_null()
                || own_child(schema, Step::Key(key)).is_none_or(|child| *child != false && !is_wrong_tag(child, member))
        };
        list(&schema["required"]).iter().all(|key| key.as_str().is_none_or(|key| object.contains_key(key)))
            && object.iter().all(fits)
            && self.parts(schema).all(|part| self.keys_fit(part, object))
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn has_type(schema: &Value, kind: &str) -> bool {
    schema["type"] == kind || list(&schema["type"]).iter().any(|each| each == kind)
}

fn unions(schema: &Value) -> impl Iterator<Item = &Vec<Value>> {
    UNIONS.iter().filter_map(|keyword| schema[keyword].as_array())
}

fn listed(schema: &Value) -> Option<&[Value]> {
    schema.get("const").map(std::slice::from_ref).or_else(|| schema.get("enum").map(list))
}

fn own_child<'s>(schema: &'s Value, step: Step<'_>) -> Option<&'s Value> {
    match step {
        // Matching the patterns is the validator's job, so a key that they could cover may hold anything.
        Step::Key(key) => schema["properties"]
            .get(key)
            .or_else(|| schema.get("additionalProperties").filter(|_| schema.get("patternProperties").is_none())),
        Step::Index(index) => schema["prefixItems"].get(index).or_else(|| schema.get("items")),
    }
}

fn says_shape(schema: &Value) -> bool {
    let telling = ["type", "$ref", "anyOf", "oneOf", "allOf", "enum", "const", "properties", "items"];
    *schema == false || telling.iter().any(|keyword| schema.get(keyword).is_some())
}

fn is_of_type(value: &Value, kind: &Value) -> bool {
    match (kind.as_str().unwrap_or_default(), value) {
        ("integer", Value::Number(number)) => number.as_f64().is_some_and(|number| number.fract() == 0.0),
        ("null", Value::Null)
        | ("boolean", Value::Bool(_))
        | ("number", Value::Number(_))
        | ("string", Value::String(_))
        | ("array", Value::Array(_))
        | ("object", Value::Object(_)) => true,
        _ => false,
    }
}

fn may_equal(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) => a.as_f64() == b.as_f64(),
        (Value::Array(_), Value::Array(_)) | (Value::Object(_), Value::Object(_)) => true,
        _ => a == b,
    }
}
