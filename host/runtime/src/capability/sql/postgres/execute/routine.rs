//! Finds the commands that a function or a block executes, and what it puts in each variable.

use std::collections::HashMap;

use super::tree::Node::{self, Symbol, Text, Word};
use super::tree::{after, before, calls, items, position};

/// Functions that run their arguments as SQL.
pub(super) const RUNNERS: &[&str] =
    &["query_to_xml", "query_to_xml_and_xmlschema", "ts_stat", "crosstab", "crosstab2", "crosstab3", "crosstab4"];

/// Types whose values are at most a name when they are written out.
#[rustfmt::skip]
pub(super) const PLAIN_TYPES: &[&str] = &[
    "bigint", "bool", "boolean", "date", "decimal", "double", "float", "float4", "float8", "int", "int2", "int4",
    "int8", "integer", "interval", "numeric", "oid", "real", "regclass", "regnamespace", "regrole", "regtype",
    "smallint", "time", "timestamp", "timestamptz", "uuid",
];

#[derive(Default)]
pub(super) struct Routine<'a> {
    /// The expression of each `EXECUTE`.
    pub(super) commands: Vec<&'a [Node<'a>]>,
    /// Variables of one name in different blocks count as one.
    pub(super) variables: HashMap<&'a str, Variable<'a>>,
}

#[derive(Default)]
pub(super) struct Variable<'a> {
    /// Whether each declaration is of one of the [`PLAIN_TYPES`]. It is `None` if there is none.
    pub(super) is_plain: Option<bool>,
    pub(super) sources: Vec<Source<'a>>,
}

#[derive(Clone, Copy)]
pub(super) enum Source<'a> {
    Expression(&'a [Node<'a>]),
    /// What callers give in this position.
    Argument(usize),
    Unknown,
}

impl<'a> Routine<'a> {
    pub(super) fn new(parameters: &'a [Node<'a>], body: &'a [Node<'a>]) -> Self {
        let mut routine = Self::default();
        let mut has_positions = true;
        for (index, mut parameter) in items(parameters).enumerate() {
            if let [Word(mode @ ("in" | "inout" | "out" | "variadic")), rest @ ..] = parameter {
                has_positions &= mode.starts_with("in");
                parameter = rest;
            }
            if let [Word(name), rest @ ..] = parameter {
                routine.declare(name, rest);
                routine.fill(name, if has_positions { Source::Argument(index) } else { Source::Unknown });
            }
        }
        for (statement, is_declaration) in statements(body) {
            match statement {
                [Word(name), rest @ ..] if is_declaration => routine.declare(name, rest),
                _ => routine.read(statement),
            }
        }
        calls(body, &mut |name, arguments| {
            if RUNNERS.contains(&name) {
                routine.commands.extend(items(arguments));
            }
        });
        routine
    }

    fn declare(&mut self, name: &'a str, rest: &'a [Node<'a>]) {
        let is_plain = match before(rest, &["=", "default"]) {
            kind if position(kind, &["%"]).is_some() => false,
            [Word("constant"), Word(kind), ..] | [Word(kind), ..] => PLAIN_TYPES.contains(kind),
            _ => false,
        };
        *self.variables.entry(name).or_default().is_plain.get_or_insert(true) &= is_plain;
        if let [Word("alias"), ..] = rest {
            self.fill(name, Source::Unknown);
            self.fill_all(rest, Source::Unknown);
        } else if let Some(value) = after(rest, &["=", "default"]) {
            self.fill(name, Source::Expression(value));
        }
    }

    fn read(&mut self, statement: &'a [Node<'a>]) {
        let command = match statement {
            [Word("execute"), command @ ..] | [Word("return"), Word("query"), Word("execute"), command @ ..] => {
                Some(command)
            }
            [Word("for" | "open"), ..] => after(statement, &["execute"]),
            // A block inside a block is not read.
            [Word("do"), rest @ ..]
                if rest.iter().any(|node| matches!(node, Text(code) if code.contains("execute"))) =>
            {
                Some(statement)
            }
            _ => None,
        };
        self.commands.extend(command.map(|command| before(command, &["into", "using"])));

        match statement {
            [Word("for"), Word(name), Word("in"), range @ ..]
                if range.windows(2).any(|pair| matches!(pair, [Symbol("."), Symbol(".")])) =>
            {
                self.variables.entry(name).or_default().is_plain.get_or_insert(true);
            }
            [Word("for" | "foreach"), rest @ ..] => {
                self.fill_all(before(rest, &["in"]), after(rest, &["in"]).map_or(Source::Unknown, Source::Expression));
            }
            [Word("call"), .., Node::Group(arguments)] => {
                for argument in items(arguments) {
                    if let [.., Symbol(">" | "=" | "."), Word(name)] | [Word(name)] = argument {
                        self.fill(name, Source::Unknown);
                    }
                }
            }
            [Word("get"), rest @ ..] => self.fill_all(rest, Source::Unknown),
            [Word(_), Symbol(":" | "=" | "." | "["), ..] => {
                let value = after(statement, &["="]).map_or(Source::Unknown, Source::Expression);
                self.fill_all(before(statement, &["="]), value);
            }
            _ => {
                if let Some(at) = statement.iter().rposition(|node| matches!(node, Word("into")))
                    && !matches!(statement[..at], [.., Word("insert" | "merge")])
                {
                    let targets = before(&statement[at + 1..], &["from", "using"]);
                    // What is selected may also come after them.
                    let is_list = items(targets).all(|target| matches!(target, [Word(_)] | [Word("strict"), Word(_)]));
                    self.fill_all(targets, if is_list { Source::Expression(statement) } else { Source::Unknown });
                }
            }
        }
    }

    fn fill(&mut self, name: &'a str, source: Source<'a>) {
        self.variables.entry(name).or_default().sources.push(source);
    }

    fn fill_all(&mut self, targets: &'a [Node<'a>], source: Source<'a>) {
        for target in targets {
            if let Word(name) = target {
                self.fill(name, source);
            }
        }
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
