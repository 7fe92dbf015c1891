//! Gives a schema the plain shape that all providers want: no references, and one object at the root.

use std::collections::{BTreeMap, HashSet};

use serde_json::{Value, json};
use toolcell_core::schema::{children_mut, resolve};
use toolcell_core::text::json_len;

use super::{Object, describe};
use crate::json::{items, take_items, text};

/// References can double a schema at every step, so past these bounds they stay references.
const MAX_INLINED_BYTES: u64 = 64 << 10;
const MAX_INLINED_DEPTH: usize = 8;
const UNIONS: [&str; 2] = ["anyOf", "oneOf"];

/// `root`, which is in normal form, with its references replaced by their targets. Those that recur or are too large point into a new `$defs`.
pub(super) fn inline(root: &Value) -> Object {
    Inliner::run(root, false)
}

/// Like [`inline`], but only for the references that keep the root from being a plain object.
pub(super) fn inline_root(root: &Value) -> Object {
    Inliner::run(root, true)
}

struct Inliner<'a> {
    root: &'a Value,
    only_at_root: bool,
    /// The references that are being expanded.
    open: Vec<String>,
    room: u64,
    /// The name in `$defs` of each reference that stays.
    names: BTreeMap<String, String>,
    /// Names and references that `$defs` still lacks.
    pending: Vec<(String, String)>,
}

impl<'a> Inliner<'a> {
    fn run(root: &'a Value, only_at_root: bool) -> Object {
        let (open, names, pending) = Default::default();
        let mut this = Self { root, only_at_root, open, room: MAX_INLINED_BYTES, names, pending };
        let mut schema = root.as_object().cloned().unwrap_or_default();
        this.expand(&mut schema, true);
        let mut kept = Object::new();
        while let Some((name, reference)) = this.pending.pop() {
            let anchor = resolve(root, &reference).and_then(|target| target.get("$anchor")).filter(|_| only_at_root);
            let mut target = this.target(reference, false);
            target.extend(anchor.map(|anchor| ("$anchor".to_owned(), anchor.clone())));
            kept.insert(name, target.into());
        }
        if !kept.is_empty() {
            schema.insert("$defs".to_owned(), kept.into());
        }
        schema
    }

    fn expand(&mut self, schema: &mut Object, at_root: bool) {
        schema.retain(|keyword, _| keyword == "$ref" || !keyword.starts_with('$'));
        for (keyword, _, child) in children_mut(schema) {
            let at_root = at_root && matches!(keyword, "allOf" | "anyOf" | "oneOf");
            child.as_object_mut().into_iter().for_each(|child| self.expand(child, at_root));
        }
        let Some(Value::String(reference)) = schema.remove("$ref") else { return };
        let has_room = self.room > 0 && self.open.len() < MAX_INLINED_DEPTH && !self.open.contains(&reference);
        if has_room && (at_root || !self.only_at_root) {
            return merge(schema, self.target(reference, at_root));
        }
        if !self.only_at_root {
            // Several providers refuse any keyword beside a `$ref`.
            schema.clear();
        }
        schema.insert("$ref".to_owned(), self.keep(reference).into());
    }

    /// The new form of a reference that stays.
    fn keep(&mut self, reference: String) -> String {
        let next = match reference.rsplit_once('/') {
            _ if !self.only_at_root => format!("def{}", self.names.len() + 1),
            Some((_, name)) => name.to_owned(),
            None => return reference,
        };
        let name = self.names.entry(reference).or_insert_with_key(|reference| {
            self.pending.push((next.clone(), reference.clone()));
            next
        });
        format!("#/$defs/{name}")
    }

    fn target(&mut self, reference: String, at_root: bool) -> Object {
        let mut target = resolve(self.root, &reference).and_then(Value::as_object).cloned().unwrap_or_default();
        self.room = self.room.saturating_sub(json_len(&target));
        self.open.push(reference);
        self.expand(&mut target, at_root);
        self.open.pop();
        target
    }
}

