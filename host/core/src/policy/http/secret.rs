//! One entry of a component's `secrets`.

use http::{HeaderMap, HeaderName, HeaderValue};
use url::{Url, form_urlencoded};

use super::pattern::{Hosts, UrlPattern};
use crate::config::{Config, ConfigError, Secret, error_at, resolve};

/// Headers that frame or route a request, which the host sets for itself.
const RESERVED_HEADERS: [&str; 6] =
    ["accept-encoding", "connection", "content-length", "host", "transfer-encoding", "upgrade"];

/// A secret with its value read. It has no `Debug`, so that it cannot end up in a log.
pub(super) struct Credential {
    pub(super) name: String,
    pub(super) value: String,
    pub(super) pattern: UrlPattern,
    place: Place,
}

enum Place {
    Header(HeaderName, HeaderValue),
    Query(String, String),
}

impl Credential {
    pub(super) fn load(config: &Config, keys: &[&str], secret: &Secret) -> Result<Self, ConfigError> {
        let fault = |message: &str| error_at(config, keys, format_args!("{}: {message}", secret.name));
        let pattern =
            UrlPattern::parse(&resolve(config, keys, &secret.url)?).map_err(|error| fault(&error.to_string()))?;
        if pattern.hosts == Hosts::Any {
            return Err(fault("with `*` as its host, a tool could send the secret to anyone"));
        }
        // A value that came from a file often ends in a newline.
        let value = resolve(config, keys, &secret.value)?.trim().to_owned();
        if value.is_empty() {
            return Err(fault("the value is empty"));
        }
        let place = Place::new(secret, &value).map_err(fault)?;
        Ok(Self { name: secret.name.clone(), value, pattern, place })
    }

    /// Whether one request could need both in the same place.
    pub(super) fn clashes_with(&self, other: &Self) -> bool {
        let same_place = match (&self.place, &other.place) {
            (Place::Header(ours, _), Place::Header(theirs, _)) => ours == theirs,
            (Place::Query(ours, _), Place::Query(theirs, _)) => ours == theirs,
            _ => false,
        };
        same_place && self.pattern.overlaps(&other.pattern)
    }

    /// Puts the secret in its place, instead of whatever the guest put there.
    pub(super) fn add_to(&self, url: &mut Url, headers: &mut HeaderMap) {
        match &self.place {
            Place::Header(name, value) => drop(headers.insert(name, value.clone())),
            Place::Query(name, value) => {
                let is_ours = |pair: &str| form_urlencoded::parse(pair.as_bytes()).any(|(key, _)| key == *name);
                let pairs = url.query().unwrap_or_default().split('&');
                let others = pairs.filter(|pair| !is_ours(pair)).collect::<Vec<_>>().join("&");
                url.set_query(Some(&others));
                url.query_pairs_mut().append_pair(name, value);
            }
        }
    }
}

impl Place {
    fn new(secret: &Secret, value: &str) -> Result<Self, &'static str> {
        let format = secret.format.as_deref().unwrap_or("{}");
        let (before, after) = format.split_once("{}").ok_or("`format` needs a `{}` for the value")?;
        let text = format!("{before}{value}{after}");
        if text.contains(char::is_control) {
            return Err("the value has a line break or another control character in it");
        }
        match (&secret.header, &secret.query) {
            (Some(name), None) => {
                let name = HeaderName::try_from(name).ok().filter(|name| !RESERVED_HEADERS.contains(&name.as_str()));
                let name = name.ok_or("`header` is not the name of a header that can carry a secret")?;
                let mut value = HeaderValue::try_from(text).map_err(|_| "the value cannot go in a header")?;
                value.set_sensitive(true);
                Ok(Self::Header(name, value))
            }
            (None, Some(name)) if !name.is_empty() => Ok(Self::Query(name.clone(), text)),
            _ => Err("a secret needs either a `header` or a `query` parameter to go in"),
        }
    }
}
