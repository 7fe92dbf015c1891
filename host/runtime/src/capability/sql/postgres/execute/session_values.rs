//! Finds Python or Perl that keeps a value for a later query.

use std::sync::LazyLock;

use regex::Regex;

use super::pattern::regex;

/// The tables that last as long as the session.
const TABLE: &str = r"(?:(?-u:\b)[GS]D(?-u:\b)|\$_SHARED)";
const KEY: &str = r"[\[{][^\n=]*[\]}]\s*";

static ASSIGNS: LazyLock<Regex> = LazyLock::new(|| regex(&format!(r"{TABLE}(?:{KEY}=[^=~]|\.update)")));
static TESTS: LazyLock<Regex> =
    LazyLock::new(|| regex(&format!(r"(?:in|if|unless|exists|defined)\W+{TABLE}|{TABLE}\.get|KeyError")));
static ADDS: LazyLock<Regex> = LazyLock::new(|| {
    regex(&format!(r"{TABLE}{KEY}(?:\+\+|--|[-+.]=|\.append|=[^=\n;]*{TABLE})|(?:\+\+|--|push\W*@\{{)\s*{TABLE}"))
});

/// A variable that outlasts its function, in Python, Perl or JavaScript.
static GLOBAL: LazyLock<Regex> =
    LazyLock::new(|| regex(r"(?m)^\s*global\s+\w|(?-u:\b)(?:our\s+[$@%]|(?:plv8|globalThis)\.\w+\s*=[^=])"));

/// Code that tests for a value before it assigns one has a cache, which each query can fill again.
pub(super) fn are_kept(source: &str) -> bool {
    GLOBAL.is_match(source) || ADDS.is_match(source) || ASSIGNS.is_match(source) && !TESTS.is_match(source)
}
