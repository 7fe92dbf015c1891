//! Judges what commands may do, from their outlines.

use std::sync::LazyLock;

use regex::Regex;

use super::outline::{NAME, PIECE};
use super::pattern::regex;

/// Local settings, and names that come before a list of columns or that are being defined.
static HARMLESS: LazyLock<Regex> = LazyLock::new(|| {
    let name = format!(r#"\s+[\w."{NAME}{PIECE}]+"#);
    let keywords = "analyze|as|exists|function|into|only|procedure|references|table|view|with";
    let local = r"set\s+(?:local|constraints|transaction)\s|set_config\s*\([^()]*,\s*true\s*\)";
    regex(&format!(r"(?-u:\b)(?:(?:{keywords}|index(?:{name}){{0,5}}?\s+on){name}|{local})"))
});
/// A call of an unknown function, or a command that changes the session or runs more code.
static EFFECT: LazyLock<Regex> = LazyLock::new(|| {
    let start = r"(?:^|;)(?:\s|--[^\n]*\n|/\*(?s:.*?)\*/)*";
    let command = format!(r#"set\s[\w\s"]*(?:[.{NAME}{PIECE}]|$)|listen\s|do\s*(?:language|['$])"#);
    let custom = format!(r#"{PIECE}\s*set\s+(?:session\s+)?[\w"]+\."#);
    regex(&format!(r#"{NAME}[\w"]*\s*\(|{start}(?:{command})|{custom}|(?-u:\b)set(?:_config|seed)"#))
});
static ENDS_IN_NAME: LazyLock<Regex> = LazyLock::new(|| regex(&format!(r#"{NAME}[\w"]*\s*(?:{PIECE}|$)"#)));
static STARTS_WITH_ARGUMENTS: LazyLock<Regex> = LazyLock::new(|| regex(&format!(r#"(?:^|{PIECE}[\w"]*)\s*\("#)));
static CONTINUES_WITH_SET: LazyLock<Regex> = LazyLock::new(|| regex(&format!(r"{PIECE}\s*(?:set|listen)\s")));
static HAS_SET_CLAUSE: LazyLock<Regex> = LazyLock::new(|| regex(r"(?-u:\b)(?:update|alter)\s"));
static CALL: LazyLock<Regex> = LazyLock::new(|| regex(&format!(r#"(\w+)"?\s*\(|^(?:\w+\.)?(\w+){NAME}?$"#)));

/// `outlines` are of one routine's commands and of their pieces, which may be joined in any order.
pub(super) fn may_change_session(outlines: &[String]) -> bool {
    let rest: Vec<_> = outlines.iter().map(|outline| HARMLESS.replace_all(outline, "name")).collect();
    let any = |pattern: &Regex| rest.iter().any(|outline| pattern.is_match(outline));
    any(&EFFECT)
        || any(&ENDS_IN_NAME) && any(&STARTS_WITH_ARGUMENTS)
        || any(&CONTINUES_WITH_SET) && !any(&HAS_SET_CLAUSE)
}

/// The functions that commands may call. A piece that is one word may be the name of one.
pub(super) fn called(outlines: &[String]) -> impl Iterator<Item = &str> {
    outlines.iter().flat_map(|outline| CALL.captures_iter(outline)).map(|call| call.extract::<1>().1[0])
}
