//! Judges what commands may do, from their outlines.

use std::sync::LazyLock;

use regex::Regex;

use super::outline::{NAME, PIECE, SIGNATURE};
use super::pattern::regex;

/// Local settings, `SET` clauses, and names that come before a list of columns or that are being defined.
static HARMLESS: LazyLock<Regex> = LazyLock::new(|| {
    let name = format!(r#"(?:\s+(?:[\w.{NAME}{PIECE}]|"[^"]+")+)"#);
    let keywords = "analyze|as|exists|function|into|only|procedure|references|table|view|with";
    let clause = format!(r"(?:update|alter){name}{{1,6}}?\s+set\s");
    let local = r"set\s+(?:local|constraints|transaction)\s|set_config\s*\((?:[^()]|\([^()]*\))*,\s*true\s*\)";
    regex(&format!(r"(?-u:\b)(?:{clause}|(?:{keywords}|index{name}{{0,5}}?\s+on){name}|{local})"))
});
const SPACE: &str = r"(?:\s|--[^\n]*\n|/\*(?s:.*?)\*/)*";
/// A call of an unknown function, or a command that changes the session or runs more code.
static EFFECT: LazyLock<Regex> = LazyLock::new(|| {
    let command = format!(r#"(?:^|[;{PIECE}]){SPACE}(?:listen\s|set\s+(?:session\s+)?[\w"]+\.)"#);
    let block = format!(r"(?:^|;){SPACE}do\s*(?:language|['$])");
    regex(&format!(r#"{NAME}[\w"]*\s*\(|;{SPACE}{}|{command}|{block}|(?-u:\b)set(?:_config|seed)"#, computed_set()))
});
static ENDS_IN_NAME: LazyLock<Regex> = LazyLock::new(|| regex(&format!(r#"{NAME}[\w"]*\s*(?:{PIECE}|$)"#)));
/// The first item in the brackets is a single term, unlike a condition.
static STARTS_WITH_ARGUMENTS: LazyLock<Regex> =
    LazyLock::new(|| regex(&format!(r#"(?:^|{PIECE}[\w"]*)\s*\(\s*[^\s()=<>]*\s*(?:[,()]|=>|:=|$)"#)));
static STARTS_WITH_SET: LazyLock<Regex> = LazyLock::new(|| regex(&format!("(?:^|{PIECE}){SPACE}{}", computed_set())));
static UPDATE_OR_ALTER: LazyLock<Regex> = LazyLock::new(|| regex(r"(?-u:\b)(?:update|alter)\s"));
static QUERY: LazyLock<Regex> = LazyLock::new(|| regex(r"(?-u:\b)(?:select|call|values)(?-u:\b)"));
static CALL: LazyLock<Regex> = LazyLock::new(|| regex(&format!(r#"(\w+)"?\s*\(|^(?:\w+\.)?(\w+){NAME}?$"#)));

fn computed_set() -> String {
    format!(r#"set\s[\w\s"]*(?:[{NAME}{PIECE}]|$)"#)
}

/// `outlines` are of one routine's commands and of their pieces, which may be joined in any order.
pub(super) fn may_change_session(outlines: &[String]) -> bool {
    let rest: Vec<_> = outlines.iter().map(|outline| HARMLESS.replace_all(outline, "name")).collect();
    let any = |pattern: &Regex| rest.iter().any(|outline| pattern.is_match(outline));
    any(&EFFECT)
        || any(&ENDS_IN_NAME) && any(&STARTS_WITH_ARGUMENTS)
        || any(&STARTS_WITH_SET) && !any(&UPDATE_OR_ALTER)
        || outlines.iter().any(|outline| outline.contains(SIGNATURE)) && any(&QUERY)
}

/// The functions that commands may call. A piece that is one word may be the name of one.
pub(super) fn called(outlines: &[String]) -> impl Iterator<Item = &str> {
    outlines.iter().flat_map(|outline| CALL.captures_iter(outline)).map(|call| call.extract::<1>().1[0])
}
