//! Rewrites a tool's schema into one that a provider accepts.
//!
//! A rule that the provider cannot take moves into the description. The host checks calls against the original.

mod inline;
pub(crate) mod mcp;
pub(crate) mod portable;
mod strict;
mod tuples;

use serde_json::{Map, Value, json};
use toolcell_core::schema::{child_path, children_mut, normalize};
use toolcell_core::text::list;

use self::inline::{flatten_root, inline, merge_all_of};
use self::portable::{describe_keywords, make_portable};
use self::strict::Strict;
use self::tuples::{count_closed_tuple, give_items};
use crate::json::{items, text};

type Object = Map<String, Value>;

/// What a provider accepts.
#[derive(Clone, Copy)]
pub(crate) struct Dialect {
    pub(crate) max_tools: usize,
    pub(crate) strict: Option<Strict>,
    /// The keywords that it knows beyond [`CORE`], if it refuses others.
    keywords: Option<&'static [&'static str]>,
    /// Every array needs `items`, and every property a type.
    needs_types: bool,
    /// Property names must match `[A-Za-z0-9_.-]{1,64}`.
    needs_plain_keys: bool,
}

pub(crate) const PLAIN: Dialect =
    Dialect { max_tools: usize::MAX, strict: None, keywords: None, needs_types: false, needs_plain_keys: false };
pub(crate) const OPENAI: Dialect = Dialect { strict: Some(strict::OPENAI), ..PI };
/// pi-llm sends its tools to OpenAI, and never as strict.
pub(crate) const PI: Dialect = Dialect { max_tools: 128, needs_types: true, ..PLAIN };
pub(crate) const ANTHROPIC: Dialect = Dialect { strict: Some(strict::ANTHROPIC), needs_plain_keys: true, ..PLAIN };
pub(crate) const GEMINI: Dialect =
    Dialect { max_tools: 512, keywords: Some(&["maxItems", "maximum", "minItems", "minimum", "prefixItems"]), ..PLAIN };

/// The keywords that every provider knows.
const CORE: &[&str] = &[
    "$defs",
    "$ref",
    "additionalProperties",
    "anyOf",
    "description",
    "enum",
    "items",
    "properties",
    "required",
    "title",
    "type",
];
const FORMATS: &[&str] = &["date", "date-time", "duration", "email", "hostname", "ipv4", "ipv6", "time", "uuid"];
/// Keywords that constrain nothing, so that no rule is lost with them.
const ANNOTATIONS: &[&str] =
    &["contentEncoding", "contentMediaType", "default", "deprecated", "examples", "format", "readOnly", "writeOnly"];
/// Rules that read as well in a description, so that an author has no reason to give them up.
const BOUNDS: &[&str] =
    &["exclusiveMaximum", "exclusiveMinimum", "maxLength", "minLength", "multipleOf", "pattern", "uniqueItems"];

/// A schema in a dialect.
pub(crate) struct Adapted {
    pub(crate) schema: Value,
    /// What had to change.
    pub(crate) faults: Vec<String>,
}

pub(crate) fn adapt(original: &Value, dialect: &Dialect) -> Adapted {
    let mut root = inline(&normalize(original).schema);
    let mut faults = flatten_root(&mut root);
    let mut schema = Value::Object(root);
    dialect.rewrite(&mut schema, "", &mut faults);
    Adapted { schema, faults }
}

impl Dialect {
    fn rewrite(&self, schema: &mut Value, path: &str, faults: &mut Vec<String>) {
        let Some(schema) = schema.as_object_mut() else { return };
        let mut fault =
            |what: String| faults.push(format!("{} {what}", if path.is_empty() { "the root" } else { path }));
        if self.keywords.is_some() {
            merge_all_of(schema);
        }
        make_portable(schema);
        if let Some(known) = self.keywords {
            let lost = keep_only(schema, known);
            if !lost.is_empty() {
                fault(format!("has {}, which can only be described", list(lost, "and")));
            }
        }
        if self.needs_types {
            if give_items(schema) {
                fault("is an array with no schema for its items".to_owned());
            }
            for (name, property) in schema.get_mut("properties").and_then(Value::as_object_mut).into_iter().flatten() {
                if give_type(property) {
                    fault(format!("has the property {name:?} with no type"));
                }
            }
        }
        if self.needs_plain_keys {
            for name in describe_odd_keys(schema) {
                fault(format!("has the property {name:?}, but a name is 1 to 64 letters, digits, `_`, `.` or `-`"));
            }
        }
        for (keyword, name, child) in children_mut(schema) {
            let parent = child_path(path, keyword);
            self.rewrite(child, &name.map_or(parent.clone(), |name| child_path(&parent, &name)), faults);
        }
    }
}

