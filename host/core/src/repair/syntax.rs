//! Repairs to the text of arguments, which need no schema.

use std::borrow::Cow;

use serde_json::{Deserializer, Value, json};

use crate::Repair;
use crate::text::shorten;

const EXCERPT_CHARS: usize = 40;

/// Why text has no one reading as JSON.
pub(super) enum SyntaxError {
    CutOff,
    NotJson(String),
    SeveralObjects,
    TrailingText(String),
}

/// The value of `text`, and the JSON that it was read from.
pub(super) fn parse<'a>(
    text: &'a str,
    mend: bool,
    repairs: &mut Vec<Repair>,
) -> Result<(Value, Cow<'a, str>), SyntaxError> {
    let mut text = Cow::Borrowed(text);
    if let Ok(value) = serde_json::from_str(&text) {
        return Ok((value, text));
    }
    let mut record = |message: &str| repairs.push(Repair { path: String::new(), message: message.to_owned() });
    if mend && text.trim().is_empty() {
        record("read empty text as {}");
        return Ok((json!({}), text));
    }
    if mend && let Some(inside) = unfenced(&text) {
        record("removed a code fence");
        text = inside.to_owned().into();
    }
    if mend && let Some(escaped) = with_controls_escaped(&text) {
        record("escaped control characters in a string");
        text = escaped.into();
    }

    let mut values = Deserializer::from_str(&text).into_iter::<Value>();
    let value = match values.next() {
        Some(Ok(value)) => value,
        Some(Err(error)) if error.is_eof() => return Err(SyntaxError::CutOff),
        Some(Err(error)) => return Err(SyntaxError::NotJson(format!("{error}, near {:?}", excerpt(&text, &error)))),
        None => return Err(SyntaxError::NotJson("the text is empty".to_owned())),
    };
    match text[values.byte_offset()..].trim() {
        "" => {}
        rest if mend && rest.chars().all(|c| c.is_whitespace() || matches!(c, '}' | ']')) => {
            record("removed extra closing brackets");
        }
        rest if !rest.starts_with('{') => {
            return Err(SyntaxError::TrailingText(shorten(rest, EXCERPT_CHARS).into_owned()));
        }
        _ if mend && values.all(|copy| copy.is_ok_and(|copy| copy == value)) => record("removed copies of the object"),
        _ => return Err(SyntaxError::SeveralObjects),
    }
    Ok((value, text))
}

/// What is inside a Markdown fence that spans all of `text`.
fn unfenced(text: &str) -> Option<&str> {
    let inside = text.trim().strip_prefix("```")?.strip_suffix("```")?;
    Some(inside.trim_start_matches(|c: char| c.is_ascii_alphabetic()))
}

/// Each character of JSON text, with its offset and its place.
pub(super) fn scan(text: &str) -> impl Iterator<Item = (usize, char, Place)> {
    let (mut quoted, mut escaped) = (false, false);
    text.char_indices().map(move |(at, c)| {
        let place = match (quoted, escaped) {
            (false, _) => Place::Outside,
            (true, false) => Place::Quoted,
            (true, true) => Place::Escaped,
        };
        quoted ^= c == '"' && !escaped;
        escaped = c == '\\' && place == Place::Quoted;
        (at, c, place)
    })
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    Outside,
    Quoted,
    /// In a string, after a backslash.
    Escaped,
}

/// `None` if no string has a raw control character.
fn with_controls_escaped(text: &str) -> Option<String> {
    let mut escaped = String::with_capacity(text.len());
    for (_, c, place) in scan(text) {
        match c {
            '\n' if place == Place::Quoted => escaped.push_str("\\n"),
            ..' ' if place == Place::Quoted => escaped.push_str(&format!("\\u{:04x}", u32::from(c))),
            _ => escaped.push(c),
        }
    }
    (escaped.len() > text.len()).then_some(escaped)
}

fn excerpt(text: &str, error: &serde_json::Error) -> String {
    let line = text.split('\n').nth(error.line().saturating_sub(1)).unwrap_or_default();
    let start = line.floor_char_boundary(error.column().saturating_sub(EXCERPT_CHARS / 2));
    line[start..].chars().take(EXCERPT_CHARS).collect()
}