/// Adds what `other` says to `schema`, whose own keywords win.
fn merge(schema: &mut Object, other: Object) {
    for (keyword, value) in other {
        match (keyword.as_str(), schema.get_mut(&keyword), value) {
            ("properties", Some(Value::Object(own)), Value::Object(more)) => {
                for (name, property) in more {
                    own.entry(name).or_insert(property);
                }
            }
            ("required", Some(Value::Array(own)), Value::Array(more)) => {
                let listed: HashSet<Value> = own.iter().cloned().collect();
                own.extend(more.into_iter().filter(|name| !listed.contains(name)));
            }
            (_, None, value) => drop(schema.insert(keyword, value)),
            _ => {}
        }
    }
}

pub(super) fn merge_all_of(schema: &mut Object) {
    while let Some(mut parts) = schema.remove("allOf") {
        for part in take_items(&mut parts) {
            if let Value::Object(mut part) = part {
                merge_all_of(&mut part);
                // A schema has room for one union, and the properties of a second would be lost.
                if has_union_of_objects(schema) && has_union_of_objects(&part) {
                    let unions = [take_unions(schema), take_unions(&mut part)];
                    unions.into_iter().flatten().for_each(|branches| merge_union(schema, branches));
                }
                merge(schema, part);
            }
        }
    }
}

fn has_union_of_objects(schema: &Object) -> bool {
    let mut branches = UNIONS.into_iter().filter_map(|keyword| schema.get(keyword)).flat_map(items);
    branches.any(|branch| branch["properties"].is_object())
}

/// Removes each union, and gives its branches.
fn take_unions(schema: &mut Object) -> Vec<Vec<Value>> {
    UNIONS.into_iter().filter_map(|keyword| schema.remove(keyword)).map(|mut union| take_items(&mut union)).collect()
}

/// Leaves a plain object at the root, and says what stood in the way.
pub(super) fn flatten_root(root: &mut Object) -> Vec<String> {
    let refused = ["allOf", "anyOf", "oneOf", "enum", "const", "not"].into_iter();
    let faults = refused.filter(|keyword| root.contains_key(*keyword));
    let faults = faults.map(|keyword| format!("the root has {keyword}, but must be a plain object")).collect();
    flatten(root);
    // Pydantic's map from tags to the branches that are now merged.
    root.remove("discriminator");
    root.insert("type".to_owned(), "object".into());
    root.entry("properties").or_insert_with(|| json!({}));
    faults
}

fn flatten(schema: &mut Object) {
    merge_all_of(schema);
    take_unions(schema).into_iter().for_each(|branches| merge_union(schema, branches));
    for keyword in ["enum", "const", "not"] {
        if let Some(rule) = schema.remove(keyword) {
            describe(schema, &format!("{keyword}: {rule}"));
        }
    }
}

/// Offers the properties of every branch, and requires those that all branches require.
fn merge_union(schema: &mut Object, mut branches: Vec<Value>) {
    branches.iter_mut().filter_map(Value::as_object_mut).for_each(flatten);
    let (mut names, mut forms) = (Vec::new(), BTreeMap::<&str, Vec<&Value>>::new());
    let mut needed_by: BTreeMap<&str, usize> = BTreeMap::new();
    for branch in &branches {
        for (name, property) in branch["properties"].as_object().into_iter().flatten() {
            names.extend((!forms.contains_key(name.as_str())).then_some(name));
            forms.entry(name).or_default().push(property);
        }
        items(&branch["required"]).iter().for_each(|name| *needed_by.entry(text(name)).or_default() += 1);
    }
    let properties = names.into_iter().map(|name| {
        let mut forms = forms.remove(name.as_str()).unwrap_or_default();
        forms.dedup();
        (name.clone(), if let [only] = forms[..] { only.clone() } else { json!({"anyOf": forms}) })
    });
    let first_needs = branches.first().map_or(&[][..], |branch| items(&branch["required"]));
    let required = first_needs.iter().map(text).filter(|name| needed_by.get(name) == Some(&branches.len()));
    let union = [("properties", Value::Object(properties.collect())), ("required", required.collect())];
    merge(schema, union.into_iter().map(|(keyword, value)| (keyword.to_owned(), value)).collect());
    let sets = branches.iter().map(|branch| Value::from(items(&branch["required"])).to_string());
    describe(schema, &format!("give one of these sets of keys: {}", Vec::from_iter(sets).join(", ")));
}