fn has_type(schema: &Object, kind: &str) -> bool {
    schema.get("type").is_some_and(|kinds| kinds == kind || items(kinds).iter().any(|each| each == kind))
}

fn describe(schema: &mut Object, note: &str) {
    let said = schema.get("description").map_or("", text);
    schema.insert("description".to_owned(), format!("{said} ({note})").trim_start().into());
}

/// Restates or describes each keyword that is not `known`, and names those that suffer by it.
fn keep_only(schema: &mut Object, known: &[&str]) -> Vec<String> {
    count_closed_tuple(schema);
    if let Some(only) = schema.remove("const") {
        schema.insert("enum".to_owned(), json!([only]));
    }
    if !schema.contains_key("anyOf")
        && let Some(branches) = schema.remove("oneOf")
    {
        schema.insert("anyOf".to_owned(), branches);
    }
    if !known.contains(&"prefixItems") {
        give_items(schema);
    }
    let is_known = |keyword: &str, value: &Value| match keyword {
        "format" => FORMATS.contains(&text(value)),
        _ => CORE.contains(&keyword) || known.contains(&keyword),
    };
    let lost = describe_keywords(schema, |keyword, value| !is_known(keyword, value));
    let is_harmless = |keyword: &str| ANNOTATIONS.contains(&keyword) || BOUNDS.contains(&keyword);
    lost.into_iter().filter(|keyword| !is_harmless(keyword)).collect()
}

/// Spells out a property's type, and says whether it could be anything at all.
fn give_type(property: &mut Value) -> bool {
    if *property == true {
        *property = json!({});
    }
    let Some(schema) = property.as_object_mut().filter(|schema| !is_typed(schema)) else { return false };
    let unbounded = !type_from_values(schema);
    if unbounded {
        schema.insert("type".to_owned(), json!(["object", "array", "string", "number", "boolean", "null"]));
        give_items(schema);
    }
    unbounded
}

fn is_typed(schema: &Object) -> bool {
    ["type", "$ref", "anyOf", "oneOf", "allOf"].iter().any(|keyword| schema.contains_key(*keyword))
}

/// Takes the type from `const` or `enum`, if there is one.
fn type_from_values(schema: &mut Object) -> bool {
    let values = schema.get("const").into_iter().chain(schema.get("enum").map_or(&[][..], items));
    let mut kinds = Vec::from_iter(values.map(|value| match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }));
    kinds.sort_unstable();
    kinds.dedup();
    match kinds[..] {
        [] => return false,
        [only] => schema.insert("type".to_owned(), only.into()),
        _ => schema.insert("type".to_owned(), kinds.into()),
    };
    true
}

/// Moves properties whose names would be refused into the description, and names them.
fn describe_odd_keys(schema: &mut Object) -> Vec<String> {
    let is_plain = |name: &str| {
        (1..=64).contains(&name.len()) && name.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c))
    };
    let Some(properties) = schema.get_mut("properties").and_then(Value::as_object_mut) else { return Vec::new() };
    let (plain, odd): (Object, Object) = std::mem::take(properties).into_iter().partition(|(name, _)| is_plain(name));
    *properties = plain;
    let names = Vec::from_iter(odd.keys().cloned());
    if !names.is_empty() {
        describe(schema, &format!("also has the properties {}", Value::Object(odd)));
        schema.insert("additionalProperties".to_owned(), true.into());
    }
    names
}
