//! URLs, in the parts that `wasi:http` takes. The `url` crate would double the size of a tool with its Unicode tables.

use fluent_uri::{Uri, UriRef};
use percent_encoding::{AsciiSet, CONTROLS, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::{Result, ToolError};

/// What people and servers leave in URLs although the standard does not allow it. Non-ASCII is always encoded.
const STRAY: &AsciiSet =
    &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'\\').add(b'^').add(b'`').add(b'{').add(b'|').add(b'}');
/// Brackets are allowed only round an IPv6 address.
const STRAY_AFTER_HOST: &AsciiSet = &STRAY.add(b'[').add(b']');
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

#[derive(Clone, Debug)]
pub(super) struct Url {
    pub(super) https: bool,
    pub(super) authority: String,
    /// The path and the query.
    pub(super) target: String,
}

impl Url {
    pub(super) fn parse(text: &str) -> Result<Self> {
        Uri::parse(encode_strays(text).as_str()).ok().and_then(Self::from_uri).ok_or_else(|| {
            ToolError::new(format!("{text:?} is not an HTTP URL."))
                .suggest("Give a whole URL, such as https://example.com/page.")
        })
    }

    /// Where a `Location` header leads from here.
    pub(super) fn join(&self, location: &str) -> Result<Self> {
        let resolve = || {
            let base = Uri::parse(format!("{}{}", self.origin(), self.target)).ok()?;
            let uri = UriRef::parse(encode_strays(location)).ok()?.resolve_against(&base).ok()?;
            Self::from_uri(uri.borrow())
        };
        let origin = self.origin();
        resolve().ok_or_else(|| format!("{origin} redirected to {location:?}, which is not an HTTP URL.").into())
    }

    pub(super) fn origin(&self) -> String {
        format!("{}://{}", if self.https { "https" } else { "http" }, self.authority)
    }

    pub(super) fn add_query(&mut self, name: &str, value: &str) {
        let separator = if self.target.contains('?') { '&' } else { '?' };
        let [name, value] = [name, value].map(|text| utf8_percent_encode(text, RESERVED));
        self.target += &format!("{separator}{name}={value}");
    }

    fn from_uri(uri: Uri<&str>) -> Option<Self> {
        let https = match uri.scheme().as_str().to_ascii_lowercase().as_str() {
            "https" => true,
            "http" => false,
            _ => return None,
        };
        let authority = uri.authority().filter(|authority| !authority.host().is_empty())?.as_str().to_ascii_lowercase();
        let path = if uri.path().is_empty() { "/" } else { uri.path().as_str() };
        let target = uri.query().map_or_else(|| path.to_owned(), |query| format!("{path}?{query}"));
        Some(Self { https, authority, target })
    }
}

/// Also drops the fragment, which is never sent.
fn encode_strays(text: &str) -> String {
    let text = text.split_once('#').map_or(text, |(text, _)| text).trim();
    let host_end = text
        .find(']')
        .filter(|&end| text[..end].rsplit_once("//[").is_some_and(|(scheme, _)| !scheme.contains(['/', '?'])));
    let (host, rest) = text.split_at(host_end.map_or(0, |end| end + 1));
    utf8_percent_encode(host, STRAY).chain(utf8_percent_encode(rest, STRAY_AFTER_HOST)).collect()
}
