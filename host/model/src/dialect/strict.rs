//! Strict mode, in which the provider holds the model to a schema, and takes only a narrow kind.

use serde_json::{Value, json};
use toolcell_core::schema::children_mut;
use toolcell_core::text::json_len;

use super::{Dialect, Object, adapt, has_type, is_typed, type_from_values};
use crate::json::items;

const MAX_LEVELS: usize = 10;
const MAX_PROPERTIES: usize = 5_000;
const MAX_ENUM_VALUES: usize = 1_000;
const MAX_BYTES: u64 = 120_000;

/// A provider's strict mode, with the room that one request has left in it.
#[derive(Clone, Copy)]
pub(crate) struct Strict {
    keywords: &'static [&'static str],
    /// Every property must be required, so an optional one also takes `null`.
    requires_all: bool,
    takes_refs: bool,
    /// A list of values stands alone, with no `type` beside it.
    bare_enums: bool,
    tools: usize,
    optional_properties: usize,
    unions: usize,
}

pub(super) const OPENAI: Strict = Strict {
    keywords: &[
        "exclusiveMaximum",
        "exclusiveMinimum",
        "maxItems",
        "maximum",
        "minItems",
        "minimum",
        "multipleOf",
        "pattern",
    ],
    requires_all: true,
    takes_refs: true,
    bare_enums: false,
    tools: usize::MAX,
    optional_properties: usize::MAX,
    unions: usize::MAX,
};

pub(super) const ANTHROPIC: Strict = Strict {
    keywords: &[],
    requires_all: false,
    takes_refs: false,
    bare_enums: true,
    tools: 20,
    optional_properties: 24,
    unions: 16,
};

/// How much of what the provider caps in each schema is used.
#[derive(Default)]
struct Size {
    properties: usize,
    enum_values: usize,
}

impl Strict {
    /// The strict form of `original`, which takes up its share of the room. `None` if it has none or does not fit.
    pub(crate) fn admit(&mut self, original: &Value, dialect: &Dialect) -> Option<Value> {
        let mut schema = adapt(original, &Dialect { keywords: Some(self.keywords), ..*dialect }).schema;
        let mut left = Self { tools: self.tools.checked_sub(1)?, ..*self };
        let mut size = Size::default();
        left.tighten(&mut schema, 0, &mut size)?;
        let fits =
            size.properties <= MAX_PROPERTIES && size.enum_values <= MAX_ENUM_VALUES && json_len(&schema) <= MAX_BYTES;
        fits.then(|| {
            *self = left;
            schema
        })
    }

    fn tighten(&mut self, schema: &mut Value, level: usize, size: &mut Size) -> Option<()> {
        let schema = schema.as_object_mut()?;
        if schema.contains_key("$ref") {
            return self.takes_refs.then_some(());
        }
        (level < MAX_LEVELS && (is_typed(schema) || type_from_values(schema))).then_some(())?;
        size.enum_values += schema.get("enum").map_or(0, |values| items(values).len());
        if schema.contains_key("anyOf") || schema.get("type").is_some_and(Value::is_array) {
            self.unions = self.unions.checked_sub(1)?;
        }
        if self.bare_enums && schema.contains_key("enum") && !has_type(schema, "object") && !has_type(schema, "array") {
            schema.remove("type");
        }
        for (keyword, _, child) in children_mut(schema) {
            if keyword != "additionalProperties" {
                self.tighten(child, level + usize::from(keyword != "anyOf"), size)?;
            }
        }
        if has_type(schema, "object") { self.close(schema, size) } else { Some(()) }
    }

    /// Allows only the listed properties. That would leave nothing of a map, or of an object that a union adds to.
    fn close(&mut self, schema: &mut Object, size: &mut Size) -> Option<()> {
        let others = schema.insert("additionalProperties".to_owned(), false.into());
        let closable = others.map_or(schema.contains_key("properties"), |others| others == false);
        (closable && !schema.contains_key("anyOf")).then_some(())?;
        let required = schema.get("required").map_or(&[][..], items).to_vec();
        let properties = schema.entry("properties").or_insert_with(|| json!({})).as_object_mut()?;
        required.iter().all(|name| name.as_str().is_some_and(|name| properties.contains_key(name))).then_some(())?;
        size.properties += properties.len();
        for (_, property) in properties.iter_mut().filter(|(name, _)| !required.iter().any(|key| key == *name)) {
            self.optional_properties = self.optional_properties.checked_sub(1)?;
            if self.requires_all && !takes_null(property) {
                *property = json!({"anyOf": [property.take(), {"type": "null"}]});
            }
        }
        if self.requires_all {
            let all = properties.keys().map(String::as_str).collect();
            schema.insert("required".to_owned(), all);
        }
        Some(())
    }
}

fn takes_null(schema: &Value) -> bool {
    let listed = schema.get("enum").is_none_or(|values| items(values).contains(&Value::Null));
    listed && schema.as_object().is_some_and(|schema| has_type(schema, "null"))
        || items(&schema["anyOf"]).iter().any(takes_null)
}
