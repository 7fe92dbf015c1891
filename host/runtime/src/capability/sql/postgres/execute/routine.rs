//! Finds the commands that a function or a block executes, and what it puts in each variable.

use std::collections::{HashMap, HashSet};

use super::tree::Node::{self, Group, Symbol, Text, Word};
use super::tree::{after, before, calls, items, position, selected};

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

/// A variable, and the field that is meant if it is a record.
pub(super) type Place<'a> = (&'a str, Option<&'a str>);

#[derive(Default)]
pub(super) struct Routine<'a> {
    /// The expression of each `EXECUTE`.
    pub(super) commands: Vec<&'a [Node<'a>]>,
    /// The variables that `$1` and so on stand for.
    pub(super) parameters: Vec<&'a str>,
    /// Variables of one name in different blocks count as one.
    pub(super) variables: HashMap<Place<'a>, Variable<'a>>,
    /// Records that are also filled other than from a list of columns.
    with_unknown_fields: HashSet<&'a str>,
    /// Whether a function with an `EXECUTE` has been defined so far.
    defines_command: bool,
    /// Whether a variable's name in a query may mean a column.
    prefers_columns: bool,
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
        let mut routine = Self { prefers_columns: position(body, &["use_column"]).is_some(), ..Self::default() };
        let mut has_positions = true;
        for (index, mut parameter) in items(parameters).enumerate() {
            if let [Word(mode @ ("in" | "inout" | "out" | "variadic")), rest @ ..] = parameter {
                has_positions &= mode.starts_with("in");
                parameter = rest;
            }
            if let [Word(name), rest @ ..] = parameter {
                // One with no name goes by its type.
                routine.declare(name, if rest.is_empty() { parameter } else { rest });
                routine.parameters.push(name);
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

    pub(super) fn knows_field(&self, record: &str, field: &str) -> bool {
        self.variables.contains_key(&(record, Some(field))) && !self.with_unknown_fields.contains(record)
    }

    fn declare(&mut self, name: &'a str, rest: &'a [Node<'a>]) {
        let is_plain = match before(rest, &["=", "default"]) {
            kind if position(kind, &["%"]).is_some() => false,
            [Word("constant"), Word(kind), ..] | [Word(kind), ..] => PLAIN_TYPES.contains(kind),
            _ => false,
        };
        *self.variables.entry((name, None)).or_default().is_plain.get_or_insert(true) &= is_plain;
        if let [Word("alias"), ..] = rest {
            self.fill(name, Source::Unknown);
            self.fill_all(rest, Source::Unknown);
        } else if let Some(value) = after(rest, &["=", "default"]) {
            self.fill(name, Source::Expression(value));
        }
    }

    fn read(&mut self, statement: &'a [Node<'a>]) {
        let quotes_command = || statement.iter().any(|node| matches!(node, Text(code) if code.contains("execute")));
        self.defines_command |= matches!(statement, [Word("create"), ..]) && quotes_command();
        let command = match statement {
            [Word("execute"), command @ ..] | [Word("return"), Word("query"), Word("execute"), command @ ..] => {
                Some(command)
            }
            [Word("for" | "open"), ..] => after(statement, &["execute"]),
            // A block inside a block is not read, and nor is a function that is gone by the end.
            [Word("do"), ..] if quotes_command() => Some(&statement[..1]),
            [Word("drop"), Word("function" | "procedure"), ..] if self.defines_command => Some(&statement[..1]),
            _ => None,
        };
        self.commands.extend(command.map(|command| before(command, &["into", "using"])));

        match statement {
            [Word("for"), Word(name), Word("in"), range @ ..]
                if range.windows(2).any(|pair| matches!(pair, [Symbol("."), Symbol(".")])) =>
            {
                self.variables.entry((name, None)).or_default().is_plain.get_or_insert(true);
            }
            [Word("for" | "foreach"), rest @ ..] => {
                self.fill_from(before(rest, &["in"]), after(rest, &["in"]).unwrap_or(statement));
            }
            [Word("call"), .., Group(arguments)] => {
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
                    let targets = &statement[at + 1..];
                    self.fill_from(
                        before(after(targets, &["strict"]).unwrap_or(targets), &["from", "using"]),
                        statement,
                    );
                }
            }
        }
    }

    /// Fills a list of variables, or one record, from a row.
    fn fill_from(&mut self, targets: &'a [Node<'a>], query: &'a [Node<'a>]) {
        let columns: Vec<_> = selected(query).into_iter().flat_map(items).collect();
        let has_names = columns.iter().all(|column| !matches!(column, [] | [.., Symbol("*")]));
        match targets {
            _ if self.prefers_columns => self.fill_all(targets, Source::Unknown),
            [Word(name)] if has_names && !columns.is_empty() => {
                self.add((name, None), Source::Expression(query));
                for column in columns {
                    let (value, names) = match column {
                        [value @ .., Word("as"), Word(_)] => (value, &column[column.len() - 1..]),
                        [.., Group(_) | Text(_), Word(alias)] if *alias != "end" => column.split_at(column.len() - 1),
                        // The server names it after one of its words.
                        _ => (column, column),
                    };
                    for field in names {
                        if let Word(field) = field {
                            self.add((name, Some(field)), Source::Expression(value));
                        }
                    }
                }
            }
            [_] => self.fill_all(targets, Source::Expression(query)),
            _ if has_names
                && items(targets).all(|target| target.len() == 1)
                && items(targets).count() == columns.len() =>
            {
                items(targets)
                    .zip(columns)
                    .for_each(|(target, value)| self.fill_all(target, Source::Expression(value)));
            }
            _ => self.fill_all(targets, Source::Unknown),
        }
    }

    fn add(&mut self, place: Place<'a>, source: Source<'a>) {
        self.variables.entry(place).or_default().sources.push(source);
    }

    fn fill(&mut self, name: &'a str, source: Source<'a>) {
        self.add((name, None), source);
        self.with_unknown_fields.insert(name);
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
