//! Works out the text of an expression, as far as the code tells it.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use super::routine::{PLAIN_TYPES, Routine};
use super::tree::Node::{self, Group, Parameter, Symbol, Text, Word};
use super::tree::{after, before, items, position};
use crate::capability::sql::wit::Value;

/// Stands for a quoted name, or a value that is at most a name.
pub(super) const NAME: &str = "\u{1}";
/// Stands for a variable's text, which is outlined apart.
pub(super) const PIECE: &str = "\u{2}";
/// Stands for a quoted value.
const VALUE: &str = "''";

/// Functions that give a name, a number or a time, whatever they are given.
#[rustfmt::skip]
const GIVE_NAME: &[&str] = &[
    "array_length", "cardinality", "clock_timestamp", "count", "current_database", "date_part", "date_trunc", "extract",
    "length", "nextval", "now", "pg_get_serial_sequence", "quote_ident", "to_regclass",
];
/// Functions that give only text from their arguments.
#[rustfmt::skip]
const GIVE_ARGUMENTS: &[&str] = &[
    "array_agg", "array_append", "array_to_string", "btrim", "coalesce", "concat", "concat_ws", "format", "greatest",
    "least", "left", "lower", "lpad", "nullif", "rtrim", "string_agg", "trim", "upper",
];

static SPECIFIER: LazyLock<Regex> = LazyLock::new(|| super::regex(r"%(?:([0-9]+)\$)?[-0-9]*(?s:(.))"));

/// What the expressions of one routine can refer to.
pub(super) struct Scope<'a> {
    pub(super) routine: &'a Routine<'a>,
    /// What `$1` and so on stand for, if that is known.
    pub(super) parameters: &'a [Value],
    /// The columns of written tables that hold no text.
    pub(super) plain_columns: &'a [String],
    /// The variables that an outline has a [`PIECE`] for.
    pub(super) used: Vec<&'a str>,
}

impl<'a> Scope<'a> {
    /// Gives `None` if the text may be anything.
    pub(super) fn outline(&mut self, mut nodes: &'a [Node<'a>]) -> Option<String> {
        if let [Word("select" | "with"), ..] = nodes
            && position(nodes, &["union", "intersect", "except", "returning"]).is_none()
        {
            nodes = before(after(nodes, &["select"])?, &["from", "into"]);
        }
        let mut text = String::new();
        loop {
            nodes = match nodes {
                [] | [Word("order"), Word("by"), ..] => return Some(text),
                [Word("case" | "when"), ..] => after(nodes, &["then"])?,
                [Word("as"), Word(_), rest @ ..]
                | [Word("array" | "distinct" | "else" | "end" | "false" | "null" | "true"), rest @ ..]
                | [Symbol("|" | "," | "[" | "+" | "-" | "/"), rest @ ..] => rest,
                [Symbol("*"), Word(_) | Group(_), ..] => &nodes[1..],
                _ => {
                    let (operand, mut rest) = nodes.split_at(operand_length(nodes));
                    let mut is_plain = false;
                    while let [Symbol(":"), Symbol(":"), Word(kind), others @ ..] = rest {
                        is_plain |= PLAIN_TYPES.contains(kind);
                        rest = others;
                    }
                    text += &if is_plain { NAME.into() } else { self.operand(operand)? };
                    rest
                }
            };
        }
    }

    fn operand(&mut self, nodes: &'a [Node<'a>]) -> Option<String> {
        match nodes {
            [Text(text)] => Some(text.to_string()),
            [Group(inner)] => self.outline(inner),
            [Word(name), Group(arguments)] | [Word("pg_catalog"), _, Word(name), Group(arguments)] => {
                self.call(name, arguments)
            }
            [Parameter(number)] => match self.parameters.get(number.checked_sub(1)?)? {
                // Nothing has read the functions that it might call.
                Value::Text(text) => (!text.contains('(')).then(|| text.to_ascii_lowercase()),
                _ => Some(NAME.into()),
            },
            [Word("new" | "old"), _, Word(column)] => {
                self.plain_columns.iter().any(|plain| plain == column).then(|| NAME.into())
            }
            [Word(name)] if let Some(variable) = self.routine.variables.get(name) => {
                if variable.is_plain? {
                    return Some(NAME.into());
                }
                self.used.push(name);
                Some(PIECE.into())
            }
            [Word(number), ..] if number.starts_with(|first: char| first.is_ascii_digit()) => Some(NAME.into()),
            [Word("current_date" | "current_schema" | "current_timestamp" | "current_user" | "session_user")]
            | [
                Word("tg_argv" | "tg_name" | "tg_op" | "tg_relid" | "tg_relname" | "tg_table_name" | "tg_table_schema"),
            ] => Some(NAME.into()),
            _ => None,
        }
    }

    fn call(&mut self, name: &str, arguments: &'a [Node<'a>]) -> Option<String> {
        match name {
            "quote_literal" | "quote_nullable" => Some(VALUE.into()),
            "to_char" => self.outline(after(arguments, &[","])?).map(|pattern| pattern + NAME),
            "format" if let Some(template) = quoted(before(arguments, &[","])) => self.format(&template, arguments),
            _ if GIVE_NAME.contains(&name) => Some(NAME.into()),
            _ if GIVE_ARGUMENTS.contains(&name) => self.outline(arguments),
            _ => None,
        }
    }

    fn format(&mut self, template: &str, arguments: &'a [Node<'a>]) -> Option<String> {
        let arguments: Vec<_> = items(arguments).collect();
        let (mut text, mut copied, mut last, mut outlined) = (String::new(), 0, 0_usize, HashSet::new());
        for specifier in SPECIFIER.captures_iter(template) {
            text += &template[copied..specifier.get_match().start()];
            copied = specifier.get_match().end();
            if &specifier[2] != "%" {
                last = specifier.get(1).map_or(last.checked_add(1), |number| number.as_str().parse().ok())?;
            }
            match &specifier[2] {
                "%" => text += "%",
                "i" => text += NAME,
                "l" => text += VALUE,
                "s" if outlined.insert(last) => text += &self.outline(arguments.get(last)?)?,
                // A copy at each level of nesting would double the text.
                "s" => text += PIECE,
                _ => return None,
            }
        }
        Some(text + &template[copied..])
    }
}

/// The length of a name with its dots and arguments, or else 1.
fn operand_length(nodes: &[Node]) -> usize {
    let mut length = 1;
    loop {
        match nodes[length - 1..] {
            [Word(_), Symbol("."), Word(_), ..] => length += 2,
            [Word(_), Group(_), ..] => return length + 1,
            _ => return length,
        }
    }
}

/// The text of an expression that only joins strings.
fn quoted(nodes: &[Node]) -> Option<String> {
    let pieces = nodes.iter().map(|node| match node {
        Text(text) => Some(text.as_ref()),
        Symbol("|" | ":") | Word("text") => Some(""),
        _ => None,
    });
    pieces.collect()
}
