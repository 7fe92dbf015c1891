//! Compiles a pattern that is part of the source.

use regex::Regex;

#[expect(clippy::expect_used, reason = "the patterns are constant")]
pub(super) fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid pattern")
}
