//! Values that may come from the host's environment or from a file.

use std::fmt;
use std::path::PathBuf;

use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use url::Url;

use super::setting_files::callers_settings;
use super::{Config, ConfigError, base_dir, error_at, locate};

/// A string, `{ from_env = "NAME" }` or `{ from_file = "PATH" }`. Strings convert into one.
#[derive(Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Setting {
    /// The value itself.
    Literal(String),
    /// The environment variable that holds it, read at load.
    FromEnv(String),
    /// The file that holds it, read at load and again when it changes. White space around the value is left out.
    FromFile(PathBuf),
    /// The name of each caller's own secret. Only the value of a [`Secret`](super::Secret) may be this.
    FromCaller(String),
}

/// The value of the `setting` at `keys`.
pub fn resolve(config: &Config, keys: &[&str], setting: &Setting) -> Result<String, ConfigError> {
    match setting {
        Setting::Literal(value) => Ok(value.clone()),
        Setting::FromEnv(name) => std::env::var(name).map_err(|error| {
            let fault = if error == std::env::VarError::NotPresent { "is not set" } else { "is not UTF-8" };
            error_at(config, keys, format_args!("the environment variable {name} {fault}"))
        }),
        Setting::FromFile(path) => {
            let path = locate(base_dir(config), path);
            let fault = |cause: &str| error_at(config, keys, format_args!("cannot read {}: {cause}", path.display()));
            let text = config.setting_files.0.get(&path).ok_or_else(|| fault("only a host reads it"))?;
            Ok(text.as_ref().map_err(|cause| fault(cause))?.trim().replace("\r\n", "\n"))
        }
        Setting::FromCaller(_) => Err(error_at(config, keys, "only a secret's value can come from the caller")),
    }
}

/// Whether the config's file spells out a token, a caller's secret, or a URL with a password.
pub fn file_holds_credentials(config: &Config) -> bool {
    let written = |setting: &Setting| match (setting, &config.source) {
        (Setting::Literal(value), Some(source)) if source.text.contains(value) => Some(value.clone()),
        _ => None,
    };
    let has_password = |url: Url| url.password().is_some() || url.query_pairs().any(|(key, _)| key == "password");
    let urls = (config.database.values().map(|database| &database.url))
        .chain(config.store.iter().map(|store| &store.url))
        .chain(&config.http.proxy);
    callers_settings(config).any(|setting| written(setting).is_some())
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
            Self::FromFile(path) => write!(f, "FromFile({path:?})"),
            Self::FromCaller(name) => write!(f, "FromCaller({name:?})"),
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
        f.write_str(r#"a string, { from_env = "NAME" } or { from_file = "PATH" }"#)
    }

    fn visit_str<E>(self, value: &str) -> Result<Setting, E> {
        Ok(value.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Setting, A::Error> {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct Table {
            from_env: Option<String>,
            from_file: Option<PathBuf>,
        }
        let Table { from_env, from_file } = Table::deserialize(MapAccessDeserializer::new(map))?;
        only_one([from_env.map(Setting::FromEnv), from_file.map(Setting::FromFile)])
            .ok_or_else(|| A::Error::custom("needs either `from_env` or `from_file`"))
    }
}

/// The source that a table gives, unless it gives none or several.
pub(super) fn only_one<const N: usize>(sources: [Option<Setting>; N]) -> Option<Setting> {
    let mut given = sources.into_iter().flatten();
    given.next().filter(|_| given.next().is_none())
}
