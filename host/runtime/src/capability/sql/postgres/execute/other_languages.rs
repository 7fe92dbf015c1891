//! Reads code in a language such as Python or Perl.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use super::pattern::regex;
use super::session_values;
use super::tree::Node::{self, Symbol, Text, Word};
use super::unread::Unread;

/// The group is the code before it. After a quote, `#` may be in a string.
static COMMENT: LazyLock<Regex> = LazyLock::new(|| regex(r#"(?m)^(?:\s*//|([^'"\n]*?[ \t])?#).*"#));
/// A call that takes SQL, or an import that gives it another name.
static CALL: LazyLock<Regex> = LazyLock::new(|| {
    let (names, perl) = ("(?:execute|prepare|cursor)", "spi[._](?:exec|execute|exec_query|query|prepare)");
    let call = format!(r"(?:plpy|plv8)\.{names}|{perl}|plpy as|from plpy import [\w, ]*{names}");
    regex(&format!(r"(?-u:\b)(?:{call})(?-u:\b)|from plpy import \*"))
});
static STRING: LazyLock<Regex> = LazyLock::new(|| {
    let quoted =
        |mark| format!(r"{mark}{{3}}((?:{mark}{{0,2}}[^{mark}])*){mark}{{3}}|{mark}((?:[^{mark}\\]|\\.)*){mark}");
    regex(&format!(r"(?s)^\s*\(\s*(?:{}|{}|q\{{([^{{}}]*)\}})\s*[,)]", quoted('"'), quoted('\'')))
});
/// Perl puts a variable's value into a string in double quotes.
static PERL_VARIABLE: LazyLock<Regex> = LazyLock::new(|| regex(r#"(?s)^\s*\(\s*"(?:[^\\]|\\.)*[$@][\w{$]"#));
static PREPARED: LazyLock<Regex> = LazyLock::new(|| regex(r"(\S+?)\s*=\s*plpy\.prepare"));
/// The first argument. The second group is there if a list of values follows, which only a plan takes.
static ARGUMENT: LazyLock<Regex> = LazyLock::new(|| regex(r#"^\s*\(\s*([\w.\[\]"']+)\s*(?:,\s*([\[(])|[,)])"#));

/// Gives the SQL that it runs, as PL/pgSQL would write it.
pub(super) fn parse(source: &str) -> Result<Vec<Node<'static>>, Unread> {
    let (source, mut nodes) = (COMMENT.replace_all(source, "$1"), Vec::new());
    if session_values::are_kept(&source) {
        return Err(Unread::Store);
    }
    let plans: HashSet<_> = PREPARED.captures_iter(&source).map(|plan| plan.extract::<1>().1[0]).collect();
    let is_plan = |arguments| {
        ARGUMENT.captures(arguments).is_some_and(|first| first.get(2).is_some() || plans.contains(&first[1]))
    };
    for call in CALL.find_iter(&source) {
        let (name, arguments) = (call.as_str(), &source[call.end()..]);
        match STRING.captures(arguments).map(|string| string.extract()) {
            Some((quoted, [sql])) if !(name.starts_with("spi") && PERL_VARIABLE.is_match(quoted)) => {
                nodes.extend([
                    Word("execute"),
                    Text(sql.to_ascii_lowercase().replace(r"\n", "\n").into()),
                    Symbol(";"),
                ]);
            }
            None if matches!(name, "plpy.execute" | "plpy.cursor") && is_plan(arguments) => {}
            _ => return Err(Unread::NotString(name.into())),
        }
    }
    Ok(nodes)
}
