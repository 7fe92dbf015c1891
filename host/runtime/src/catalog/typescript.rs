//! Tools as TypeScript declarations. A type may admit more than its schema does, but never less.

use serde_json::Value;
use toolcell_core::ToolSpec;
use toolcell_core::schema::{normalize, resolve};
use toolcell_core::text::shorten;

/// References can make a small schema stand for a huge one.
const MAX_NODES: usize = 200;
const MAX_DEPTH: usize = 10;
const MAX_COMMENT_CHARS: usize = 120;
const ANY: &str = "any";

/// Each tool is listed as well, so its parameters' descriptions are not repeated. Those of its result are new to a model.
pub(super) fn declare<'a>(tools: impl Iterator<Item = &'a ToolSpec>) -> String {
    let methods = tools.map(|ToolSpec { name, description, input_schema, output_schema, .. }| {
        let optional = if items(&input_schema["required"]).is_empty() { "?" } else { "" };
        let result = output_schema.as_ref().map_or_else(|| ANY.to_owned(), |schema| type_of(schema, true));
        let arguments = type_of(input_schema, false);
        format!("  {}{}(args{optional}: {arguments}): Promise<{result}>;\n", comment(description), key(name))
    });
    format!("```ts\ndeclare const tools: {{\n{}}};\n```", String::from_iter(methods))
}

fn type_of(schema: &Value, has_comments: bool) -> String {
    let root = &normalize(schema).schema;
    Writer { root, has_comments, within: Vec::new(), nodes: 0 }.alternatives(root).join(" | ")
}

struct Writer<'a> {
    root: &'a Value,
    has_comments: bool,
    /// The schemas that are being written, outermost first.
    within: Vec<&'a Value>,
    nodes: usize,
}

impl<'a> Writer<'a> {
    /// The members of the union that `schema` is.
    fn alternatives(&mut self, schema: &'a Value) -> Vec<String> {
        self.nodes += 1;
        let is_recursive = self.within.iter().any(|outer| std::ptr::eq(*outer, schema));
        if is_recursive || self.nodes > MAX_NODES || self.within.len() > MAX_DEPTH {
            return vec![ANY.to_owned()];
        }
        self.within.push(schema);
        let mut all = self.expand(schema);
        self.within.pop();
        all.dedup();
        if all.is_empty() || all.iter().any(|it| it == ANY) { vec![ANY.to_owned()] } else { all }
    }

    fn expand(&mut self, schema: &'a Value) -> Vec<String> {
        if let Some(only) = schema.get("const") {
            return vec![only.to_string()];
        }
        if let Some(values) = schema["enum"].as_array().filter(|values| values.len() <= MAX_NODES) {
            return values.iter().map(Value::to_string).collect();
        }
        let target = schema["$ref"].as_str().and_then(|reference| resolve(self.root, reference));
        let branches = schema.get("anyOf").or_else(|| schema.get("oneOf")).map(items);
        let stands_for =
            target.or_else(|| items(&schema["allOf"]).first().filter(|_| items(&schema["allOf"]).len() == 1));
        if let Some(branches) = stands_for.map(std::slice::from_ref).or(branches)
            && schema.get("properties").is_none()
        {
            return branches.iter().flat_map(|branch| self.alternatives(branch)).collect();
        }
        let kinds = match &schema["type"] {
            Value::Array(kinds) => kinds.iter().filter_map(Value::as_str).collect(),
            kind => Vec::from_iter(kind.as_str().or(schema.get("properties").map(|_| "object"))),
        };
        kinds.into_iter().map(|kind| self.of_kind(kind, schema)).collect()
    }

    fn of_kind(&mut self, kind: &str, schema: &'a Value) -> String {
        match kind {
            "integer" => "number".to_owned(),
            "array" if schema.get("prefixItems").is_some() => format!("{ANY}[]"),
            "array" => match &self.alternatives(&schema["items"])[..] {
                [only] => format!("{only}[]"),
                several => format!("({})[]", several.join(" | ")),
            },
            "object" => self.object(schema),
            _ => kind.to_owned(),
        }
    }

    fn object(&mut self, schema: &'a Value) -> String {
        let mut members = Vec::new();
        for (name, property) in schema["properties"].as_object().into_iter().flatten() {
            let optional = if items(&schema["required"]).iter().any(|it| it == name) { "" } else { "?" };
            let about = property["description"].as_str().filter(|_| self.has_comments).map(comment).unwrap_or_default();
            members.push(format!("{about}{}{optional}: {}", key(name), self.alternatives(property).join(" | ")));
        }
        let others = &schema["additionalProperties"];
        let adds_more =
            ["$ref", "allOf", "anyOf", "oneOf", "patternProperties"].iter().any(|it| schema.get(it).is_some());
        if schema.get("properties").is_none() && others.is_object() && !adds_more {
            members.push(format!("[key: string]: {}", self.alternatives(others).join(" | ")));
        } else if adds_more
            || others.is_object()
            || *others == true
            || (others.is_null() && schema.get("properties").is_none())
        {
            members.push(format!("[key: string]: {ANY}"));
        }
        if members.is_empty() { "{}".to_owned() } else { format!("{{ {} }}", members.join("; ")) }
    }
}

fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn key(name: &str) -> String {
    let is_plain =
        name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    // Bare, `new(…)` would declare a constructor.
    if is_plain && name != "new" { name.to_owned() } else { Value::from(name).to_string() }
}

/// The first sentence of `description`, which cannot end the comment or the code block.
fn comment(description: &str) -> String {
    let paragraph = description.trim().split("\n\n").next().unwrap_or_default();
    let words = Vec::from_iter(paragraph.split_whitespace()).join(" ");
    let sentence = words.split_inclusive(". ").next().unwrap_or_default().trim_end();
    match shorten(sentence, MAX_COMMENT_CHARS).replace("*/", "* /").replace("```", "`") {
        text if text.is_empty() => text,
        text => format!("/** {text} */ "),
    }
}
