//! Finds where the references of a schema lead, as its author wrote them.
//!
//! `referencing::Registry` is not used, since it sees a draft-07 `"$id": "#name"` only where `$schema` names that draft.

use std::collections::HashMap;
use std::rc::Rc;

use percent_encoding::percent_decode_str;
use referencing::{Draft, Uri, uri};
use serde_json::Value;

use super::walk::{children, holds_schemas};

/// Each nested `$id` holds a copy of its parent's, so a longer one is ignored.
const MAX_ID_BYTES: usize = 1_024;

/// Tells apart two subschemas that are equal.
pub(super) type Address = *const Value;

/// Each subschema of `root` that has a `$ref`, with the subschema that it leads to, if there is one.
pub(super) fn targets(root: &Value, draft: Draft) -> Vec<(&Value, Option<&Value>)> {
    let mut index = Index { draft, bases: HashMap::new(), named: HashMap::new(), referrers: Vec::new() };
    let Ok(base) = uri::from_str("json-schema:///") else { return Vec::new() };
    index.named.insert(base.to_string(), root);
    index.add(root, &base.into());
    index.referrers.iter().map(|&referrer| (referrer, index.target(referrer))).collect()
}

struct Index<'a> {
    draft: Draft,
    /// The URI that the references of each subschema start from.
    bases: HashMap<Address, Rc<Uri<String>>>,
    /// Subschemas by `URI` and by `URI#anchor`.
    named: HashMap<String, &'a Value>,
    referrers: Vec<&'a Value>,
}

impl<'a> Index<'a> {
    fn add(&mut self, schema: &'a Value, outer: &Rc<Uri<String>>) {
        let (id, id_anchor) = split(schema[self.draft.id_keyword()].as_str().unwrap_or_default());
        let own = Some(id).filter(|id| !id.is_empty()).and_then(|id| join(outer, id));
        self.named.extend(own.as_ref().map(|own| (own.to_string(), schema)));
        let base = own.map_or_else(|| outer.clone(), Rc::new);
        for anchor in [schema["$anchor"].as_str(), schema["$dynamicAnchor"].as_str(), Some(id_anchor)] {
            if let Some(anchor) = anchor.filter(|anchor| !anchor.is_empty()) {
                self.named.insert(format!("{base}#{anchor}"), schema);
            }
        }
        if schema["$ref"].is_string() {
            self.referrers.push(schema);
        }
        children(schema, holds_schemas).for_each(|child| self.add(child, &base));
        self.bases.insert(schema, base);
    }

    fn target(&self, referrer: &'a Value) -> Option<&'a Value> {
        let (resource, fragment) = split(referrer["$ref"].as_str()?);
        let base = self.bases.get(&std::ptr::from_ref(referrer))?;
        let resource = if resource.is_empty() { base.to_string() } else { join(base, resource)?.to_string() };
        let fragment = percent_decode_str(fragment).decode_utf8_lossy();
        let target = if fragment.is_empty() || fragment.starts_with('/') {
            self.named.get(&resource)?.pointer(&fragment)?
        } else {
            self.named.get(&format!("{resource}#{fragment}"))?
        };
        // A pointer can also lead into a `default`, which nothing has checked as a schema.
        self.bases.contains_key(&std::ptr::from_ref(target)).then_some(target)
    }
}

fn split(reference: &str) -> (&str, &str) {
    reference.split_once('#').unwrap_or((reference, ""))
}

fn join(base: &Uri<String>, reference: &str) -> Option<Uri<String>> {
    uri::resolve_against(&base.borrow(), reference).ok().filter(|joined| joined.as_str().len() <= MAX_ID_BYTES)
}
