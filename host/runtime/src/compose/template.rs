//! A step's arguments with `${name.path}` in them. They are parsed once, so nothing that is filled in is ever expanded.

use std::fmt;

use serde_json::{Map, Value};
use toolcell_core::text::{brief, json_len, list, shorten};

use super::error::StepError;

/// The name by which a step refers to the composite's own arguments.
pub(super) const INPUT: &str = "input";

pub(super) enum Template {
    Literal(Value),
    /// A string that is one reference and nothing else, and so takes its value's type.
    Whole(Reference),
    Text(Vec<Piece>),
    Array(Vec<Template>),
    Object(Vec<(String, Template)>),
}

pub(super) enum Piece {
    Literal(String),
    Reference(Reference),
}

pub(super) struct Reference {
    pub(super) name: String,
    pub(super) path: Vec<String>,
}

pub(super) fn is_name(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-'))
}

impl Template {
    pub(super) fn parse(value: &Value) -> Result<Self, StepError> {
        Ok(match value {
            Value::String(text) if text.contains("${") => match <[Piece; 1]>::try_from(pieces(text)?) {
                Ok([Piece::Reference(only)]) => Self::Whole(only),
                Ok([Piece::Literal(text)]) => Self::Literal(text.into()),
                Err(pieces) => Self::Text(pieces),
            },
            Value::Array(items) => Self::Array(items.iter().map(Self::parse).collect::<Result<_, _>>()?),
            Value::Object(members) => {
                let member = |(key, value): (&String, _)| Ok((key.clone(), Self::parse(value)?));
                Self::Object(members.iter().map(member).collect::<Result<_, StepError>>()?)
            }
            other => Self::Literal(other.clone()),
        })
    }

    pub(super) fn each_reference(
        &self,
        check: &mut impl FnMut(&Reference) -> Result<(), StepError>,
    ) -> Result<(), StepError> {
        match self {
            Self::Literal(_) => Ok(()),
            Self::Whole(reference) => check(reference),
            Self::Text(pieces) => pieces.iter().try_for_each(|piece| match piece {
                Piece::Reference(reference) => check(reference),
                Piece::Literal(_) => Ok(()),
            }),
            Self::Array(items) => items.iter().try_for_each(|item| item.each_reference(check)),
            Self::Object(members) => members.iter().try_for_each(|(_, member)| member.each_reference(check)),
        }
    }

    /// The arguments, with at most `limit` bytes filled in. If there is an input, a member that is just an optional
    /// part of it is left out when that part was.
    pub(super) fn fill<'a>(
        &self,
        value_of: &dyn Fn(&str) -> Option<&'a Value>,
        has_input: bool,
        limit: u64,
    ) -> Result<Value, StepError> {
        Filler { value_of, has_input, limit, filled: 0 }.fill(self)
    }
}

struct Filler<'a, 'f> {
    value_of: &'f dyn Fn(&str) -> Option<&'a Value>,
    has_input: bool,
    limit: u64,
    filled: u64,
}

impl<'a> Filler<'a, '_> {
    fn fill(&mut self, template: &Template) -> Result<Value, StepError> {
        Ok(match template {
            Template::Literal(value) => value.clone(),
            Template::Whole(reference) => self.take(reference)?.clone(),
            Template::Text(pieces) => {
                pieces.iter().map(|piece| self.text(piece)).collect::<Result<String, _>>()?.into()
            }
            Template::Array(items) => items.iter().map(|item| self.fill(item)).collect::<Result<_, _>>()?,
            Template::Object(members) => {
                let mut object = Map::new();
                for (key, member) in members {
                    if !self.is_absent_input(member) {
                        object.insert(key.clone(), self.fill(member)?);
                    }
                }
                object.into()
            }
        })
    }

    fn is_absent_input(&self, member: &Template) -> bool {
        matches!(member, Template::Whole(part) if self.has_input && part.name == INPUT && self.look_up(part).is_err())
    }

    fn text(&mut self, piece: &Piece) -> Result<String, StepError> {
        Ok(match piece {
            Piece::Literal(text) => text.clone(),
            Piece::Reference(reference) => match self.take(reference)? {
                Value::String(text) => text.clone(),
                other => other.to_string(),
            },
        })
    }

    /// Counts before it copies, since a short template can name a large value many times.
    fn take(&mut self, reference: &Reference) -> Result<&'a Value, StepError> {
        let value = self.look_up(reference)?;
        self.filled += json_len(value);
        if self.filled > self.limit {
            return Err(StepError::TooLarge(self.limit));
        }
        Ok(value)
    }

    fn look_up(&self, reference: &Reference) -> Result<&'a Value, StepError> {
        let root =
            (self.value_of)(&reference.name).ok_or_else(|| StepError::NoValue { reference: reference.to_string() })?;
        reference.path.iter().try_fold(root, |value, key| {
            value.get(key).or_else(|| value.get(key.parse::<usize>().ok()?)).ok_or_else(|| {
                let found = match value {
                    Value::Object(members) if !members.is_empty() => {
                        format!("an object with {}", list(members.keys(), "and"))
                    }
                    Value::Array(items) => format!("an array of {}", items.len()),
                    other => brief(other),
                };
                StepError::NoKey { reference: reference.to_string(), key: key.clone(), found }
            })
        })
    }
}

fn pieces(mut text: &str) -> Result<Vec<Piece>, StepError> {
    let (mut pieces, mut literal) = (Vec::new(), String::new());
    while let Some((before, after)) = text.split_once("${") {
        // Before a `{`, each `$$` is one `$`, and a `$` that is left over starts a reference.
        let start = before.trim_end_matches('$');
        let dollars = before.len() - start.len() + 1;
        literal.push_str(start);
        literal.extend(std::iter::repeat_n('$', dollars / 2));
        if dollars.is_multiple_of(2) {
            literal.push('{');
            text = after;
            continue;
        }
        let (inside, rest) = after.split_once('}').ok_or(StepError::Unclosed)?;
        pieces.extend((!literal.is_empty()).then(|| Piece::Literal(std::mem::take(&mut literal))));
        pieces.push(Piece::Reference(Reference::parse(inside)?));
        text = rest;
    }
    literal.push_str(text);
    pieces.extend((!literal.is_empty()).then_some(Piece::Literal(literal)));
    Ok(pieces)
}

impl Reference {
    /// Reads `name.key.0`, or `name.key[0]` as models often write it.
    fn parse(text: &str) -> Result<Self, StepError> {
        let dotted = text.trim().replace('[', ".").replace(']', "");
        let mut parts = dotted.split('.').map(str::to_owned);
        let reference = Self { name: parts.next().unwrap_or_default(), path: parts.collect() };
        if is_name(&reference.name) && reference.path.iter().all(|key| !key.is_empty()) {
            return Ok(reference);
        }
        Err(StepError::Malformed(text.to_owned()))
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let dotted = self.path.iter().fold(self.name.clone(), |dotted, key| dotted + "." + key);
        write!(f, "${{{}}}", shorten(&dotted, 100))
    }
}
