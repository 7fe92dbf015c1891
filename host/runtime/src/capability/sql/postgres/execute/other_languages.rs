//! Finds the SQL that code in a language such as Python or Perl runs.

use std::sync::LazyLock;

use regex::Regex;

use super::pattern::regex;
use super::tree::Node::{self, Symbol, Text, Word};
use super::unread::Unread;

static COMMENT: LazyLock<Regex> = LazyLock::new(|| regex(r"(?m)^\s*(?:#|//).*"));
/// A call that takes SQL, or an import that may give it another name.
static CALL: LazyLock<Regex> = LazyLock::new(|| {
    let (python, perl) =
        (r"(?:plpy|plv8)\.(?:execute|prepare|cursor)", "spi[._](?:exec|execute|exec_query|query|prepare)");
    regex(&format!(r"(?-u:\b)(?:{python}|{perl}|from plpy|plpy as)(?-u:\b)"))
});
static STRING: LazyLock<Regex> = LazyLock::new(|| {
    let quoted =
        |mark| format!(r"{mark}{{3}}((?:{mark}{{0,2}}[^{mark}])*){mark}{{3}}|{mark}((?:[^{mark}\\]|\\.)*){mark}");
    regex(&format!(r"(?s)^\s*\(\s*(?:{}|{}|q\{{([^{{}}]*)\}})\s*[,)]", quoted('"'), quoted('\'')))
});
/// In Python only a plan takes a list of values.
static PLAN: LazyLock<Regex> = LazyLock::new(|| regex(r#"^\s*\(\s*[\w.\[\]"']+\s*,\s*[\[(]"#));
/// A write to a table that is meant to last for the session. The group is there if it only saves a plan.
static STORE: LazyLock<Regex> = LazyLock::new(|| {
    let assigned = r"(?:[gs]d\[|_shared\{)[^\n=]*[\]}]\s*(?:\+\+|[-+.|]*=(?:(\s*(?:plpy\.|spi_)prepare)|[^=~]))";
    regex(&format!(r"(?-u:\b)(?:[gs]d\.(?:setdefault|update)|{assigned})"))
});

/// Gives the same commands as PL/pgSQL would write them.
pub(super) fn parse(source: &str) -> Result<Vec<Node<'static>>, Unread> {
    let (source, mut nodes) = (COMMENT.replace_all(source, ""), Vec::new());
    if STORE.captures_iter(&source).any(|store| store.get(1).is_none()) {
        return Err(Unread::Store);
    }
    for call in CALL.find_iter(&source) {
        let (name, arguments) = (call.as_str(), &source[call.end()..]);
        let string = STRING.captures(arguments).map(|string| string.extract());
        // Perl puts variables into a string in double quotes.
        let has_variables = |quoted: &str| {
            quoted.trim_start_matches(['(', ' ', '\t', '\r', '\n']).starts_with('"') && quoted.contains(['$', '@'])
        };
        match string {
            Some((quoted, [sql])) if !(name.starts_with("spi") && has_variables(quoted)) => {
                nodes.extend([Word("execute"), Text(sql.replace(r"\n", "\n").into()), Symbol(";")]);
            }
            None if matches!(name, "plpy.execute" | "plpy.cursor") && PLAN.is_match(arguments) => {}
            _ => return Err(Unread::NotString(name.into())),
        }
    }
    Ok(nodes)
}
