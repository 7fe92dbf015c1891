//! The ways in which a server may write a secret that it echoes.

use base64::Engine;
use base64::prelude::{BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD};

/// A shorter piece of base64 would turn up by chance.
const MIN_BASE64_CHARS: usize = 8;
const MAX_ANCHOR_CHARS: usize = 16;

/// `secret` itself, and the base64 that it becomes at each of the three offsets inside a longer text.
pub(super) fn forms(secret: &str) -> Vec<String> {
    let mut forms = vec![secret.to_owned()];
    for offset in 0..3 {
        let bytes = [&[0; 2][..offset], secret.as_bytes()].concat();
        // The characters at either end also depend on the text around the secret.
        let own = (offset * 8).div_ceil(6)..bytes.len() * 8 / 6;
        if own.len() >= MIN_BASE64_CHARS {
            forms
                .extend([BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD].map(|e| e.encode(&bytes)[own.clone()].into()));
        }
    }
    forms.dedup();
    forms
}

/// A part of `text` that every spelling of it has as it is. It is taken from near the end, since keys begin alike.
pub(super) fn anchor(text: &str) -> &str {
    let runs = text.split(|c: char| !c.is_ascii_alphanumeric());
    let run = runs.max_by_key(|run| run.len().min(MAX_ANCHOR_CHARS)).unwrap_or_default();
    &run[run.len().saturating_sub(MAX_ANCHOR_CHARS)..]
}

/// The ways to write `c`, apart from the case of ASCII letters.
pub(super) fn of(c: char) -> Vec<String> {
    if c.is_ascii_alphanumeric() {
        return vec![c.into()];
    }
    let percent: String = c.to_string().bytes().map(|byte| format!("%{byte:02x}")).collect();
    let json: String = c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect();
    let code = u32::from(c);
    let html = [format!("&#{code};"), format!("&#0{code};"), format!("&#x{code:x};")];
    let special: &[&str] = match c {
        ' ' => &["+", "%2b"],
        '"' => &["\\\"", "&quot;"],
        '\'' => &["\\'", "&apos;"],
        '/' => &["\\/"],
        '\\' => &["\\\\"],
        '\n' => &["\\n"],
        '&' => &["&amp;"],
        '<' => &["&lt;"],
        '>' => &["&gt;"],
        _ => &[],
    };
    // A URL inside a URL, as in a redirect to a login page, is encoded twice.
    let escaped = [percent.replace('%', "%25"), percent, json].into_iter().chain(html);
    escaped.chain(special.iter().map(ToString::to_string)).chain([c.into()]).collect()
}
