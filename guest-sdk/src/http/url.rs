//! URLs, in the parts that `wasi:http` takes. The `url` crate would double the size of a tool with its Unicode tables.

use fluent_uri::{Uri, UriRef, component::Scheme};
use percent_encoding::{AsciiSet, CONTROLS, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::{Result, ToolError};

/// What people and servers leave in URLs although the standard does not allow it. Non-ASCII is always encoded.
const STRAY: &AsciiSet =
    &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'\\').add(b'^').add(b'`').add(b'{').add(b'|').add(b'}');
/// Brackets are allowed only round an IPv6 address.
const STRAY_AND_BRACKETS: &AsciiSet = &STRAY.add(b'[').add(b']');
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
            ToolError::new(format!("{text:?} is not a usable HTTP URL."))
                .suggestion("Give a whole URL, such as https://example.com/page, with an ASCII host and no user name.")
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
        // A name with anything to encode would need Punycode, and the host refuses credentials in a URL.
        let authority = uri.authority()?.as_str().to_ascii_lowercase();
        if authority.is_empty() || authority.contains(['%', '@']) {
            return None;
        }
        let path = if uri.path().is_empty() { "/" } else { uri.path().as_str() };
        let target = uri.query().map_or_else(|| path.to_owned(), |query| format!("{path}?{query}"));
        Some(Self { https, authority, target })
    }
}

pub(super) fn resolve(base: &str, link: &str) -> Option<String> {
    let link = link.trim().replace(['\t', '\r', '\n'], "");
    // The standard for URIs would encode a host such as bücher.example, which then names nothing.
    if link.split_once(':').is_some_and(|(scheme, _)| Scheme::new(scheme).is_some()) {
        return Some(link);
    }
    let base = Uri::parse(encode_strays(base)).ok()?;
    if link.starts_with("//") {
        return Some(format!("{}:{link}", base.scheme().as_str()));
    }
    let (path, rest) = link.split_at(link.find(['?', '#']).unwrap_or(link.len()));
    // Without the dot, a colon in the first segment would be taken to end a scheme.
    let dot = if path.contains(':') && !path.starts_with('/') { "./" } else { "" };
    let reference = UriRef::parse(encode_strays(&format!("{dot}{}{rest}", path.replace('\\', "/")))).ok()?;
    let fragment = link.find('#').map_or("", |start| &link[start..]);
    Some(format!("{}{}", reference.resolve_against(&base).ok()?, utf8_percent_encode(fragment, STRAY)))
}

/// Also drops the fragment, which is never sent.
fn encode_strays(text: &str) -> String {
    let text = text.split_once('#').map_or(text, |(text, _)| text).trim();
    let (address, query) = text.split_at(text.find('?').unwrap_or(text.len()));
    let is_ipv6 = address.split_once("//").is_some_and(|(_, host)| host.starts_with('['));
    let address = utf8_percent_encode(address, if is_ipv6 { STRAY } else { STRAY_AND_BRACKETS });
    let encoded: String = address.chain(utf8_percent_encode(query, STRAY_AND_BRACKETS)).collect();
    let is_escape =
        |at: usize| encoded.get(at + 1..at + 3).is_some_and(|hex| hex.bytes().all(|b| b.is_ascii_hexdigit()));
    (0..encoded.len())
        .map(|at| if &encoded[at..=at] == "%" && !is_escape(at) { "%25" } else { &encoded[at..=at] })
        .collect()
}
