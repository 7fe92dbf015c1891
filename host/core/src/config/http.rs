//! `[http]`, and a component's `http` and `secrets`.

use std::path::PathBuf;

use serde::Deserialize;

use super::Setting;

/// How granted requests are sent.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct HttpConfig {
    /// A proxy for all of them.
    pub proxy: Option<Setting>,
    /// PEM files of certificate authorities to trust beside the system's.
    pub ca_certificates: Vec<PathBuf>,
}

/// Requests that a component may make.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct HttpRule {
    /// The scheme, host, port and path prefix.
    pub url: Setting,
}

/// A credential that the host adds to requests.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Secret {
    /// The environment variable that holds it.
    pub from_env: String,
}
