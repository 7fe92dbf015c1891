//! One entry of a component's `http`.

use http::Method;
use url::{Host, Url};

use super::pattern::{Hosts, UrlPattern};
use super::{Reach, is_public};
use crate::config::{Config, ConfigError, HttpRule, error_at, resolve};
use crate::text::list;

/// `CONNECT` would open a tunnel past the rules, and `TRACE` would echo secrets.
pub(super) const METHODS: [Method; 7] =
    [Method::GET, Method::HEAD, Method::POST, Method::PUT, Method::PATCH, Method::DELETE, Method::OPTIONS];

#[derive(Debug)]
pub(super) struct Rule {
    pub(super) written: HttpRule,
    pub(super) pattern: UrlPattern,
    pub(super) methods: Vec<Method>,
}

impl Rule {
    pub(super) fn load(config: &Config, keys: &[&str], written: &HttpRule) -> Result<Self, ConfigError> {
        let fault = |message: String| error_at(config, keys, message);
        let pattern =
            UrlPattern::parse(&resolve(config, keys, &written.url)?).map_err(|error| error_at(config, keys, error))?;
        let methods = match written.methods.as_deref() {
            None => METHODS.to_vec(),
            Some([]) => return Err(fault("`methods` is empty, so the rule allows nothing".into())),
            Some(names) => names.iter().map(|name| method(name)).collect::<Result<_, _>>().map_err(fault)?,
        };
        Ok(Self { written: written.clone(), pattern, methods })
    }

    /// Whether it allows only some paths or methods.
    pub(super) fn is_narrowed(&self) -> bool {
        self.written.methods.is_some() || self.pattern.path != "/"
    }

    /// How far a request may go under this rule, if it fits.
    pub(super) fn reach(&self, methods: &[Method], url: &Url) -> Option<Reach> {
        if !self.pattern.matches(url) || !methods.iter().all(|method| self.methods.contains(method)) {
            return None;
        }
        if self.reaches_private() {
            return Some(Reach::Anywhere);
        }
        (!names_private_address(url)).then_some(Reach::Public)
    }

    pub(super) fn reaches_private(&self) -> bool {
        self.written.private || matches!(self.pattern.hosts, Hosts::One(Host::Ipv4(_) | Host::Ipv6(_)))
    }
}

pub(super) fn method(name: &str) -> Result<Method, String> {
    let known = METHODS.into_iter().find(|method| method.as_str().eq_ignore_ascii_case(name));
    known.ok_or_else(|| format!("the method must be {}", list(METHODS, "or")))
}

pub(super) fn names_private_address(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(_)) | None => false,
        Some(Host::Ipv4(address)) => !is_public(address.into()),
        Some(Host::Ipv6(address)) => !is_public(address.into()),
    }
}
