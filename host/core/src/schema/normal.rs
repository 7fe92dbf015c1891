//! The one form in which the rest of toolcell reads a schema, whichever draft its author wrote.
//!
//! It is draft 2020-12 with no `$id`, and each `$ref` is `#` or `#/$defs/NAME`. It accepts the same values.

use std::collections::{HashMap, HashSet};

use referencing::Draft;
use serde_json::{Map, Value, json};

use super::refs::{Address, targets};
use super::walk::{children, children_mut, holds_schemas};

const DEFS: &str = "#/$defs/";
/// Rules that an early draft does not have, and so ignores.
const LATER_RULES: &[&str] = &[
    "const",
    "contains",
    "dependentRequired",
    "dependentSchemas",
    "if",
    "maxContains",
    "minContains",
    "prefixItems",
    "propertyNames",
    "unevaluatedItems",
    "unevaluatedProperties",
];

/// A schema in normal form.
#[derive(Debug)]
pub struct Normalized {
    /// The schema, without any `$ref` that leads to none of its own subschemas.
    pub schema: Value,
    /// The first such `$ref`.
    pub unresolved: Option<String>,
}

/// `source` in normal form. Properties keep their order.
pub fn normalize(source: &Value) -> Normalized {
    let draft = Some(Draft::default().detect(source)).filter(|draft| *draft != Draft::Unknown).unwrap_or_default();
    let mut normalizer = Normalizer { draft, ..Normalizer::default() };
    let (mut taken, mut unresolved) = (HashSet::new(), None);
    for (referrer, target) in targets(source, draft) {
        let written = referrer["$ref"].as_str().unwrap_or_default();
        let reference = match target {
            Some(target) if std::ptr::eq(target, source) => "#".to_owned(),
            Some(target) => {
                let name = normalizer.names.entry(target).or_insert_with(|| free_name(written, &mut taken));
                format!("{DEFS}{name}")
            }
            None => {
                unresolved.get_or_insert_with(|| written.to_owned());
                continue;
            }
        };
        normalizer.references.insert(referrer, reference);
    }
    let mut schema = source.clone();
    normalizer.rewrite(&mut schema, source);
    if let (Some(root), false) = (schema.as_object_mut(), normalizer.defs.is_empty()) {
        root.insert("$defs".to_owned(), normalizer.defs.into());
    }
    Normalized { schema, unresolved }
}

/// The part of `root`, which is in normal form, that the `$ref` value `reference` leads to.
pub fn resolve<'a>(root: &'a Value, reference: &str) -> Option<&'a Value> {
    if reference == "#" { Some(root) } else { root["$defs"].get(reference.strip_prefix(DEFS)?) }
}

/// The last word of `reference`, made unique.
fn free_name(reference: &str, taken: &mut HashSet<String>) -> String {
    let last = reference.rsplit(['/', '#']).next().unwrap_or_default();
    let mut name = String::from_iter(last.chars().filter(|c| c.is_ascii_alphanumeric() || "_.-".contains(*c)).take(64));
    while name.is_empty() || !taken.insert(name.clone()) {
        name += &format!("_{}", taken.len());
    }
    name
}

#[derive(Default)]
struct Normalizer {
    draft: Draft,
    /// The new `$ref` of each subschema that has one.
    references: HashMap<Address, String>,
    /// The name in `defs` of each subschema that is referred to.
    names: HashMap<Address, String>,
    defs: Map<String, Value>,
}

impl Normalizer {
    /// Rewrites `schema`, which is a copy of `source`.
    fn rewrite(&mut self, schema: &mut Value, source: &Value) {
        let address = std::ptr::from_ref(source);
        if let Value::Object(keywords) = schema {
            for ((.., child), source) in children_mut(keywords).into_iter().zip(children(source, holds_schemas)) {
                self.rewrite(child, source);
            }
            let dropped = ["$defs", "$id", "$schema", "definitions", self.draft.id_keyword()];
            keywords.retain(|keyword, value| match keyword.as_str() {
                "$ref" if value.is_string() => {
                    self.references.remove(&address).map(|new| *value = new.into()).is_some()
                }
                keyword => !dropped.contains(&keyword),
            });
            upgrade(keywords, self.draft);
        }
        if let Some(name) = self.names.get(&address) {
            let moved = std::mem::replace(schema, json!({"$ref": format!("{DEFS}{name}")}));
            self.defs.insert(name.clone(), moved);
        }
    }
}

/// Restates the keywords of `draft` in those of 2020-12.
fn upgrade(schema: &mut Map<String, Value>, draft: Draft) {
    let ignores_siblings = draft < Draft::Draft201909 && schema.contains_key("$ref");
    schema.retain(|keyword, _| match keyword.as_str() {
        "$ref" | "default" | "description" | "examples" | "title" => true,
        keyword => !ignores_siblings && (!LATER_RULES.contains(&keyword) || draft.is_known_keyword(keyword)),
    });
    // Many generators write these older forms with no `$schema`, and 2020-12 gives them no other meaning.
    let rest = schema.remove("additionalItems");
    if let Some(forms) = schema.get_mut("items").filter(|items| items.is_array()).map(Value::take) {
        schema.remove("items");
        schema.extend((forms != json!([])).then(|| ("prefixItems".to_owned(), forms)));
        schema.extend(rest.map(|rest| ("items".to_owned(), rest)));
    }
    for (exclusive, inclusive) in [("exclusiveMaximum", "maximum"), ("exclusiveMinimum", "minimum")] {
        if schema.get(exclusive).is_some_and(Value::is_boolean)
            && schema.remove(exclusive) == Some(Value::Bool(true))
            && let Some(bound) = schema.remove(inclusive)
        {
            schema.insert(exclusive.to_owned(), bound);
        }
    }
}
