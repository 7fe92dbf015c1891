//! Values that may come from the host's environment.

use std::fmt;

use serde::de::value::MapAccessDeserializer;
use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use url::Url;

use super::{Config, ConfigError, error_at};

/// A string, or `{ from_env = "NAME" }`. Strings convert into one.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Setting {
    /// The value itself.
    Literal(String),
    /// The environment variable that holds it, read at load.
    FromEnv(String),
}

/// The value of the `setting` at `keys`.
pub fn resolve(config: &Config, keys: &[&str], setting: &Setting) -> Result<String, ConfigError> {
    match setting {
        Setting::Literal(value) => Ok(value.clone()),
        Setting::FromEnv(name) => std::env::var(name).map_err(|error| {
            let fault = if error == std::env::VarError::NotPresent { "is not set" } else { "is not UTF-8" };
            error_at(config, keys, format_args!("the environment variable {name} {fault}"))
        }),
    }
}

/// Whether the config's file spells out a token, or a URL with a password.
pub fn file_holds_credentials(config: &Config) -> bool {
    let written = |setting: &Setting| match (setting, &config.source) {
        (Setting::Literal(value), Some(source)) if source.text.contains(value) => Some(value.clone()),
        _ => None,
    };
    let has_password = |url: Url| url.password().is_some() || url.query_pairs().any(|(key, _)| key == "password");
    let urls = (config.database.values().map(|database| &database.url))
        .chain(config.store.iter().map(|store| &store.url))
        .chain(&config.http.proxy);
    config.caller.values().any(|caller| caller.token.as_ref().and_then(written).is_some())
        || urls.filter_map(written).any(|url| url.parse().is_ok_and(has_password))
}

impl<S: Into<String>> From<S> for Setting {
    fn from(value: S) -> Self {
        Self::Literal(value.into())
    }
}

impl fmt::Debug for Setting {
    // A literal may be a token, or a URL with a password in it.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Literal(_) => f.write_str("Literal(..)"),
            Self::FromEnv(name) => write!(f, "FromEnv({name:?})"),
        }
    }
}

impl<'de> Deserialize<'de> for Setting {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(SettingVisitor)
    }
}

struct SettingVisitor;

impl<'de> Visitor<'de> for SettingVisitor {
    type Value = Setting;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(r#"a string or { from_env = "NAME" }"#)
    }

    fn visit_str<E>(self, value: &str) -> Result<Setting, E> {
        Ok(value.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Setting, A::Error> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Table {
            from_env: String,
        }
        Table::deserialize(MapAccessDeserializer::new(map)).map(|table| Setting::FromEnv(table.from_env))
    }
}
