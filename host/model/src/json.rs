//! Reading and patching JSON that may have any shape.

use serde_json::{Value, json};

/// The items of an array, and none of anything else.
pub(crate) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// The text of a string, and none of anything else.
pub(crate) fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The blocks whose `type` is `kind`.
pub(crate) fn of_type<'a>(blocks: &'a Value, kind: &'a str) -> impl Iterator<Item = &'a Value> + Clone {
    items(blocks).iter().filter(move |block| block["type"] == kind)
}

/// The text of content that is either a string or a list of blocks.
pub(crate) fn content_text(content: &Value) -> String {
    content.as_str().map_or_else(|| of_type(content, "text").map(|block| text(&block["text"])).collect(), str::to_owned)
}

/// The member `key`, to be written to. Unlike indexing, this cannot panic: anything but an object is replaced by one.
pub(crate) fn member<'a>(value: &'a mut Value, key: &str) -> &'a mut Value {
    if !value.is_object() {
        *value = json!({});
    }
    &mut value[key]
}

/// Sets each member of `target` that `members` has.
pub(crate) fn assign(target: &mut Value, members: Value) {
    if let Value::Object(members) = members {
        members.into_iter().for_each(|(key, value)| *member(target, &key) = value);
    }
}

/// Removes what an SDK adds when it dumps an object, and its provider refuses: `null`s and parsed copies.
pub(crate) fn drop_sdk_fields(object: &mut Value) {
    if let Some(fields) = object.as_object_mut() {
        fields.retain(|key, value| {
            !value.is_null() && !matches!(&**key, "parsed" | "parsed_arguments" | "parsed_output")
        });
    }
}

/// Takes the items out of an array, and none out of anything else.
pub(crate) fn take_items(value: &mut Value) -> Vec<Value> {
    value.as_array_mut().map(std::mem::take).unwrap_or_default()
}

/// Adds `piece` to the end of the string at `key`.
pub(crate) fn append(target: &mut Value, key: &str, piece: &str) {
    match member(target, key) {
        Value::String(text) => text.push_str(piece),
        other => *other = piece.into(),
    }
}

/// Adds `item` to the end of the array at `key`.
pub(crate) fn push(target: &mut Value, key: &str, item: Value) {
    match member(target, key) {
        Value::Array(items) => items.push(item),
        other => *other = json!([item]),
    }
}

/// Follows JSON text byte by byte, to tell where an object ends without parsing it.
#[derive(Default)]
pub(crate) struct Nesting {
    depth: usize,
    quoted: bool,
    escaped: bool,
}

impl Nesting {
    pub(crate) fn feed(&mut self, byte: u8) {
        match byte {
            _ if self.escaped => self.escaped = false,
            b'\\' => self.escaped = self.quoted,
            b'"' => self.quoted = !self.quoted,
            b'{' if !self.quoted => self.depth += 1,
            b'}' if !self.quoted => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
    }

    pub(crate) fn is_quoted(&self) -> bool {
        self.quoted
    }

    pub(crate) fn is_open(&self) -> bool {
        self.depth > 0 || self.quoted
    }
}
