//! Parsing a provider's JSON without changing the numbers in its calls.

use serde_json::Value;

use crate::json::{Nesting, text};

/// A float holds any number of this many characters that has no exponent.
const MAX_SHORT_LEN: usize = 15;

/// Parses a response, or one event of a stream. Arguments with a number that parsing may change are kept as a string
/// of JSON, so that the host sees the digits that were sent.
pub fn parse_reply(json: &str) -> serde_json::Result<Value> {
    let mut reply = serde_json::from_str(json)?;
    if let Some(quoted) = quote_long_numbers(json) {
        keep_digits(&mut reply, &serde_json::from_str(&quoted)?);
    }
    Ok(reply)
}

/// Valid `json` with quotes around each number that parsing may change, if it has any.
fn quote_long_numbers(json: &str) -> Option<String> {
    let (mut nesting, mut quoted, mut copied, mut next) = (Nesting::default(), String::new(), 0, 0);
    for (at, byte) in json.bytes().enumerate() {
        nesting.feed(byte);
        if at < next || nesting.is_quoted() || !matches!(byte, b'-' | b'0'..=b'9') {
            continue;
        }
        let number = json[at..].split(|c| !matches!(c, '0'..='9' | '-' | '+' | '.' | 'e' | 'E')).next()?;
        next = at + number.len();
        let is_integer = number.parse::<i64>().is_ok() || number.parse::<u64>().is_ok();
        if !is_integer && (number.len() > MAX_SHORT_LEN || number.contains(['e', 'E'])) {
            quoted.extend([&json[copied..at], "\"", number, "\""]);
            copied = next;
        }
    }
    (copied > 0).then(|| quoted + &json[copied..])
}

/// `quoted` is the same JSON as `value`, but for the quotes around long numbers.
fn keep_digits(value: &mut Value, quoted: &Value) {
    // A block such as `server_tool_use` goes back to the provider as it came.
    if text(&quoted["type"]).ends_with("_tool_use") {
        return;
    }
    match value {
        Value::Array(items) => items.iter_mut().enumerate().for_each(|(at, item)| keep_digits(item, &quoted[at])),
        Value::Object(members) => {
            // A piece of a streamed Chat Completions call may lack the name.
            let is_call = members.contains_key("name") || members.contains_key("arguments");
            for (key, member) in members {
                let quoted = &quoted[key.as_str()];
                if !(is_call && matches!(key.as_str(), "arguments" | "args" | "input")) {
                    keep_digits(member, quoted);
                } else if member.is_object() && *member != *quoted {
                    *member = as_sent(member, quoted).into();
                }
            }
        }
        _ => {}
    }
}

/// The JSON of `value`, with the digits that `quoted` has for its numbers.
fn as_sent(value: &Value, quoted: &Value) -> String {
    match (value, quoted) {
        (Value::Number(_), Value::String(digits)) => digits.clone(),
        (Value::Array(items), _) => {
            let items = items.iter().enumerate().map(|(at, item)| as_sent(item, &quoted[at]));
            format!("[{}]", Vec::from_iter(items).join(","))
        }
        (Value::Object(members), _) => {
            let members = members.iter().map(|(key, member)| {
                format!("{}:{}", Value::from(key.as_str()), as_sent(member, &quoted[key.as_str()]))
            });
            format!("{{{}}}", Vec::from_iter(members).join(","))
        }
        _ => value.to_string(),
    }
}
