//! The URL of a rule or a secret: a scheme, a host, a port and a path prefix.

use percent_encoding::percent_decode;
use url::{Host, Url};

/// A set of URLs.
#[derive(Clone, Debug)]
pub(super) struct UrlPattern {
    scheme: String,
    pub(super) hosts: Hosts,
    /// `None` is any port.
    pub(super) port: Option<u16>,
    pub(super) path: String,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Hosts {
    Any,
    /// Every name with this ending, which starts with a dot.
    Below(String),
    One(Host),
}

#[derive(Debug, thiserror::Error)]
pub(super) enum PatternError {
    #[error("bad URL: {0}")]
    Malformed(#[from] url::ParseError),
    #[error("{0}")]
    Unsupported(&'static str),
}

impl UrlPattern {
    /// Errors never quote `text`, which may have come from the environment with a password in it.
    pub(super) fn parse(text: &str) -> Result<Self, PatternError> {
        use PatternError::Unsupported;

        let (scheme, rest) = text.trim().split_once("://").unwrap_or_default();
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let any_port = authority.strip_suffix(":*");
        let authority = any_port.unwrap_or(authority);
        if !["http", "https"].contains(&scheme.to_ascii_lowercase().as_str()) {
            return Err(Unsupported("the URL must start with https:// or http://"));
        }
        if authority.is_empty() || any_port.is_some_and(|host| Host::parse(host).is_err()) {
            return Err(Unsupported("the URL needs one host, and at most one port"));
        }
        let url = Url::parse(&format!("{scheme}://{authority}{path}"))?;
        if has_credentials(&url) || url.query().is_some() || url.fragment().is_some() {
            return Err(Unsupported("the URL cannot have a user, a query or a fragment; credentials go in `secrets`"));
        }
        if path.contains('*') {
            return Err(Unsupported("a path is a prefix, and takes no `*`"));
        }
        let hosts = match url.host() {
            Some(Host::Domain("*")) => Hosts::Any,
            Some(Host::Domain(name)) if name.strip_prefix("*.").is_some_and(is_name) => Hosts::Below(name[1..].into()),
            Some(Host::Domain(name)) if is_name(name) => Hosts::One(Host::Domain(name.into())),
            Some(Host::Domain(_)) | None => {
                return Err(Unsupported("the host must be a name, an address, `*.name` or `*`"));
            }
            Some(_) if path.strip_prefix('/').is_some_and(|bits| bits.parse::<u8>().is_ok()) => {
                return Err(Unsupported("address ranges are not supported; if the number is a path, end it with `/`"));
            }
            Some(address) => Hosts::One(address.to_owned()),
        };
        let port = url.port_or_known_default().filter(|_| any_port.is_none());
        Ok(Self { scheme: url.scheme().into(), hosts, port, path: url.path().into() })
    }

    pub(super) fn matches(&self, url: &Url) -> bool {
        self.matches_origin(url) && is_under(url.path(), &self.path)
    }

    pub(super) fn matches_origin(&self, url: &Url) -> bool {
        self.scheme == url.scheme()
            && self.matches_host(url)
            && self.port.is_none_or(|port| url.port_or_known_default() == Some(port))
    }

    pub(super) fn matches_host(&self, url: &Url) -> bool {
        url.host().is_some_and(|host| self.hosts.covers(&Hosts::One(host.to_owned())))
    }

    /// Whether every URL that matches `other` matches this.
    pub(super) fn covers(&self, other: &Self) -> bool {
        self.scheme == other.scheme
            && self.hosts.covers(&other.hosts)
            && (self.port.is_none() || self.port == other.port)
            && is_under(&other.path, &self.path)
    }

    /// Whether some URL matches both.
    pub(super) fn overlaps(&self, other: &Self) -> bool {
        self.scheme == other.scheme
            && (self.hosts.covers(&other.hosts) || other.hosts.covers(&self.hosts))
            && self.port.zip(other.port).is_none_or(|(ours, theirs)| ours == theirs)
            && (is_under(&self.path, &other.path) || is_under(&other.path, &self.path))
    }
}

impl Hosts {
    fn covers(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Any, _) => true,
            (Self::Below(ending), Self::Below(name) | Self::One(Host::Domain(name))) => name.ends_with(ending),
            _ => self == other,
        }
    }
}

pub(super) fn has_credentials(url: &Url) -> bool {
    !url.username().is_empty() || url.password().is_some()
}

/// URLs allow more in a name than DNS does, `*` and quotes included.
pub(super) fn is_name(name: &str) -> bool {
    let is_label = |label: &str| !label.is_empty() && label.chars().all(|c| c.is_alphanumeric() || "-_".contains(c));
    name.len() <= 254 && name.strip_suffix('.').unwrap_or(name).split('.').all(is_label)
}

fn is_under(path: &str, prefix: &str) -> bool {
    let Some(rest) = path.strip_prefix(prefix) else { return false };
    let on_boundary = rest.is_empty() || rest.starts_with('/') || prefix.ends_with('/');
    prefix == "/" || on_boundary && !may_climb(rest)
}

/// Parsing has resolved every plain `..`, but many servers also find one in `..%2f`, `..%5c`, `..;` or `%252e%252e`.
fn may_climb(path: &str) -> bool {
    let once: Vec<u8> = percent_decode(path.as_bytes()).collect();
    let twice: Vec<u8> = percent_decode(&once).collect();
    twice.split(|byte| b"/\\;?#\0".contains(byte)).any(|segment| segment.trim_ascii() == b"..")
}
