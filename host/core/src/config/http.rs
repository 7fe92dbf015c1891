//! `[http]`, and a component's `http` and `secrets`.

use std::fmt;
use std::path::{Path, PathBuf};

use derive_setters::Setters;
use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use super::setting::only_one;
use super::{Setting, snippet};

/// How granted requests are sent.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, Setters)]
#[setters(into, strip_option)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct HttpConfig {
    /// A proxy for all of them. Variables such as `HTTPS_PROXY` count only when this names them.
    pub proxy: Option<Setting>,
    /// PEM files of certificate authorities to trust beside the system's.
    #[setters(skip)]
    pub ca_certificates: Vec<PathBuf>,
}

impl HttpConfig {
    /// Also trusts the certificate authorities in a PEM file.
    #[must_use]
    pub fn ca_certificate(mut self, path: impl Into<PathBuf>) -> Self {
        self.ca_certificates.push(path.into());
        self
    }
}

/// Requests that a component may make. A URL converts into one.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct HttpRule {
    /// The scheme, host, port and path prefix, such as `https://*.example.com/v1/`.
    pub url: Setting,
    /// The only methods allowed. Without it, all are but `CONNECT`, `TRACE` and custom ones.
    pub methods: Option<Vec<String>>,
    /// Whether the host may turn out to have a private, loopback or link-local address.
    pub private: bool,
}

impl HttpRule {
    /// Allows the requests under `url`.
    pub fn new(url: impl Into<Setting>) -> Self {
        Self { url: url.into(), methods: None, private: false }
    }

    /// Allows only these methods.
    #[must_use]
    pub fn methods(mut self, methods: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.methods = Some(methods.into_iter().map(Into::into).collect());
        self
    }

    /// Lets the host have a private, loopback or link-local address.
    #[must_use]
    pub fn private(self) -> Self {
        Self { private: true, ..self }
    }
}

impl<S: Into<String>> From<S> for HttpRule {
    fn from(url: S) -> Self {
        Self::new(url)
    }
}

/// The rule as `toolcell.toml` writes it.
impl fmt::Display for HttpRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&snippet::value(Written::from(self)))
    }
}

/// A rule, or its URL, in the shape that a file gives it. [`Setting`] itself is not `Serialize`, as it may be a token.
#[derive(Serialize)]
#[serde(untagged)]
pub(crate) enum Written<'a> {
    Url(&'a str),
    FromEnv { from_env: &'a str },
    FromFile { from_file: &'a Path },
    FromCaller { from_caller: &'a str },
    Rule { url: Box<Self>, methods: Option<&'a [String]>, private: Option<bool> },
}

impl<'a> From<&'a HttpRule> for Written<'a> {
    fn from(rule: &'a HttpRule) -> Self {
        let url = match &rule.url {
            Setting::Literal(url) => Self::Url(url),
            Setting::FromEnv(from_env) => Self::FromEnv { from_env },
            Setting::FromFile(from_file) => Self::FromFile { from_file },
            Setting::FromCaller(from_caller) => Self::FromCaller { from_caller },
        };
        match (rule.methods.as_deref(), rule.private.then_some(true)) {
            (None, None) => url,
            (methods, private) => Self::Rule { url: Box::new(url), methods, private },
        }
    }
}

impl<'de> Deserialize<'de> for HttpRule {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(RuleVisitor)
    }
}

struct RuleVisitor;

impl<'de> Visitor<'de> for RuleVisitor {
    type Value = HttpRule;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(r#"a URL, or a table such as { url = "https://example.com", methods = ["GET"] }"#)
    }

    fn visit_str<E>(self, url: &str) -> Result<HttpRule, E> {
        Ok(url.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<HttpRule, A::Error> {
        #[derive(Default, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        struct Table {
            url: Option<Setting>,
            from_env: Option<String>,
            from_file: Option<PathBuf>,
            methods: Option<Vec<String>>,
            private: bool,
        }
        let Table { url, from_env, from_file, methods, private } = Table::deserialize(MapAccessDeserializer::new(map))?;
        let url = only_one([url, from_env.map(Setting::FromEnv), from_file.map(Setting::FromFile)]);
        let url = url.ok_or_else(|| A::Error::custom("a rule needs one of `url`, `from_env` and `from_file`"))?;
        Ok(HttpRule { url, methods, private })
    }
}

/// A credential that the host adds to requests, so that the guest never holds it. It needs either a header or a query
/// parameter to go in.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize, Setters)]
#[setters(into, strip_option)]
#[serde(try_from = "SecretTable")]
#[non_exhaustive]
pub struct Secret {
    /// What the audit log calls it.
    #[setters(skip)]
    pub name: String,
    /// The credential.
    #[setters(skip)]
    pub value: Setting,
    /// The requests that get it, written like the URL of an [`HttpRule`].
    #[setters(skip)]
    pub url: Setting,
    /// The header that it goes in.
    pub header: Option<String>,
    /// The query parameter that it goes in.
    pub query: Option<String>,
    /// Text around it, such as `Bearer {}`.
    pub format: Option<String>,
}

impl Secret {
    /// A secret for the requests under `url`, read from an environment variable at load.
    pub fn from_env(variable: impl Into<String>, url: impl Into<Setting>) -> Self {
        let name = variable.into();
        Self::new(name.clone(), Setting::FromEnv(name), url)
    }

    /// A secret for the requests under `url`, read from a file, and again when that changes. It goes by the file's name.
    pub fn from_file(path: impl Into<PathBuf>, url: impl Into<Setting>) -> Self {
        let path = path.into();
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        Self::new(name, Setting::FromFile(path), url)
    }

    /// A secret for the requests under `url`, which is each caller's own secret `name`.
    pub fn from_caller(name: impl Into<String>, url: impl Into<Setting>) -> Self {
        let name = name.into();
        Self::new(name.clone(), Setting::FromCaller(name), url)
    }

    /// A secret for the requests under `url`, with a `value` that is already at hand.
    pub fn new(name: impl Into<String>, value: impl Into<Setting>, url: impl Into<Setting>) -> Self {
        Self { name: name.into(), value: value.into(), url: url.into(), header: None, query: None, format: None }
    }
}

/// A file can only say where the value is, which keeps credentials out of version control.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table with `from_env`, `url`, and `header` or `query`")]
struct SecretTable {
    from_env: Option<String>,
    from_file: Option<PathBuf>,
    from_caller: Option<String>,
    url: Setting,
    header: Option<String>,
    query: Option<String>,
    format: Option<String>,
}

impl TryFrom<SecretTable> for Secret {
    type Error = &'static str;

    fn try_from(table: SecretTable) -> Result<Self, Self::Error> {
        let secret = match (table.from_env, table.from_file, table.from_caller) {
            (Some(variable), None, None) => Self::from_env(variable, table.url),
            (None, Some(path), None) => Self::from_file(path, table.url),
            (None, None, Some(name)) => Self::from_caller(name, table.url),
            _ => return Err("a secret needs one of `from_env`, `from_file` and `from_caller`"),
        };
        Ok(Self { header: table.header, query: table.query, format: table.format, ..secret })
    }
}
