//! Why a command cannot be read.

use super::tree::Node::{self, Group, Parameter, Symbol, Text, Word};

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub(super) enum Unread {
    #[error(
        "puts `{0}` in a command, and that may be any SQL; quote a name with %I and a value with %L, pass it with \
         USING, or cast it to a number or regclass"
    )]
    Part(String),
    #[error("puts ${0} in a command, and its value holds a `(`; write that value into the query")]
    Bracket(usize),
    #[error("has a command that may call a function by a computed name, or run SET, LISTEN or DO; write that step out")]
    Effect,
    #[error("has a DO block inside it that executes SQL; make that a function")]
    InnerBlock,
    #[error("is too long or too deeply nested to be checked")]
    Size,
}

impl Unread {
    /// Names the start of an expression.
    pub(super) fn part(nodes: &[Node]) -> Self {
        let shown = nodes.iter().take(5).map(|node| match node {
            Word(text) | Symbol(text) => (*text).to_owned(),
            Parameter(number) => format!("${number}"),
            Text(_) => "'…'".into(),
            Group(_) => "(…)".into(),
        });
        Self::Part(shown.collect())
    }
}
