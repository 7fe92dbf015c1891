//! Which `Host` and `Origin` headers are accepted. Together they keep web pages away from a server with no tokens.

use std::net::IpAddr;

use http::uri::Authority;

use crate::ServerError;

pub(crate) struct AllowedOrigins {
    hosts: Vec<String>,
    origins: Vec<String>,
}

impl AllowedOrigins {
    pub(crate) fn new(hosts: &[String], origins: &[String]) -> Result<Self, ServerError> {
        let host = |host: &String| match host_name(host) {
            Some(name) if name.eq_ignore_ascii_case(host) && !host.contains('*') => Ok(name),
            _ => Err(ServerError::Setting(format!("{host:?} is not a host name such as \"tools.example.com\""))),
        };
        let origin = |origin: &String| {
            as_browsers_write_it(origin).ok_or_else(|| {
                ServerError::Setting(format!("{origin:?} is not an origin such as \"https://app.example.com\""))
            })
        };
        Ok(Self {
            hosts: hosts.iter().map(host).collect::<Result<_, _>>()?,
            origins: origins.iter().map(origin).collect::<Result<_, _>>()?,
        })
    }

    pub(super) fn names_hosts(&self) -> bool {
        !self.hosts.is_empty()
    }

    pub(super) fn allows_host(&self, host: &str) -> bool {
        host_name(host).is_some_and(|name| {
            let address = name.trim_matches(['[', ']']).parse::<IpAddr>();
            name == "localhost" || address.is_ok_and(|address| address.is_loopback()) || self.hosts.contains(&name)
        })
    }

    /// Whether a page at `origin` may call the server, which it reached as `host`.
    pub(super) fn allows_origin(&self, origin: &str, host: &str) -> bool {
        let same_site = origin.split_once("://").is_some_and(|(_, site)| site.eq_ignore_ascii_case(host));
        same_site || self.origins.iter().any(|allowed| allowed.eq_ignore_ascii_case(origin))
    }
}

fn host_name(authority: &str) -> Option<String> {
    let authority = authority.parse::<Authority>().ok().filter(|_| !authority.contains('@'))?;
    Some(authority.host().to_ascii_lowercase())
}

fn as_browsers_write_it(origin: &str) -> Option<String> {
    let origin = origin.trim_end_matches('/').to_ascii_lowercase();
    let (scheme, site) = origin.split_once("://")?;
    host_name(site).filter(|_| !site.contains('*'))?;
    let default_port = if scheme == "https" { ":443" } else { ":80" };
    Some(origin.trim_end_matches(default_port).to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn origins(hosts: &[&str], origins: &[&str]) -> Result<AllowedOrigins, ServerError> {
        let owned = |items: &[&str]| items.iter().map(|&item| item.to_owned()).collect::<Vec<_>>();
        AllowedOrigins::new(&owned(hosts), &owned(origins))
    }

    #[test]
    fn only_loopback_and_listed_hosts_pass() {
        let origins = origins(&["Tools.example"], &[]).unwrap();
        for host in ["localhost", "LOCALHOST:80", "127.0.0.1:8080", "[::1]:1", "tools.example:443"] {
            assert!(origins.allows_host(host), "{host}");
        }
        for host in ["", "other.example", "localhost.other.example", "127.0.0.1.example", "a@localhost", "192.0.2.1"] {
            assert!(!origins.allows_host(host), "{host}");
        }
    }

    #[test]
    fn only_the_same_site_and_listed_origins_pass() {
        let origins = origins(&[], &["https://App.example:443/"]).unwrap();
        for origin in ["https://app.example", "http://localhost:8080"] {
            assert!(origins.allows_origin(origin, "localhost:8080"), "{origin}");
        }
        for origin in ["null", "", "http://app.example", "https://app.example:444", "http://localhost:3000"] {
            assert!(!origins.allows_origin(origin, "localhost:8080"), "{origin}");
        }
    }

    #[test]
    fn a_rule_that_could_never_match_is_refused() {
        for host in ["https://a.example", "a.example:80", "*.example", ""] {
            assert!(origins(&[host], &[]).is_err(), "{host}");
        }
        for origin in ["a.example", "https://a.example/app", "*", "https://*.example"] {
            assert!(origins(&[], &[origin]).is_err(), "{origin}");
        }
    }
}
