//! From a page's bytes to its text.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8};
use toolcell_sdk::{Result, ToolError};

pub(crate) struct Decoded<'a> {
    pub(crate) text: Cow<'a, str>,
    /// Why the text may not be what its author wrote.
    pub(crate) doubt: Option<String>,
}

/// `body` in the encoding that its byte order mark names, else the `given` one, else the `declared` one, else UTF-8.
pub(crate) fn decode<'a>(body: &'a [u8], given: Option<&str>, declared: Option<&str>) -> Result<Decoded<'a>> {
    let unknown = |name| {
        ToolError::new(format!("There is no encoding called {name:?}."))
            .suggestion("Use a name such as utf-8, utf-16le, windows-1252, shift_jis or gbk.")
    };
    let named = match given {
        Some(name) => Some(called(name).ok_or_else(|| unknown(name))?),
        None => declared.and_then(called),
    };
    let (text, used, was_replaced) = named.unwrap_or(UTF_8).decode(body);
    let doubt = match declared.filter(|_| given.is_none() && Encoding::for_bom(body).is_none()) {
        _ if was_replaced => Some(format!("Bytes that are not valid {} were replaced with \u{fffd}.", used.name())),
        Some(name) if named.is_none() => {
            Some(format!("The page declares the unknown encoding {name:.40}, and was read as UTF-8."))
        }
        // Any bytes are valid in these, so a server's wrong default shows in no other way.
        Some(_) if used.is_single_byte() && !body.is_ascii() && str::from_utf8(body).is_ok() => {
            Some(format!("The page was read as the {} that it declares, but may be UTF-8.", used.name()))
        }
        None if named.is_none() && has_controls(&text) => {
            Some("The page declares no encoding and holds control characters, so it may not be UTF-8.".to_owned())
        }
        _ => None,
    };
    Ok(Decoded { text, doubt })
}

/// ISO-2022 and UTF-16 can pass as UTF-8, and then show only in characters that text does not hold.
fn has_controls(text: &str) -> bool {
    text.contains("\x1b$") || text.contains(|c| matches!(c, '\x01'..='\x06' | '\x0e'..='\x19'))
}

/// The `charset` parameter of a `Content-Type`.
pub(crate) fn in_content_type(content_type: &str) -> Option<String> {
    value_after("charset", content_type)
}

pub(crate) fn in_xml_declaration(body: &[u8]) -> Option<String> {
    let declaration = body.trim_ascii_start().strip_prefix(b"<?xml")?.split(|&byte| byte == b'>').next()?;
    value_after("encoding", str::from_utf8(declaration).ok()?).map(read_as_ascii)
}

/// A page whose declaration could be read as ASCII is not the UTF-16 that it may claim to be.
pub(crate) fn read_as_ascii(name: String) -> String {
    called(&name).map_or(name, |encoding| encoding.output_encoding().name().to_owned())
}

fn called(name: &str) -> Option<&'static Encoding> {
    Encoding::for_label_no_replacement(name.as_bytes())
}

fn value_after(key: &str, text: &str) -> Option<String> {
    let text = text.to_ascii_lowercase();
    let value = text.split_once(key)?.1.trim_start_matches([' ', '=', '"', '\'']);
    value.split([' ', ';', ',', '"', '\'']).next().filter(|value| !value.is_empty()).map(str::to_owned)
}
