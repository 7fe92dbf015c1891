//! Whose state the store holds under a name. State outlasts its component, and must not pass to a stranger's.

use serde::{Deserialize, Serialize};

use super::Entry;
use crate::signature::Key;
use crate::source::Source;

/// A file that was put there by hand has no source.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Owner {
    pub(crate) source: Option<Source>,
    pub(crate) sha256: Option<String>,
    pub(crate) key: Option<Key>,
}

impl Owner {
    pub(crate) fn of(Entry { source, sha256, key, .. }: &Entry) -> Self {
        Self { source: Some(source.clone()), sha256: Some(sha256.clone()), key: key.clone() }
    }

    /// Whether a file has the owner's bytes, or comes from its place under any key that it had to be signed with.
    pub(crate) fn matches(&self, source: &Source, sha256: &str, key: Option<&Key>) -> bool {
        let is_same_place = self.source.as_ref().is_some_and(|own| own.is_same_place(source));
        self.sha256.as_deref() == Some(sha256) || is_same_place && self.key.as_ref().is_none_or(|own| Some(own) == key)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_tag_is_the_same_tool_but_another_query_or_key_may_not_be() {
        let lock: crate::lock::Lock = toml::from_str(include_str!("lock-v1.toml")).unwrap();
        let signed = Owner::of(&lock.component["tickets"]);
        let matches = |source: &str, key| signed.matches(&source.parse().unwrap(), "other bytes", key);
        assert!(matches("oci://registry.example.com/acme/tickets:2", signed.key.as_ref()));
        assert!(!matches("oci://registry.example.com/acme/tickets:2", None));
        assert!(!matches("oci://registry.example.com/other/tickets:1", signed.key.as_ref()));
        let with_query: Source = "https://example.com/get?REDACTED".parse().unwrap();
        assert!(!with_query.is_same_place(&with_query));
    }
}
