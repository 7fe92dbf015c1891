//! Finds an `EXECUTE` whose command cannot be read from the code.
//!
//! The server does not list custom settings, and does not say what it has executed. So a command is accepted only if it
//! is made of the code's own strings, with names and quoted values in it. Whatever is not understood here is refused.

mod effects;
mod outline;
mod pattern;
mod program;
mod routine;
#[cfg(test)]
mod tests;
mod tree;
mod unread;
mod variables;

use std::collections::HashSet;

use tokio_postgres::Client;
use tokio_postgres::types::Type;

use self::program::{Parsed, Program};
pub(super) use self::routine::RUNNERS;
use self::tree::{Node, parse};
use self::unread::Unread;
use super::SqlError;
use super::tokens::{Token, tokens};
use crate::capability::sql::driver::Request;
use crate::capability::sql::wit::Value;

/// A function, a block, or SQL such as a view's. All but its label is in lower case.
struct Code {
    label: String,
    function: Option<String>,
    parameters: String,
    source: String,
}

impl Code {
    fn new(function: Option<&str>, parameters: &str, source: &str) -> Self {
        Self {
            label: function.map_or("the query".into(), |name| format!("the function {name:?}")),
            function: function.map(str::to_ascii_lowercase),
            parameters: parameters.to_ascii_lowercase(),
            source: source.to_ascii_lowercase(),
        }
    }

    fn parse(&self) -> Result<Parsed<'_>, Unread> {
        let parameters = parse(&self.parameters).ok_or(Unread::Size)?;
        let body = parse(&self.source).ok_or(Unread::Size)?;
        Ok(Parsed { function: self.function.as_deref(), parameters, body })
    }
}

/// Refuses the query if it, or any of the other `sources` that it may run, has such an `EXECUTE`.
pub(super) async fn check(client: &Client, request: &Request, sources: &[String]) -> Result<(), SqlError> {
    let arguments = [(&sources as _, Type::TEXT_ARRAY)];
    let (functions, columns) = futures::try_join!(
        client.query_typed(include_str!("functions.sql"), &arguments),
        client.query_typed_one(include_str!("plain_columns.sql"), &[]),
    )?;
    let stored = functions.iter().map(|row| Ok(Code::new(row.try_get(0)?, row.try_get(1)?, row.try_get(2)?)));
    let stored = stored.collect::<Result<Vec<_>, SqlError>>()?;
    let columns = columns.try_get::<_, Vec<String>>(0)?.into_iter().collect();
    let (statement, values) = (request.statement.clone(), request.parameters.clone());
    let read = tokio::task::spawn_blocking(move || read(&statement, &values, &stored, &columns)).await;
    let read = read.map_err(|error| SqlError::Unavailable(error.to_string()))?;
    read.map_err(|(label, unread)| SqlError::UncheckedExecute(format!("{label} {unread}")))
}

/// Fails with the label of the code at fault.
fn read(statement: &str, values: &[Value], stored: &[Code], columns: &HashSet<String>) -> Result<(), (String, Unread)> {
    let statement = Code::new(None, "", &code_of(statement, stored));
    let all: Vec<_> = [&statement].into_iter().chain(stored).collect();
    let parsed = all.iter().map(|code| code.parse().map_err(|unread| (code.label.clone(), unread)));
    let parsed = parsed.collect::<Result<Vec<_>, _>>()?;
    let unread = Program::new(&parsed, values, columns).find_unread();
    unread.map_or(Ok(()), |(index, unread)| Err((all[index].label.clone(), unread)))
}

/// A block's body, or the statement. That may be a long list of rows, so it is left out if it calls nothing of note.
fn code_of(statement: &str, stored: &[Code]) -> String {
    if tokens(statement).next().is_some_and(|(first, _)| first.is_one_of(&["do"])) {
        let nodes = parse(statement).into_iter().flatten();
        let texts = nodes.filter_map(|node| if let Node::Text(text) = node { Some(text) } else { None });
        return texts.max_by_key(|text| text.len()).unwrap_or_default().into();
    }
    let names: HashSet<_> =
        stored.iter().filter_map(|code| code.function.as_deref()).chain(RUNNERS.iter().copied()).collect();
    let is_named = |token: Token| matches!(token, Token::Word(word) if names.contains(word));
    if tokens(&statement.to_ascii_lowercase()).any(|(token, _)| is_named(token)) {
        statement.into()
    } else {
        String::new()
    }
}
