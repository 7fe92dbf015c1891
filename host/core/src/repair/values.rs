//! Repairs to values, made only where the schema forbids what is there.

use serde_json::Value;

use super::numbers::{Spellings, parses_exactly};
use super::shape::{Guide, Step};
use crate::Repair;
use crate::schema::nests_deeper_than;

/// Decoding a string adds levels that no parser has counted.
const MAX_DEPTH: usize = 64;
const MAX_RECORDED: usize = 100;

/// Keys that a client adds to every call for its own use: Gemini CLI the first, and n8n the second.
const CLIENT_KEYS: [&str; 2] = ["wait_for_previous", "toolCallId"];

/// Drops each key of a client's own that `schema` does not have.
pub(super) fn drop_client_keys(arguments: &mut Value, schema: &Value) -> Vec<Repair> {
    let Some(members) = arguments.as_object_mut() else { return Vec::new() };
    let foreign =
        CLIENT_KEYS.into_iter().filter(|key| members.contains_key(*key) && !Guide::new(schema).declares(schema, key));
    let foreign = Vec::from_iter(foreign);
    if !foreign.is_empty() {
        members.retain(|key, _| !foreign.contains(&key.as_str()));
    }
    let record = |key| Repair { path: format!("/{key}"), message: "dropped a key that the client added".to_owned() };
    foreign.into_iter().map(record).collect()
}

/// Mends what it can in `value`, which was read from the text `json` unless that is empty.
pub(super) fn mend(value: &mut Value, json: &str, schema: &Value) -> Vec<Repair> {
    let mut mender = Mender { guide: Guide::new(schema), repairs: Vec::new(), unrecorded: 0 };
    mender.visit(value, &[schema], None, &Spellings::new(json));
    if mender.unrecorded > 0 {
        mender
            .repairs
            .push(Repair { path: String::new(), message: format!("made {} more repairs", mender.unrecorded) });
    }
    mender.repairs
}

/// Where a value is. It becomes text only if something is mended there.
struct Path<'a> {
    parent: Option<&'a Self>,
    step: Step<'a>,
    depth: usize,
}

fn pointer(path: Option<&Path<'_>>) -> String {
    path.map_or_else(String::new, |path| path.step.below(&pointer(path.parent)))
}

struct Mender<'s> {
    guide: Guide<'s>,
    repairs: Vec<Repair>,
    unrecorded: usize,
}

impl<'s> Mender<'s> {
    fn record(&mut self, path: Option<&Path<'_>>, message: &str) {
        if self.repairs.len() < MAX_RECORDED {
            self.repairs.push(Repair { path: pointer(path), message: message.to_owned() });
        } else {
            self.unrecorded += 1;
        }
    }

    fn admits(&self, schemas: &[&'s Value], value: &Value) -> bool {
        schemas.iter().any(|schema| self.guide.admits(schema, value))
    }

    /// Mends `value`, which must pass one of `schemas`.
    fn visit(&mut self, value: &mut Value, schemas: &[&'s Value], path: Option<&Path<'_>>, spellings: &Spellings<'_>) {
        let depth = path.map_or(0, |path| path.depth);
        match &*value {
            Value::Array(_) | Value::Object(_) if depth < MAX_DEPTH => self.descend(value, schemas, path, spellings),
            _ if self.admits(schemas, value) => {}
            Value::String(text) => {
                let fits = |read: &Value| !nests_deeper_than(read, MAX_DEPTH - depth) && self.admits(schemas, read);
                if let Some(mut read) = decode(text).filter(fits) {
                    self.record(path, &format!("read a string as {}", kind(&read)));
                    self.visit(&mut read, schemas, path, &Spellings::new(text));
                    *value = read;
                }
            }
            Value::Number(number) => {
                if let Some(digits) = spellings.of(number).map(Value::String).filter(|text| self.admits(schemas, text))
                {
                    self.record(path, "read a number as a string");
                    *value = digits;
                }
            }
            _ => {}
        }
    }

    fn descend(
        &mut self,
        value: &mut Value,
        schemas: &[&'s Value],
        parent: Option<&Path<'_>>,
        spellings: &Spellings<'_>,
    ) {
        let shape = self.guide.shape(schemas, value);
        let depth = parent.map_or(0, |path| path.depth) + 1;
        match value {
            Value::Array(items) => {
                for (index, item) in items.iter_mut().enumerate() {
                    let step = Step::Index(index);
                    if let Some(allowed) = shape.child(step) {
                        self.visit(item, &allowed, Some(&Path { parent, step, depth }), spellings);
                    }
                }
            }
            Value::Object(members) => members.retain(|key, member| {
                let path = Path { parent, step: Step::Key(key), depth };
                let Some(allowed) = shape.child(path.step) else { return true };
                let unset = match &*member {
                    Value::Null if !self.admits(&allowed, member) => Some("null"),
                    Value::String(text)
                        if text.is_empty() && !allowed.iter().any(|one| self.guide.takes_strings(one)) =>
                    {
                        Some("an empty string")
                    }
                    _ => None,
                };
                let is_optional =
                    || !shape.requires(key) && schemas.iter().any(|schema| self.guide.declares(schema, key));
                let unset = unset.filter(|_| is_optional());
                match unset {
                    Some(what) => self.record(Some(&path), &format!("dropped {what} from an optional field")),
                    None => self.visit(member, &allowed, Some(&path), spellings),
                }
                unset.is_none()
            }),
            _ => {}
        }
    }
}

/// The value of which all of `text` is the exact JSON, unless that is just another string.
fn decode(text: &str) -> Option<Value> {
    let read: Value = serde_json::from_str(text).ok()?;
    let exact = (read.is_array() || read.is_object() || text.trim() == text) && parses_exactly(text);
    (exact && !read.is_string()).then_some(read)
}

fn kind(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "a boolean",
        Value::Number(_) => "a number",
        Value::String(_) => "a string",
        Value::Array(_) => "an array",
        Value::Object(_) => "an object",
    }
}
