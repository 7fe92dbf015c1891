//! Finds what a routine may put in each of its variables.

use std::collections::{HashMap, HashSet};

use super::tree::Node::{self, Group, Symbol, Text, Word};
use super::tree::{after, before, items, position, selected};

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
pub(super) struct Variables<'a> {
    /// Variables of one name in different blocks count as one.
    by_place: HashMap<Place<'a>, Variable<'a>>,
    /// Those that `$1` and so on stand for.
    pub(super) parameters: Vec<&'a str>,
    /// Records that are also filled other than from a list of columns.
    with_unknown_fields: HashSet<&'a str>,
    /// Whether a variable's name in a query may mean a column.
    prefers_columns: bool,
}

#[derive(Default)]
struct Variable<'a> {
    is_plain: Option<bool>,
    sources: Vec<Source<'a>>,
}

#[derive(Clone, Copy)]
pub(super) enum Source<'a> {
    Expression(&'a [Node<'a>]),
    /// What callers give in this position.
    Argument(usize),
    Unknown,
}

impl<'a> Variables<'a> {
    pub(super) fn new(parameters: &'a [Node<'a>], prefers_columns: bool) -> Self {
        let mut variables = Self { prefers_columns, ..Self::default() };
        let mut has_positions = true;
        for (index, mut parameter) in items(parameters).enumerate() {
            if let [Word(mode @ ("in" | "inout" | "out" | "variadic")), rest @ ..] = parameter {
                has_positions &= mode.starts_with("in");
                parameter = rest;
            }
            if let [Word(name), rest @ ..] = parameter {
                // One with no name goes by its type.
                variables.declare(name, if rest.is_empty() { parameter } else { rest });
                variables.parameters.push(name);
                variables.fill(name, if has_positions { Source::Argument(index) } else { Source::Unknown });
            }
        }
        variables
    }

    /// Whether each declaration is of one of the [`PLAIN_TYPES`]. It is `None` if there is none.
    pub(super) fn is_plain(&self, name: &str) -> Option<bool> {
        self.by_place.get(&(name, None))?.is_plain
    }

    pub(super) fn sources(&self, place: Place<'a>) -> &[Source<'a>] {
        self.by_place.get(&place).map_or(&[], |variable| &variable.sources)
    }

    pub(super) fn knows_field(&self, record: &str, field: &str) -> bool {
        self.by_place.contains_key(&(record, Some(field))) && !self.with_unknown_fields.contains(record)
    }

    pub(super) fn declare(&mut self, name: &'a str, rest: &'a [Node<'a>]) {
        let is_plain = match before(rest, &["=", "default"]) {
            kind if position(kind, &["%"]).is_some() => false,
            [Word("constant"), Word(kind), ..] | [Word(kind), ..] => PLAIN_TYPES.contains(kind),
            _ => false,
        };
        *self.by_place.entry((name, None)).or_default().is_plain.get_or_insert(true) &= is_plain;
        if let [Word("alias"), ..] = rest {
            self.fill(name, Source::Unknown);
            self.fill_all(rest, Source::Unknown);
        } else if let Some(value) = after(rest, &["=", "default"]) {
            self.fill(name, Source::Expression(value));
        }
    }

    /// Notes what a statement puts in variables.
    pub(super) fn read(&mut self, statement: &'a [Node<'a>]) {
        match statement {
            [Word("for"), Word(name), Word("in"), range @ ..]
                if range.windows(2).any(|pair| matches!(pair, [Symbol("."), Symbol(".")])) =>
            {
                self.by_place.entry((name, None)).or_default().is_plain.get_or_insert(true);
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
            [Word("select"), Word("into"), Word(name), value @ ..]
                if !matches!(value, [Symbol(_), ..]) && *name != "strict" && !self.prefers_columns =>
            {
                self.fill(name, Source::Expression(before(value, &["from"])));
            }
            _ => {
                if let Some(at) = statement.iter().rposition(|node| matches!(node, Word("into")))
                    && !matches!(statement[..at], [.., Word("insert" | "merge")])
                {
                    let targets = after(&statement[at..], &["strict"]).unwrap_or(&statement[at + 1..]);
                    self.fill_from(before(targets, &["from", "limit", "using"]), statement);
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
        self.by_place.entry(place).or_default().sources.push(source);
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
