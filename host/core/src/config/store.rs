//! `[store]`.

use serde::Deserialize;

use super::Setting;

/// Where rates, quotas and tool state are kept.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct StoreConfig {
    /// `sqlite:FILE`, `redis://…` or `rediss://…`.
    pub url: Setting,
}

impl StoreConfig {
    /// The store at `url`.
    pub fn new(url: impl Into<Setting>) -> Self {
        Self { url: url.into() }
    }
}
