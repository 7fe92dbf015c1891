//! Finds the commands that a function or a block executes.

use super::tree::Node::{self, Symbol, Text, Word};
use super::tree::{after, before, calls, items, position};
use super::variables::Variables;

/// Functions that run their arguments as SQL.
#[rustfmt::skip]
pub(in super::super) const RUNNERS: &[&str] = &[
    "crosstab", "crosstab2", "crosstab3", "crosstab4", "query_to_xml", "query_to_xml_and_xmlschema", "ts_stat",
    "xpath_table",
];

pub(super) struct Routine<'a> {
    /// The expression of each `EXECUTE`.
    pub(super) commands: Vec<&'a [Node<'a>]>,
    pub(super) variables: Variables<'a>,
    /// Whether it has a `DO` block inside it that executes SQL, which is not read.
    pub(super) has_inner_block: bool,
}

impl<'a> Routine<'a> {
    pub(super) fn new(parameters: &'a [Node<'a>], body: &'a [Node<'a>]) -> Self {
        let mut variables = Variables::new(parameters, position(body, &["use_column"]).is_some());
        let (mut commands, mut has_inner_block) = (Vec::new(), false);
        for (statement, is_declaration) in statements(body) {
            match statement {
                [Word(name), rest @ ..] if is_declaration => variables.declare(name, rest),
                _ => variables.read(statement),
            }
            let has_command = |node: &Node| matches!(node, Text(code) if code.contains("execute"));
            has_inner_block |= matches!(statement, [Word("do"), ..]) && statement.iter().any(has_command);
            calls(statement, &mut |name, arguments| {
                if RUNNERS.contains(&name) {
                    commands.extend(items(arguments));
                }
            });
            let command = match statement {
                [Word("execute"), command @ ..] | [Word("return"), Word("query"), Word("execute"), command @ ..] => {
                    Some(command)
                }
                [Word("for" | "open"), ..] => after(statement, &["execute"]),
                _ => None,
            };
            commands.extend(command.map(|command| before(command, &["into", "using"])));
        }
        Self { commands, variables, has_inner_block }
    }
}

/// Splits PL/pgSQL wherever a statement may start, and gives whether each part is a declaration.
fn statements<'a>(body: &'a [Node<'a>]) -> Vec<(&'a [Node<'a>], bool)> {
    let (mut parts, mut start, mut is_declaration, mut open_cases) = (Vec::new(), 0, false, 0_usize);
    for (at, node) in body.iter().enumerate() {
        match (&body[start..at], node) {
            ([Symbol("<"), Symbol("<"), _, Symbol(">")], _) => start = at + 1,
            // The statement `CASE` has other statements in it, and the expression does not.
            ([] | [Word("end")], Word("case")) => {}
            (_, Word("case")) => open_cases += 1,
            (_, Word("end")) => open_cases = open_cases.saturating_sub(1),
            (_, Word("then" | "else")) if open_cases > 0 => {}
            (part @ [], Word("declare" | "begin")) | (part, Symbol(";") | Word("then" | "else" | "loop")) => {
                parts.push((part, is_declaration));
                is_declaration = matches!(node, Word("declare")) || (is_declaration && !matches!(node, Word("begin")));
                (start, open_cases) = (at + 1, 0);
            }
            // An option of the compiler has no semicolon.
            ([Symbol("#"), _], _) => start = at + 1,
            _ => {}
        }
    }
    parts.push((&body[start..], is_declaration));
    parts
}
