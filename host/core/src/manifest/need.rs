//! One thing that a manifest asks for, and whether a config grants it.

use std::fmt;

use super::{NeededMount, NeededSecret, Needs, check};
use crate::config::{Config, Setting, resolve};
use crate::names::matches;
use crate::policy::http::asked::{covers, overlap, reaches};

/// One entry of [`Needs`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need<'a> {
    /// Requests under a URL.
    Http(&'a str),
    /// A credential.
    Secret(&'a NeededSecret),
    /// An environment variable.
    Env(&'a str),
    /// A folder.
    Mount(&'a NeededMount),
    /// State of this size, as its author wrote it.
    State(&'a str),
    /// A database.
    Database(&'a str),
    /// Calls of the tools that fit a pattern.
    Calls(&'a str),
}

impl Needs {
    /// Each need, with requests before the secrets that go with them.
    pub fn each(&self) -> impl Iterator<Item = Need<'_>> {
        (self.http.iter().map(|url| Need::Http(url)))
            .chain(self.secrets.iter().map(Need::Secret))
            .chain(self.env.iter().map(|name| Need::Env(name)))
            .chain(self.mounts.iter().map(Need::Mount))
            .chain(self.state.as_deref().map(Need::State))
            .chain(self.databases.iter().map(|name| Need::Database(name)))
            .chain(self.calls.iter().map(|pattern| Need::Calls(pattern)))
    }
}

impl Need<'_> {
    /// The bytes of state that it asks for.
    pub fn state_bytes(self) -> Option<u64> {
        let Self::State(size) = self else { return None };
        check::bytes(size).ok()
    }

    /// Whether the section of `component` grants all of it.
    pub fn is_granted(self, config: &Config, component: &str) -> bool {
        let Some(own) = config.component.get(component) else { return false };
        let url = |setting: &Setting| resolve(config, &[], setting).unwrap_or_default();
        match self {
            Self::Http(asked) => own.http.iter().any(|rule| reaches(&url(&rule.url), rule.private, asked)),
            Self::Secret(asked) => own.secrets.iter().any(|secret| {
                let place = |header: &Option<String>| header.as_deref().map(str::to_ascii_lowercase);
                (place(&secret.header), &secret.query) == (place(&asked.header), &asked.query)
                    && covers(&url(&secret.url), &asked.url)
            }),
            Self::Env(name) => own.env.contains_key(name),
            Self::Mount(asked) => {
                own.mounts.iter().any(|mount| asked.is_at(&mount.guest) && (mount.write || !asked.write))
            }
            Self::State(_) => own.state >= self.state_bytes(),
            Self::Database(name) => own.databases.iter().any(|granted| granted == name),
            Self::Calls(asked) => own.calls.iter().any(|granted| matches(granted, asked)),
        }
    }
}

impl NeededSecret {
    /// Whether an `http` rule of `component` allows any request that would carry it.
    pub fn can_be_sent(&self, config: &Config, component: &str) -> bool {
        let mut rules = config.component.get(component).into_iter().flat_map(|own| &own.http);
        rules.any(|rule| resolve(config, &[], &rule.url).is_ok_and(|url| overlap(&url, &self.url)))
    }
}

impl NeededMount {
    /// Whether `guest` is the same folder.
    pub fn is_at(&self, guest: &str) -> bool {
        let is_step = |step: &&str| !matches!(*step, "" | ".");
        self.guest.split('/').filter(is_step).eq(guest.split('/').filter(is_step))
    }
}

/// Its key in the config, and what it asks for.
impl fmt::Display for Need<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Http(url) => write!(f, "http: {url}"),
            Self::Secret(NeededSecret { name, url, header, query, format }) => {
                write!(f, "secrets: {name} for {url}")?;
                let places = [("header", header), ("query", query), ("format", format)];
                places
                    .into_iter()
                    .try_for_each(|(key, text)| text.iter().try_for_each(|text| write!(f, ", {key} {text:?}")))
            }
            Self::Env(name) => write!(f, "env: {name}"),
            Self::Mount(NeededMount { guest, write }) => {
                write!(f, "mounts: {guest}, to {}", if *write { "write" } else { "read" })
            }
            Self::State(size) => write!(f, "state: {size}"),
            Self::Database(name) => write!(f, "databases: {name}"),
            Self::Calls(pattern) => write!(f, "calls: {pattern}"),
        }
    }
}
