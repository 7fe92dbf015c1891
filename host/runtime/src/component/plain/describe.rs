//! Turns doc comments into the descriptions of a tool, its parameters and their fields.

use serde_json::Value;
use toolcell_core::ToolSpec;
use toolcell_core::names::snake_case;

use super::Docs;
use crate::component::listing::Offer;

/// A record's comments are repeated wherever it is used, so a small file could make a vast schema.
const MAX_FIELD_COMMENT_BYTES: usize = 16 << 10;

/// Describes each function by its comment in the `.wit` file `beside` the component, or else in the component.
pub(in crate::component) fn describe(offers: &mut [Offer], beside: Option<&Docs>) {
    for Offer { spec, export, is_described } in offers.iter_mut().filter(|offer| !offer.is_described) {
        if let Some(comment) = beside.and_then(|docs| docs.comment(export)).or(export.comment.as_deref()) {
            *is_described = describe_function(spec, comment);
        }
        if let Some(docs) = beside {
            let mut room = MAX_FIELD_COMMENT_BYTES;
            parts(&mut spec.input_schema).for_each(|parameter| describe_fields(parameter, docs, &mut room));
        }
    }
}

/// In `comment`, a line such as `city: City name` describes a parameter. Gives whether anything was left for the tool.
fn describe_function(spec: &mut ToolSpec, comment: &str) -> bool {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let mut description = Vec::new();
    let mut lines = without_gutter(comment).peekable();
    while let Some(line) = lines.next() {
        let parameter = line.split_once(':').and_then(|(name, about)| {
            let key = snake_case(name.trim().trim_matches(['-', '*', '`', '%', ' ']));
            Some((spec.input_schema.get_mut("properties")?.get_mut(key)?, about))
        });
        let Some((schema, about)) = parameter else {
            description.push(line.trim());
            continue;
        };
        let is_wrapped = |next: &&str| {
            indent(next) > indent(line) || (next.trim_start().starts_with(char::is_lowercase) && !next.contains(": "))
        };
        let rest = std::iter::from_fn(|| lines.next_if(is_wrapped));
        schema["description"] = in_one_line(std::iter::once(about).chain(rest)).into();
    }
    let description = description.join("\n");
    let is_described = !description.trim().is_empty();
    if is_described {
        description.trim().clone_into(&mut spec.description);
    }
    is_described
}

fn describe_fields(schema: &mut Value, docs: &Docs, room: &mut usize) {
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        for (key, comment) in docs.fields(properties.keys().cloned().collect()).into_iter().flatten() {
            if let Some(comment) = comment
                && let Some(left) = room.checked_sub(comment.len())
            {
                *room = left;
                properties[key]["description"] = in_one_line(without_gutter(comment)).into();
            }
        }
    }
    parts(schema).for_each(|part| describe_fields(part, docs, room));
}

/// The schemas directly inside one that was made from a WIT type.
fn parts(schema: &mut Value) -> impl Iterator<Item = &mut Value> {
    schema.as_object_mut().into_iter().flatten().flat_map(|(keyword, value)| match (keyword.as_str(), value) {
        ("properties", Value::Object(named)) => named.values_mut().collect(),
        ("prefixItems" | "anyOf", Value::Array(each)) => each.iter_mut().collect(),
        ("items", one) => vec![one],
        _ => Vec::new(),
    })
}

/// The lines of `comment`, without the stars that run down the side of a `/** … */`.
fn without_gutter(comment: &str) -> impl Iterator<Item = &str> {
    let has_gutter = comment.trim().lines().all(|line| line.trim_start().starts_with('*'));
    comment.lines().map(move |line| line.trim_start().strip_prefix('*').filter(|_| has_gutter).unwrap_or(line))
}

fn in_one_line<'a>(lines: impl Iterator<Item = &'a str>) -> String {
    lines.flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ")
}
