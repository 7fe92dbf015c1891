//! What only a statement's text can tell. The server is asked about the rest, in `leftovers.sql`.

use tokio_postgres::types::Type;

use super::SqlError;
use super::tokens::{Token, tokens};
use crate::capability::sql::wit::Value;

/// The first words of the statements that act only on a transaction or a session.
#[rustfmt::skip]
const SESSION_COMMANDS: &[&str] = &[
    "abort", "begin", "commit", "end", "release", "rollback", "savepoint", "start",
    "close", "deallocate", "declare", "discard", "execute", "fetch", "listen", "load", "lock", "move", "prepare",
    "reset", "set", "unlisten",
];
/// Functions whose effect on a session the server cannot be asked about.
const SESSION_FUNCTIONS: &[&str] = &["dblink_connect", "dblink_connect_u", "setseed"];
const WRITES: &[&str] = &["insert", "update", "delete", "merge"];
const OTHER_QUERIES: &[&str] = &["select", "with", "values", "table", "explain", "call", "do"];

/// The refusal of something that the next query would not see.
pub(super) fn would_not_last(what: &str) -> SqlError {
    let hint = match what {
        _ if what.contains("setting") => "; where a function or trigger makes it, make it local",
        _ if what.contains("setseed") => "; for repeatable values, hash a key, as in hashtext(id::text)",
        _ => "",
    };
    SqlError::Forbidden(format!(
        "each query commits alone, on a session that is then reset, so {what} cannot carry over{hint}"
    ))
}

/// A statement that is fit to send.
pub(super) struct Text {
    /// Whether it runs the code that it holds, unlike a definition.
    pub(super) runs_code: bool,
    /// Whether it may set off an event trigger by itself.
    pub(super) may_define: bool,
    /// Whether it is a `DO` block.
    pub(super) is_block: bool,
    /// Whether it is a block in a language such as Python.
    pub(super) is_other_language: bool,
    /// Whether the server's count is of all the rows that it changes, and not of those that it returns.
    pub(super) counts_changes: bool,
}

impl Text {
    pub(super) fn check(sql: &str, writable: bool) -> Result<Self, SqlError> {
        let all = || tokens(sql).map(|(token, _)| token);
        let pairs = || all().zip(all().skip(1));
        let (first, second) = (all().next().unwrap_or(Token::Other), all().nth(1).unwrap_or(Token::Other));
        if let Token::Word(command) = first
            && first.is_one_of(SESSION_COMMANDS)
        {
            return Err(would_not_last(&command.to_ascii_uppercase()));
        }
        if first.is_one_of(&["copy"]) && all().any(|token| token.is_one_of(&["stdin", "stdout"])) {
            return Err(SqlError::Forbidden("a tool cannot COPY; use SELECT or INSERT".into()));
        }

        let creates_table = first.is_one_of(&["create"]) && second.is_one_of(&["table", "unlogged"]);
        let alters_table = first.is_one_of(&["alter"]) && second.is_one_of(&["table", "domain"]);
        let is_query = first == Token::Open || first.is_one_of(WRITES) || first.is_one_of(OTHER_QUERIES);
        let runs_code = is_query || creates_table || alters_table || first.is_one_of(&["copy"]);
        if runs_code {
            check_calls(all(), writable)?;
        }
        let counts_changes = if first.is_one_of(&["with"]) {
            // A write inside a WITH clause is left out of the count.
            let has_write_after = |mark| pairs().any(|(before, token)| before == mark && token.is_one_of(WRITES));
            has_write_after(Token::Close) && !has_write_after(Token::Open)
        } else {
            first.is_one_of(WRITES) || first.is_one_of(&["copy", "create"])
        };
        let may_define = !is_query || (first.is_one_of(&["select"]) && all().any(|token| token.is_one_of(&["into"])));
        let is_block = first.is_one_of(&["do"]);
        let mut language = tokens(sql).skip_while(|(token, _)| !token.is_one_of(&["language"])).skip(1);
        let is_other_language =
            is_block && language.next().is_some_and(|(_, at)| !sql[at].to_lowercase().contains("plpgsql"));
        Ok(Self { runs_code, may_define, is_block, is_other_language, counts_changes })
    }
}

fn check_calls<'a>(tokens: impl Iterator<Item = Token<'a>>, writable: bool) -> Result<(), SqlError> {
    // For each open parenthesis, whether it holds the arguments of `set_config`.
    let mut open = Vec::new();
    let (mut previous, mut sets_locally, mut does_more) = (Token::Other, false, false);
    for token in tokens {
        match (previous, token) {
            (Token::Word(name), Token::Open) if previous.is_one_of(SESSION_FUNCTIONS) => {
                return Err(would_not_last(&format!("the effect of {name}()")));
            }
            // READ ONLY lets it run, and the rollback would then drop its message.
            (_, Token::Open) if !writable && previous.is_one_of(&["pg_notify"]) => return Err(SqlError::ReadOnly),
            (_, Token::Open) => open.push(previous.is_one_of(&["set_config"])),
            (_, Token::Close) if open.pop() == Some(true) => {
                if !previous.is_one_of(&["true"]) {
                    return Err(would_not_last("a setting"));
                }
                sets_locally = true;
            }
            (_, Token::Word(_)) if open.is_empty() => {
                does_more |=
                    !token.is_one_of(&["select", "pg_catalog", "set_config", "as"]) && !previous.is_one_of(&["as"]);
            }
            _ => {}
        }
        previous = token;
    }
    // A local setting serves the rest of its query, if there is any.
    if sets_locally && !does_more { Err(would_not_last("a setting")) } else { Ok(()) }
}

/// Leaves out the comments, and empties the strings, but for a query that a `SELECT` may be passing to a function.
pub(super) fn without_strings(sql: &str) -> String {
    let is_select = tokens(sql).next().is_some_and(|(first, _)| first.is_one_of(&["select"]));
    let (mut rest, mut end) = (String::new(), 0);
    for (token, range) in tokens(sql) {
        let (gap, text) = (if range.start > end { " " } else { "" }, &sql[range.clone()]);
        let is_query = || text.to_ascii_lowercase().contains("select");
        rest.extend([gap, if token == Token::Text && !(is_select && is_query()) { "''" } else { text }]);
        end = range.end;
    }
    rest
}

/// Writes `NULL` in place of each null parameter, because the server cannot infer a type for `$1 IS NULL`. Also gives
/// the types to declare, since it cannot infer one for a parameter that is then unused either.
pub(super) fn inline_nulls(sql: &str, parameters: &[Value]) -> (String, Vec<Type>) {
    let (mut inlined, mut types, mut copied) = (String::new(), Vec::new(), 0);
    for (token, range) in tokens(sql) {
        if let Token::Parameter(number @ 1..) = token
            && matches!(parameters.get(number - 1), Some(Value::Null))
        {
            inlined.extend([&sql[copied..range.start], "(NULL)"]);
            copied = range.end;
            types.resize(types.len().max(number), Type::UNKNOWN);
            types[number - 1] = Type::TEXT;
        }
    }
    (inlined + &sql[copied..], types)
}
