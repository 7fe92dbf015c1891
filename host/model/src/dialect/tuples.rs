//! Arrays, for those who need one schema under `items`.

use serde_json::{Value, json};
use toolcell_core::schema::subschemas;

use super::{Object, describe, has_type};
use crate::json::items;

fn places(schema: &Object) -> &[Value] {
    schema.get("prefixItems").map_or(&[], items)
}

fn rest(schema: &Object) -> Option<&Value> {
    schema.get("items").filter(|rest| rest.is_object())
}

/// Restates `"items": false` as a count.
pub(super) fn count_closed_tuple(schema: &mut Object) {
    if schema.get("items").is_some_and(|rest| *rest == false) {
        let places = places(schema).len() as u64;
        let most = schema.get("maxItems").and_then(Value::as_u64).map_or(places, |most| most.min(places));
        schema.remove("items");
        schema.insert("maxItems".to_owned(), most.into());
    }
}

/// Gives an array one schema for all its items, and says whether it lacked one.
pub(super) fn give_items(schema: &mut Object) -> bool {
    count_closed_tuple(schema);
    if !schema.contains_key("prefixItems") && (rest(schema).is_some() || !has_type(schema, "array")) {
        return false;
    }
    let (any_form, count) = any_form(schema);
    // The forms are now in `items`, and a copy at each level of nested tuples would double the schema each time.
    if schema.remove("prefixItems").is_some() && count > 1 {
        describe(schema, "the items take the listed forms in order");
    }
    schema.insert("items".to_owned(), any_form);
    true
}

/// A schema that takes each form that an array lists for its items, and how many those are.
fn any_form(schema: &Object) -> (Value, usize) {
    let mut forms = Vec::from_iter(places(schema).iter().chain(rest(schema)));
    forms.dedup();
    let any = match forms[..] {
        _ if forms.is_empty() || forms.iter().any(|form| **form == true) => json!({}),
        [only] if only.is_object() => only.clone(),
        _ => json!({"anyOf": forms}),
    };
    (any, forms.len())
}

/// Like [`give_items`], but `prefixItems` stays and no array that passed fails. That holds also under draft-07, which
/// ignores `prefixItems` and so holds every item to `items`.
pub(super) fn give_items_and_keep_places(schema: &mut Object) {
    count_closed_tuple(schema);
    let places = places(schema);
    if places.is_empty() && !has_type(schema, "array") {
        return;
    }
    let has_no_more = schema.get("maxItems").and_then(Value::as_u64).is_some_and(|most| most <= places.len() as u64);
    let is_nested = places.iter().flat_map(subschemas).any(|inner| inner.get("prefixItems").is_some());
    let is_open = rest(schema).is_none() && !has_no_more;
    let any = if is_nested || is_open { json!({}) } else { any_form(schema).0 };
    schema.insert("items".to_owned(), any);
}
