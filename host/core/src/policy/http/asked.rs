//! A URL that a manifest asks for, which is a stranger's text.

use url::{Host, Url};

use super::address::is_metadata_service;
use super::pattern::{Hosts, UrlPattern};
use super::rule::names_private_address;

/// Endings of names that are for a machine or its own network.
const LOCAL_ENDINGS: [&str; 9] =
    ["localhost", "localdomain", "local", "internal", "intranet", "lan", "home", "corp", "arpa"];

/// The hosts that a URL leads to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Destination {
    /// One host on the public internet, at one port.
    Public,
    /// Several hosts or ports.
    Wildcard,
    /// An address or a name on this machine or its network.
    Private,
    /// A place where a cloud hands out the credentials of the machine.
    Metadata,
}

impl Destination {
    /// Where `url` leads, if it is fit for an `http` rule.
    pub fn of(url: &str) -> Option<Self> {
        let pattern = UrlPattern::parse(url).ok()?;
        let is_local = |name: &str| {
            let name = name.trim_end_matches('.');
            name.rsplit_once('.').is_none_or(|(_, ending)| LOCAL_ENDINGS.contains(&ending))
        };
        let host = match &pattern.hosts {
            Hosts::Below(ending) if is_local(ending) => return Some(Self::Private),
            Hosts::Any | Hosts::Below(_) => return Some(Self::Wildcard),
            Hosts::One(host) => host,
        };
        let bare = Url::parse(&format!("http://{host}")).ok()?;
        Some(match host {
            _ if is_metadata_service(&bare) => Self::Metadata,
            _ if names_private_address(&bare) => Self::Private,
            Host::Domain(name) if is_local(name) => Self::Private,
            _ if pattern.port.is_none() => Self::Wildcard,
            _ => Self::Public,
        })
    }
}

/// Whether the rule for `outer` allows every URL that one for `inner` would.
pub fn covers(outer: &str, inner: &str) -> bool {
    matches!((UrlPattern::parse(outer), UrlPattern::parse(inner)), (Ok(outer), Ok(inner)) if outer.covers(&inner))
}

/// Like [`covers`], but an `inner` with a private name also needs a rule that is `private`.
pub fn reaches(outer: &str, private: bool, inner: &str) -> bool {
    let is_address = |pattern: UrlPattern| matches!(pattern.hosts, Hosts::One(Host::Ipv4(_) | Host::Ipv6(_)));
    let is_public = matches!(Destination::of(inner), Some(Destination::Public | Destination::Wildcard));
    covers(outer, inner) && (is_public || private || UrlPattern::parse(outer).is_ok_and(is_address))
}

/// Whether some URL fits the rules for both.
pub fn overlap(one: &str, other: &str) -> bool {
    matches!((UrlPattern::parse(one), UrlPattern::parse(other)), (Ok(one), Ok(other)) if one.overlaps(&other))
}
