//! Refuses a need that no config could grant as it is written, or that could pass for another.

use serde::de::value::{self, StrDeserializer};
use serde::de::{Deserialize, Deserializer, Error};

use super::{NeededMount, NeededSecret};
use crate::config::{ComponentConfig, Config, Secret, units};
use crate::names;
use crate::policy::http::HttpPolicy;
use crate::policy::state::ENTRY_OVERHEAD;
use crate::text::{one_line, shorten};

/// Nobody can weigh more questions than this, of one kind.
const MAX_ITEMS: usize = 100;

type Checked = Result<(), String>;

pub(super) fn name<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    let name = String::deserialize(deserializer)?;
    if names::is_valid(&name) { Ok(name) } else { Err(D::Error::custom(names::RULE)) }
}

/// Keeps the size as its author wrote it.
pub(super) fn state<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    let text = String::deserialize(deserializer)?;
    let holds_something = bytes(&text).map_err(D::Error::custom)? > ENTRY_OVERHEAD;
    plain(&text).and(require(holds_something, &text, "is too small to hold anything")).map_err(D::Error::custom)?;
    Ok(Some(text))
}

pub(super) fn bytes(size: &str) -> Result<u64, value::Error> {
    units::size(StrDeserializer::new(size)).map(Option::unwrap_or_default)
}

pub(super) fn urls<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    each(deserializer, |url: &String| loads(url, ComponentConfig::default()))
}

pub(super) fn secrets<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<NeededSecret>, D::Error> {
    each(deserializer, |NeededSecret { name, url, header, query, format }: &NeededSecret| {
        [header, query, format].into_iter().flatten().try_for_each(|text| plain(text))?;
        let mut secret = Secret::new(name, "value", url);
        (secret.header, secret.query, secret.format) = (header.clone(), query.clone(), format.clone());
        loads(url, ComponentConfig::default().secret(secret))
    })
}

pub(super) fn variables<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    each(deserializer, |name: &String| {
        plain(name).and(require(!name.contains('='), name, "is not a name that a variable can have"))
    })
}

pub(super) fn mounts<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<NeededMount>, D::Error> {
    each(deserializer, |NeededMount { guest, .. }: &NeededMount| {
        let is_usable = guest.starts_with('/') && !guest.contains('=') && guest.split('/').all(|step| step != "..");
        plain(guest).and(require(is_usable, guest, "must start with `/`, and have no `..` or `=`"))
    })
}

pub(super) fn texts<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    each(deserializer, |text: &String| plain(text))
}

fn each<'de, T: Deserialize<'de>, D: Deserializer<'de>>(
    deserializer: D,
    check: impl FnMut(&T) -> Checked,
) -> Result<Vec<T>, D::Error> {
    let items = Vec::<T>::deserialize(deserializer)?;
    if items.len() > MAX_ITEMS {
        return Err(D::Error::custom(format_args!("a list of needs has at most {MAX_ITEMS} entries")));
    }
    items.iter().try_for_each(check).map_err(D::Error::custom)?;
    Ok(items)
}

/// Puts `section`, with a rule for `url`, through the checks that a config meets.
fn loads(url: &str, section: ComponentConfig) -> Checked {
    // A parser drops some characters and maps others, so the host that a person read might not be the one granted.
    let is_literal = url.chars().all(|c| c.is_ascii_graphic() && c != '\\')
        && !url.split('/').nth(2).is_some_and(|host| host.contains('%'));
    require(is_literal, url, "must be plain ASCII, with no spaces, and with an international name in Punycode")?;
    let mut config = Config::default();
    config.component.insert(String::new(), section.http(url));
    HttpPolicy::load(&config, "").map(drop).or_else(|error| {
        let fault = error.message.split_once(": ").map_or(&*error.message, |(_keys, fault)| fault);
        require(false, url, &format!("cannot be granted: {fault}"))
    })
}

fn plain(text: &str) -> Checked {
    require(!text.is_empty() && one_line(text) == text, text, "is empty, or has a control character")
}

fn require(holds: bool, text: &str, fault: &str) -> Checked {
    if holds { Ok(()) } else { Err(format!("{:?} {fault}", shorten(text, 100))) }
}
