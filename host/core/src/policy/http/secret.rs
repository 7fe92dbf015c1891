//! One entry of a component's `secrets`.

use http::{HeaderMap, HeaderName, HeaderValue};
use url::{Url, form_urlencoded};

use super::pattern::{Hosts, UrlPattern};
use crate::config::{Config, ConfigError, Secret, Setting, error_at, resolve};
use crate::names;
use crate::redact::MAX_SECRET_BYTES;

/// Headers that frame or route a request, which the host sets for itself.
const RESERVED_HEADERS: [&str; 6] =
    ["accept-encoding", "connection", "content-length", "host", "transfer-encoding", "upgrade"];
const HAS_CONTROL: &str = "the value has a line break or another control character in it";

/// A secret with its value read. It has no `Debug`, so that it cannot end up in a log.
pub(super) struct Credential {
    pub(super) name: String,
    pub(super) source: Source,
    pub(super) pattern: UrlPattern,
    place: Place,
    /// The text before and after the value.
    format: (String, String),
}

pub(super) enum Source {
    /// The value, which is the same for all callers.
    Shared(String),
    /// The name of each caller's own.
    Caller(String),
}

#[derive(PartialEq)]
enum Place {
    Header(HeaderName),
    Query(String),
}

/// `value` without the white space around it, if it can be sent.
pub fn usable_secret(value: &str) -> Result<&str, &'static str> {
    // A value that came from a file often ends in a newline.
    match value.trim() {
        "" => Err("the value is empty"),
        value if value.contains(char::is_control) => Err(HAS_CONTROL),
        value if value.len() > MAX_SECRET_BYTES => Err("the value is longer than 32KiB"),
        value => Ok(value),
    }
}

impl Credential {
    pub(super) fn load(config: &Config, keys: &[&str], secret: &Secret) -> Result<Self, ConfigError> {
        let fault = |message: &str| error_at(config, keys, format_args!("{}: {message}", secret.name));
        let pattern =
            UrlPattern::parse(&resolve(config, keys, &secret.url)?).map_err(|error| fault(&error.to_string()))?;
        if pattern.hosts == Hosts::Any {
            return Err(fault("with `*` as its host, a tool could send the secret to anyone"));
        }
        let source = match &secret.value {
            // It must be able to end the name of a header.
            Setting::FromCaller(name) if !names::is_valid(name) => return Err(fault(names::RULE)),
            Setting::FromCaller(name) => Source::Caller(name.clone()),
            setting => Source::Shared(usable_secret(&resolve(config, keys, setting)?).map_err(fault)?.to_owned()),
        };
        let format = secret.format.as_deref().unwrap_or("{}");
        let (before, after) = format.split_once("{}").ok_or_else(|| fault("`format` needs a `{}` for the value"))?;
        if format.contains(char::is_control) {
            return Err(fault(HAS_CONTROL));
        }
        let place = Place::new(secret).map_err(fault)?;
        Ok(Self { name: secret.name.clone(), source, pattern, place, format: (before.into(), after.into()) })
    }

    /// Whether one request could need both in the same place.
    pub(super) fn clashes_with(&self, other: &Self) -> bool {
        self.place == other.place && self.pattern.overlaps(&other.pattern)
    }

    /// Puts `value` in the secret's place, instead of whatever the guest put there. It fails for a value that
    /// [`usable_secret`] refuses.
    pub(super) fn add_to(&self, value: &str, url: &mut Url, headers: &mut HeaderMap) -> Option<()> {
        let text = format!("{}{value}{}", self.format.0, self.format.1);
        match &self.place {
            Place::Header(name) => {
                let mut value = HeaderValue::try_from(text).ok()?;
                value.set_sensitive(true);
                headers.insert(name, value);
            }
            Place::Query(name) => {
                let is_ours = |pair: &str| form_urlencoded::parse(pair.as_bytes()).any(|(key, _)| key == *name);
                let pairs = url.query().unwrap_or_default().split('&');
                let others = pairs.filter(|pair| !is_ours(pair)).collect::<Vec<_>>().join("&");
                url.set_query(Some(&others));
                url.query_pairs_mut().append_pair(name, &text);
            }
        }
        Some(())
    }
}

impl Place {
    fn new(secret: &Secret) -> Result<Self, &'static str> {
        match (&secret.header, &secret.query) {
            (Some(name), None) => {
                let name = HeaderName::try_from(name).ok().filter(|name| !RESERVED_HEADERS.contains(&name.as_str()));
                name.map(Self::Header).ok_or("`header` is not the name of a header that can carry a secret")
            }
            (None, Some(name)) if !name.is_empty() => Ok(Self::Query(name.clone())),
            _ => Err("a secret needs either a `header` or a `query` parameter to go in"),
        }
    }
}
