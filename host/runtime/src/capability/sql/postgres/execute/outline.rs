//! Works out the text of an expression, as far as the code tells it.

use std::cell::Cell;
use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use super::pattern::regex;
use super::tree::Node::{self, Group, Parameter, Symbol, Text, Word};
use super::tree::{after, before, items, selected};
use super::unread::Unread;
use super::variables::{PLAIN_TYPES, Place, Source, Variables};
use crate::capability::sql::wit::Value;

/// Stands for a name or a number that the code does not tell.
pub(super) const NAME: &str = "\u{1}";
/// Stands for a variable's text, which is outlined apart.
pub(super) const PIECE: &str = "\u{2}";
/// Stands for a function's name and types, which a query would call.
pub(super) const SIGNATURE: &str = "\u{3}";
/// Stands for a quoted value.
const VALUE: &str = "''";

/// Variables and functions that give a name, a number or a time. A trigger's arguments are read with its definition.
#[rustfmt::skip]
const GIVE_NAME: &[&str] = &[
    "abs", "array_length", "cardinality", "ceil", "clock_timestamp", "count", "current_database", "current_date",
    "current_role", "current_schema", "current_timestamp", "current_user", "date_part", "date_trunc", "extract",
    "floor", "format_type", "generate_series", "length", "localtimestamp", "make_date", "md5", "mod", "nextval", "now",
    "pg_backend_pid", "pg_get_function_identity_arguments", "pg_get_serial_sequence", "quote_ident", "round",
    "session_user", "sum", "tg_argv", "tg_name", "tg_op", "tg_relid", "tg_relname", "tg_table_name", "tg_table_schema",
    "to_regclass",
];
const GIVE_DEFINITION: &[&str] =
    &["pg_get_constraintdef", "pg_get_functiondef", "pg_get_indexdef", "pg_get_triggerdef"];
/// Functions that give only text from their arguments.
#[rustfmt::skip]
const GIVE_ARGUMENTS: &[&str] = &[
    "array_agg", "array_append", "array_to_string", "cast", "coalesce", "concat", "concat_ws", "format", "greatest",
    "least", "lower", "max", "min", "nullif", "repeat", "string_agg", "unnest", "upper",
];
/// Functions that give a part of it.
const CUT: &[&str] = &["btrim", "left", "lpad", "ltrim", "right", "rtrim", "split_part", "substr", "substring", "trim"];
/// These add no text to an expression.
#[rustfmt::skip]
const SKIPPED: &[&str] = &[
    "%", "+", ",", "-", "/", "[", "array", "both", "distinct", "else", "end", "false", "for", "from", "leading", "null",
    "precision", "trailing", "true", "|",
];

static SPECIFIER: LazyLock<Regex> = LazyLock::new(|| regex(r"%(?:([0-9]+)\$)?[-0-9]*(?s:(.))"));

/// What the expressions of one routine can refer to.
pub(super) struct Scope<'a> {
    pub(super) variables: &'a Variables<'a>,
    /// The query's parameters, if the routine is its statement.
    pub(super) values: &'a [Value],
    /// The columns that hold a name or no text, in each table that the query used.
    pub(super) plain_columns: &'a HashSet<String>,
    /// How much more text may be made. A parameter or an argument may be repeated at each level of nesting.
    pub(super) bytes_left: &'a Cell<usize>,
    /// What an outline has a [`PIECE`] for.
    pub(super) used: Vec<Place<'a>>,
}

