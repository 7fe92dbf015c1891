//! `toolcell.lock`: where each installed file came from, and which bytes it has.

mod owner;

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use toolcell_core::config::parse_toml;
use toolcell_core::names;

pub(crate) use self::owner::Owner;
use crate::download::is_sha256;
use crate::signature::Key;
use crate::source::Source;

const VERSION: u64 = 1;
const HEADING: &str = "# Written by `toolcell add`. Commit it, and `toolcell sync` restores the files that it names.\n";

#[derive(Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Lock {
    version: u64,
    /// By the file's name without `.wasm`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) component: BTreeMap<String, Entry>,
    /// For each name whose component was removed and may have left state.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) state_owner: BTreeMap<String, Owner>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Entry {
    /// A relative path starts at the lock.
    pub(crate) source: Source,
    /// Of the manifest in a registry, which a signature names and a tag may move away from.
    pub(crate) digest: Option<String>,
    /// Of the file.
    pub(crate) sha256: String,
    /// It must have signed each later version too.
    pub(crate) key: Option<Key>,
    #[serde(default)]
    pub(crate) tools: Vec<String>,
    /// What the operator has been asked about, whatever the answer.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) needs: Vec<String>,
}

impl Default for Lock {
    fn default() -> Self {
        Self { version: VERSION, component: BTreeMap::new(), state_owner: BTreeMap::new() }
    }
}

impl Lock {
    pub(crate) fn from_toml(text: &str, path: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u64,
        }
        let (file, Versioned { version }) = (path.display(), parse_toml(text, path)?);
        ensure!(version == VERSION, "{file} has version {version}, and this toolcell reads only version {VERSION}");
        let lock: Self = parse_toml(text, path)?;
        // The names become paths and the digests URLs, and a lock may come with a stranger's repository.
        for (name, Entry { source, digest, sha256, .. }) in &lock.component {
            ensure!(names::is_valid(name), "{file}: {name:?}: {}", names::RULE);
            ensure!(is_sha256(sha256), "{file}: {name}: `sha256` must be 64 hex digits, in lower case");
            let has_digest = digest.as_deref().and_then(|digest| digest.strip_prefix("sha256:")).is_some_and(is_sha256);
            ensure!(has_digest || !matches!(source, Source::Oci(_)), "{file}: {name}: `digest` must be sha256:HEX");
        }
        Ok(lock)
    }

    /// Any state that was left under `name` now belongs to `entry`.
    pub(crate) fn insert(&mut self, name: &str, entry: Entry) {
        if let Some(owner) = self.state_owner.get_mut(name) {
            *owner = Owner::of(&entry);
        }
        self.component.insert(name.to_owned(), entry);
    }

    pub(crate) fn to_toml(&self) -> Result<String> {
        Ok(format!("{HEADING}{}", toml::to_string_pretty(self)?))
    }
}

impl Entry {
    /// The source of these very bytes, wherever its tag is now.
    pub(crate) fn exact_source(&self) -> Source {
        match (&self.source, &self.digest) {
            (Source::Oci(reference), Some(digest)) => Source::Oci(reference.clone_with_digest(digest.clone())),
            (source, _) => source.clone(),
        }
    }
}

#[cfg(test)]
mod properties;
