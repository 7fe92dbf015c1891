//! The rules of a tool's key-value state.

use serde::{Deserialize, Serialize};

/// The longest key, in bytes.
pub const MAX_KEY_BYTES: usize = 512;
/// What an entry costs beside its key and value, so that tiny entries cannot outgrow the grant in the store.
pub const ENTRY_OVERHEAD: u64 = 32;
/// A longer life is cut to these hundred years, which keeps every store's clock arithmetic exact.
const MAX_TTL_MS: u64 = 100 * 365 * 86_400_000;

/// The name under which one component's state for one caller is kept. No two pairs share one.
pub fn space(component: &str, caller: Option<&str>) -> String {
    let length = component.len();
    match caller {
        Some(caller) => format!("{length}:{component}:{caller}"),
        None => format!("{length}:{component}"),
    }
}

/// What an entry counts against the grant.
pub fn cost(key: &str, value: Option<&[u8]>) -> u64 {
    value.map_or(0, |value| (key.len() + value.len()) as u64 + ENTRY_OVERHEAD)
}

/// One atomic change to a key.
#[derive(Debug, Serialize, Deserialize)]
pub struct Write {
    /// The key.
    pub key: String,
    /// What must be there now, if that matters. The inner `None` is a missing key.
    pub expected: Option<Option<Vec<u8>>>,
    /// The new value, or `None` to remove the key.
    pub value: Option<Vec<u8>>,
    /// How long the value lasts, if not for good.
    pub ttl_ms: Option<u64>,
    /// The bytes granted to the space.
    pub grant: u64,
}

/// How a [`Write`] ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Written {
    /// It was made.
    Done {
        /// Whether the key had a value before.
        existed: bool,
    },
    /// The key did not hold what was expected.
    Mismatch,
    /// It would outgrow the grant.
    Full {
        /// The bytes that the space would need.
        needed: u64,
    },
}

impl Write {
    /// How long the value lasts, in milliseconds that can be added to the time.
    pub fn lifetime(&self) -> Option<i64> {
        self.ttl_ms.map(|ttl| ttl.min(MAX_TTL_MS).cast_signed())
    }

    /// What becomes of this write, given the key's `current` value and the bytes `used` in its space. A write that
    /// does not grow the space always fits, so a tool can recover after its grant is lowered.
    pub fn outcome(&self, current: Option<&[u8]>, used: u64) -> Written {
        if self.expected.as_ref().is_some_and(|expected| expected.as_deref() != current) {
            return Written::Mismatch;
        }
        let needed = used.saturating_sub(cost(&self.key, current)) + cost(&self.key, self.value.as_deref());
        if needed > self.grant.max(used) {
            Written::Full { needed }
        } else {
            Written::Done { existed: current.is_some() }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn set(value: &[u8], grant: u64) -> Write {
        Write { key: "k".into(), expected: None, value: Some(value.to_vec()), ttl_ms: None, grant }
    }

    #[test]
    fn no_name_reaches_another_space() {
        assert_ne!(space("a:b", Some("c")), space("a", Some("b:c")));
        assert_ne!(space("a:b", None), space("a", Some("b")));
        assert_ne!(space("a", None), space("a", Some("")));
    }

    #[test]
    fn a_space_fills_to_its_grant_and_can_always_shrink() {
        assert_eq!(set(b"1234567", 40).outcome(None, 0), Written::Done { existed: false });
        assert_eq!(set(b"12345678", 40).outcome(Some(b"1234567"), 40), Written::Full { needed: 41 });
        assert_eq!(set(b"123", 10).outcome(Some(b"1234567"), 40), Written::Done { existed: true });
    }

    #[test]
    fn an_empty_value_is_not_a_missing_one() {
        let only_if_missing = Write { expected: Some(None), ..set(b"1", 100) };
        assert_eq!(only_if_missing.outcome(Some(b""), 33), Written::Mismatch);
    }
}
