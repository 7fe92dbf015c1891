//! Finds an `EXECUTE` whose command cannot be read from the code.
//!
//! The server does not list custom settings, and does not say what it has executed. So a command is accepted only if it
//! is made of the code's own strings, with quoted names and values in it. Whatever is not understood here is refused.

mod outline;
mod routine;
#[cfg(test)]
mod tests;
mod tree;

use std::collections::{HashMap, HashSet};
use std::sync::LazyLock;

use regex::Regex;
use tokio_postgres::Client;
use tokio_postgres::types::Type;

use self::outline::{NAME, PIECE, Scope};
use self::routine::{RUNNERS, Routine, Source};
use self::tree::Node::{self, Symbol, Text, Word};
use self::tree::{calls, items, parse};
use super::SqlError;
use crate::capability::sql::driver::Request;
use crate::capability::sql::wit::Value;

/// Names that come before a list of columns, or that are being defined.
static NOT_CALLED: LazyLock<Regex> = LazyLock::new(|| {
    let keywords = "analyze|as|exists|function|into|only|procedure|references|table|view|with|index[^;(]*?\\son";
    regex(&format!(r#"\b(?:{keywords})\s+[\w."{NAME}{PIECE}]+"#))
});
/// A call of an unknown function, or a command that only reading it as code could judge.
static UNREADABLE: LazyLock<Regex> = LazyLock::new(|| {
    let hole = format!("[{NAME}{PIECE}]");
    let set = format!(r#"set\s+(?:session\s+)?[\w"]*(?:\.|{hole}|$)"#);
    regex(&format!(r#"{hole}[\w"]*\s*\(|(?:^|;)\s*(?:{set}|do\s*(?:language|['$]))|\bset(?:_config|seed)\b"#))
});
static CALLED: LazyLock<Regex> = LazyLock::new(|| regex(r#"(\w+)"?\s*\(|^(?:\w+\.)?(\w+)$"#));
/// How PL/Python, PLV8 and PL/Perl run SQL. The group is there if that is a plain string.
static OTHER_LANGUAGES: LazyLock<Regex> = LazyLock::new(|| {
    let call = r"\b(?:(?:plpy|plv8)\.(?:execute|prepare|cursor)|spi_(?:exec_query|query|prepare))\s*\(";
    regex(&format!(r#"{call}(\s*(?:"[^"$]*"|'[^']*')\s*[,)])?"#))
});

#[expect(clippy::expect_used, reason = "the patterns are constant")]
fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid pattern")
}

/// A function, a block, or SQL such as a view's. It is in lower case.
#[derive(Default)]
struct Code {
    function: Option<String>,
    parameters: String,
    source: String,
}

/// Refuses the query if it, or any of the other `sources` that it may run, has such an `EXECUTE`.
pub(super) async fn check(client: &Client, request: &Request, sources: &[String]) -> Result<(), SqlError> {
    let (mut stored, mut plain_columns) = (Vec::new(), Vec::new());
    if !sources.is_empty() {
        for row in client.query_typed(include_str!("functions.sql"), &[(&sources, Type::TEXT_ARRAY)]).await? {
            let lower = |column| row.try_get::<_, &str>(column).map(str::to_ascii_lowercase);
            stored.push(Code { function: lower(0).ok(), parameters: lower(1)?, source: lower(2)? });
            plain_columns = row.try_get(3)?;
        }
    }
    let (statement, parameters) = (request.statement.to_ascii_lowercase(), request.parameters.clone());
    let read = tokio::task::spawn_blocking(move || read(statement, &parameters, &stored, &plain_columns));
    read.await.unwrap_or(Err(None)).map_err(SqlError::UncheckedExecute)
}

/// Fails with the name of the function at fault, unless that is the statement.
fn read(statement: String, values: &[Value], stored: &[Code], plain_columns: &[String]) -> Result<(), Option<String>> {
    let statement = Code { source: code_of(statement, stored).ok_or(None)?, ..Code::default() };
    let all = || [&statement].into_iter().chain(stored);
    let trees = all().map(|code| parse(&code.parameters).zip(parse(&code.source)).ok_or_else(|| code.function.clone()));
    let trees = trees.collect::<Result<Vec<_>, _>>()?;

    let mut program = Program { routines: Vec::new(), calls: HashMap::new(), values, plain_columns };
    for (caller, (code, (parameters, body))) in all().zip(&trees).enumerate() {
        program.routines.push((code.function.as_deref(), Routine::new(parameters, body)));
        calls(body, &mut |name, arguments| program.calls.entry(name).or_default().push((caller, arguments)));
    }
    let mut takes_sql = HashSet::from_iter(RUNNERS.iter().copied());
    let outlines: Vec<_> = (0..trees.len()).map(|index| program.outlines(index, &mut takes_sql)).collect();
    let unread = all().zip(outlines).find(|(code, outlines)| {
        let mut calls = OTHER_LANGUAGES.captures_iter(&code.source);
        calls.any(|call| call.get(1).is_none()) || !outlines.as_ref().is_some_and(|all| can_read(all, &takes_sql))
    });
    unread.map_or(Ok(()), |(code, _)| Err(code.function.clone()))
}

/// A block's body, or the statement. That may be a long list of rows, so it is left out if it calls nothing of note.
fn code_of(statement: String, stored: &[Code]) -> Option<String> {
    if super::tokens::tokens(&statement).next().is_some_and(|(first, _)| first.is_one_of(&["do"])) {
        let texts =
            parse(&statement)?.into_iter().filter_map(|node| if let Text(text) = node { Some(text) } else { None });
        return texts.max_by_key(|text| text.len()).map(Into::into);
    }
    let mut names = stored.iter().filter_map(|code| code.function.as_deref()).chain(RUNNERS.iter().copied());
    Some(if names.any(|name| statement.contains(name)) { statement } else { String::new() })
}

/// All the code that a query may run. The first routine is its statement.
struct Program<'a> {
    routines: Vec<(Option<&'a str>, Routine<'a>)>,
    /// By the function's name, each routine that calls it and the arguments.
    calls: HashMap<&'a str, Vec<(usize, &'a [Node<'a>])>>,
    values: &'a [Value],
    plain_columns: &'a [String],
}

impl<'a> Program<'a> {
    /// Outlines the commands of one routine, and each expression that fills a variable in them. Adds each function
    /// whose argument is such a variable to `takes_sql`.
    fn outlines(&self, routine: usize, takes_sql: &mut HashSet<&'a str>) -> Option<Vec<String>> {
        let mut pending: Vec<_> = self.routines[routine].1.commands.iter().map(|command| (routine, *command)).collect();
        let (mut outlines, mut variables, mut expressions) = (Vec::new(), HashSet::new(), HashSet::new());
        while let Some((index, expression)) = pending.pop() {
            // One `SELECT` may fill many variables.
            if !expressions.insert(std::ptr::from_ref(expression)) {
                continue;
            }
            let (function, routine) = &self.routines[index];
            let parameters = if index == 0 { self.values } else { &[] };
            let mut scope = Scope { routine, parameters, plain_columns: self.plain_columns, used: Vec::new() };
            outlines.push(scope.outline(expression)?);
            for name in scope.used.into_iter().filter(|name| variables.insert((index, *name))) {
                for source in &routine.variables.get(name)?.sources {
                    match *source {
                        Source::Expression(value) => pending.push((index, value)),
                        Source::Argument(position) => {
                            takes_sql.extend(function);
                            let calls = self.calls.get((*function)?).into_iter().flatten();
                            pending.extend(calls.filter_map(|(by, all)| Some((*by, argument(all, name, position)?))));
                        }
                        Source::Unknown => return None,
                    }
                }
            }
        }
        Some(outlines)
    }
}

/// Whether reading the code's strings is enough to tell what commands with these outlines do.
fn can_read(outlines: &[String], takes_sql: &HashSet<&str>) -> bool {
    let outlines: Vec<_> = outlines.iter().map(|outline| NOT_CALLED.replace_all(outline, "name")).collect();
    let may_join_call = outlines.iter().any(|outline| outline.contains(&format!("{NAME}{PIECE}")))
        && outlines.iter().any(|outline| outline.trim_start().starts_with('('));
    // The arguments of a call inside a string were not followed.
    let passes_sql = |outline| CALLED.captures_iter(outline).any(|call| takes_sql.contains(call.extract::<1>().1[0]));
    !may_join_call && !outlines.iter().any(|outline| UNREADABLE.is_match(outline) || passes_sql(outline))
}

/// What a call gives for a parameter, by its name or its position.
fn argument<'a>(arguments: &'a [Node<'a>], name: &str, position: usize) -> Option<&'a [Node<'a>]> {
    items(arguments).enumerate().find_map(|(index, argument)| match argument {
        [Word(given), Symbol("="), Symbol(">"), value @ ..] | [Word(given), Symbol(":"), Symbol("="), value @ ..] => {
            (*given == name).then_some(value)
        }
        _ => (index == position).then_some(argument),
    })
}
