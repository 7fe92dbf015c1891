//! What a turn cost.

use std::ops::AddAssign;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Token counts, as the provider reports them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Tokens {
    /// Tokens read, cached ones included.
    pub input: u64,
    /// Tokens written, thinking included.
    pub output: u64,
    /// The part of `input` that came from the provider's prompt cache.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub cached: u64,
    /// The part of `input` that was added to that cache.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub cache_write: u64,
}

/// Where a provider's usage object has each count, as JSON pointers.
pub(crate) struct UsageFields {
    /// Parts, which are added up.
    pub(crate) input: &'static [&'static str],
    pub(crate) output: &'static [&'static str],
    /// Names for one count, of which a server may send several.
    pub(crate) cached: &'static [&'static str],
    pub(crate) cache_write: &'static [&'static str],
}

impl UsageFields {
    pub(crate) fn read(&self, usage: &Value) -> Tokens {
        let counts = |pointers: &'static [&'static str]| pointers.iter().filter_map(|at| usage.pointer(at)?.as_u64());
        Tokens {
            input: counts(self.input).fold(0, u64::saturating_add),
            output: counts(self.output).fold(0, u64::saturating_add),
            cached: counts(self.cached).max().unwrap_or(0),
            cache_write: counts(self.cache_write).max().unwrap_or(0),
        }
    }
}

impl Tokens {
    /// Counts of tokens read and written, with none cached.
    pub fn new(input: u64, output: u64) -> Self {
        Self { input, output, ..Self::default() }
    }

    /// The tokens read and written, together.
    pub fn total(self) -> u64 {
        self.input.saturating_add(self.output)
    }
}

impl AddAssign for Tokens {
    fn add_assign(&mut self, more: Self) {
        self.input = self.input.saturating_add(more.input);
        self.output = self.output.saturating_add(more.output);
        self.cached = self.cached.saturating_add(more.cached);
        self.cache_write = self.cache_write.saturating_add(more.cache_write);
    }
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}