impl<'a> Scope<'a> {
    pub(super) fn outline(&mut self, nodes: &'a [Node<'a>]) -> Result<String, Unread> {
        let (mut text, mut nodes) = (String::new(), selected(nodes).unwrap_or(nodes));
        self.spend(nodes.len())?;
        loop {
            nodes = match nodes {
                [] | [Word("order"), Word("by"), ..] => return Ok(text),
                [Word("case" | "when"), ..] => {
                    // Any one branch may be left out.
                    text += PIECE;
                    after(nodes, &["then"]).ok_or_else(|| Unread::part(&nodes[..1]))?
                }
                [Word("as"), Word(_), rest @ ..] | [Word("filter"), Group(_), rest @ ..] => rest,
                [Word(kind), Text(_), rest @ ..] if PLAIN_TYPES.contains(kind) => rest,
                [Word(word) | Symbol(word), rest @ ..] if SKIPPED.contains(word) => rest,
                [Symbol("*"), Word(_) | Group(_), ..] => &nodes[1..],
                _ => {
                    let (operand, mut rest) = nodes.split_at(operand_length(nodes));
                    let mut cast = None;
                    while let [Symbol(":"), Symbol(":"), Word(kind), others @ ..] = rest {
                        (cast, rest) = (cast.or(outline_of_type(kind)), others);
                    }
                    let part = cast.map_or_else(|| self.operand(operand), Ok)?;
                    self.spend(part.len())?;
                    text += &part;
                    rest
                }
            };
        }
    }

    fn spend(&self, bytes: usize) -> Result<(), Unread> {
        self.bytes_left.set(self.bytes_left.get().checked_sub(bytes).ok_or(Unread::Size)?);
        Ok(())
    }

    fn operand(&mut self, nodes: &'a [Node<'a>]) -> Result<String, Unread> {
        let is_plain = |name| self.variables.is_plain(name);
        let place = match *nodes {
            [Text(ref text)] => return Ok(text.to_string()),
            [Group(ref inner)] => return self.outline(inner),
            [Word(name), Group(ref arguments)] | [Word("pg_catalog"), _, Word(name), Group(ref arguments)] => {
                return self.call(name, arguments).unwrap_or_else(|| Err(Unread::part(nodes)));
            }
            [Parameter(number)] if let Some(&name) = self.variables.parameters.get(number.wrapping_sub(1)) => {
                if is_plain(name) == Some(true) {
                    return Ok(NAME.into());
                }
                (name, None)
            }
            [Parameter(number)] => {
                return match self.values.get(number.wrapping_sub(1)) {
                    // Nothing has read the functions that it might call.
                    Some(Value::Text(text)) if !text.contains('(') => Ok(text.to_ascii_lowercase() + NAME),
                    Some(Value::Text(_)) => Err(Unread::Bracket(number)),
                    None => Err(Unread::part(nodes)),
                    Some(_) => Ok(NAME.into()),
                };
            }
            [Word(number), ..] if number.starts_with(|first: char| first.is_ascii_digit()) => return Ok(number.into()),
            [Word(name)] if is_plain(name) == Some(false) => (name, None),
            [Word(name)] if is_plain(name) == Some(true) || GIVE_NAME.contains(&name) => return Ok(NAME.into()),
            [Word(name), _, Word(field)] if self.variables.knows_field(name, field) => (name, Some(field)),
            [.., Word(column)] if self.plain_columns.contains(column) => return Ok(NAME.into()),
            _ => return Err(Unread::part(nodes)),
        };
        self.used.push(place);
        Ok(PIECE.into())
    }

    /// Gives `None` if the function is not known.
    fn call(&mut self, name: &str, arguments: &'a [Node<'a>]) -> Option<Result<String, Unread>> {
        Some(match (name, arguments) {
            ("cast", [.., Word("as"), Word(kind)]) if let Some(outline) = outline_of_type(kind) => Ok(outline),
            ("chr", [Word("9" | "10" | "13")]) => Ok("\n".into()),
            ("to_char", _) => self.outline(after(arguments, &[","])?).map(|pattern| pattern + NAME),
            ("quote_literal" | "quote_nullable", _) => Ok(VALUE.into()),
            ("replace", [.., Symbol(","), Text(_)]) => self.cut(arguments)?,
            ("format", _) if let Some(template) = self.fixed_text(before(arguments, &[","])) => {
                self.format(&template, arguments)
            }
            _ if GIVE_NAME.contains(&name) => Ok(NAME.into()),
            _ if GIVE_DEFINITION.contains(&name) => Ok("definition".into()),
            _ if CUT.contains(&name) => self.cut(arguments)?,
            _ if GIVE_ARGUMENTS.contains(&name) => self.outline(arguments),
            _ => return None,
        })
    }

    /// Gives `None` if what is cut away may be what made the text harmless.
    fn cut(&mut self, arguments: &'a [Node<'a>]) -> Option<Result<String, Unread>> {
        let cuts_local = |node: &Node| matches!(node, Text(text) if matches!(text.trim(), "local" | "true"));
        match self.outline(arguments) {
            Ok(text) if text.contains(['\'', '"']) || text.split_whitespace().any(|word| word == "local") => None,
            Ok(_) if arguments.iter().any(cuts_local) => None,
            outline => Some(outline),
        }
    }

    fn format(&mut self, template: &str, arguments: &'a [Node<'a>]) -> Result<String, Unread> {
        self.spend(template.len() + arguments.len())?;
        let arguments: Vec<_> = items(arguments).collect();
        let (mut text, mut copied, mut last) = (String::new(), 0, 0_usize);
        for specifier in SPECIFIER.captures_iter(template) {
            text += &template[copied..specifier.get_match().start()];
            copied = specifier.get_match().end();
            if &specifier[2] != "%" {
                last = specifier.get(1).map_or(last.saturating_add(1), |at| at.as_str().parse().unwrap_or(usize::MAX));
            }
            match (&specifier[2], arguments.get(last)) {
                ("%", _) => text += "%",
                ("i", _) => text += NAME,
                ("l", _) => text += VALUE,
                ("s", Some(argument)) => text += &self.outline(argument)?,
                _ => return Err(Unread::Part(specifier[0].into())),
            }
        }
        Ok(text + &template[copied..])
    }

    /// The text of strings that are joined, or of a variable that only ever holds such text.
    fn fixed_text(&self, mut nodes: &'a [Node<'a>]) -> Option<String> {
        if let [Word(name)] = nodes
            && let [Source::Expression(value)] = *self.variables.sources((name, None))
        {
            self.spend(value.len()).ok()?;
            nodes = value;
        }
        let pieces = nodes.iter().map(|node| match node {
            Text(text) => Some(text.as_ref()),
            Symbol("|" | ":") | Word("text") => Some(""),
            _ => None,
        });
        pieces.collect()
    }
}

fn outline_of_type(kind: &str) -> Option<String> {
    if kind == "regprocedure" { Some(SIGNATURE.into()) } else { PLAIN_TYPES.contains(&kind).then(|| NAME.into()) }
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
