//! The digits of numbers as they were written, which parsing forgets.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::collections::HashMap;

use serde_json::Number;

use super::syntax::{Place, scan};

/// From here on, not every integer is a float.
pub(super) const FLOATS_SKIP_FROM: f64 = (1_u64 << 53) as f64;

/// The number literals in valid JSON text, each with its offset.
fn literals(json: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut next = 0;
    scan(json).filter_map(move |(at, c, place)| {
        if at < next || place != Place::Outside || !matches!(c, '-' | '0'..='9') {
            return None;
        }
        let rest = &json[at..];
        let len = rest.find(|c| !matches!(c, '0'..='9' | '-' | '+' | '.' | 'e' | 'E')).unwrap_or(rest.len());
        next = at + len;
        Some((at, &rest[..len]))
    })
}

/// What parsing takes from a number.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Loss {
    /// The digits past those that a float holds, all of them after the point.
    FractionDigits,
    /// Digits before the point, or all there are.
    Value,
}

fn loss(literal: &str) -> Option<(Number, Loss)> {
    fn significant(literal: &str) -> String {
        let digits: String =
            literal.chars().take_while(|c| !matches!(c, 'e' | 'E')).filter(char::is_ascii_digit).collect();
        digits.trim_matches('0').to_owned()
    }
    // A float holds any 15 digits.
    if literal.len() <= 15 && !literal.contains(['e', 'E']) {
        return None;
    }
    let read = literal.parse::<Number>().ok().filter(Number::is_f64)?;
    let (float, sent) = (read.as_f64()?.abs(), significant(literal));
    // C's `%.17g` writes 0.1 as 0.10000000000000001, and means the same float.
    let is_longer_form =
        || float < FLOATS_SKIP_FROM && sent.len() <= 17 && sent == significant(&format!("{float:.16e}"));
    if sent == significant(&read.to_string()) || is_longer_form() {
        return None;
    }
    Some((read, if float == 0.0 || float >= FLOATS_SKIP_FROM { Loss::Value } else { Loss::FractionDigits }))
}

/// Each float that a number in `json` is changed into, with that number as it was written.
pub(super) fn losses(json: &str) -> HashMap<Number, (&str, Loss)> {
    literals(json).filter_map(|(_, literal)| loss(literal).map(|(read, loss)| (read, (literal, loss)))).collect()
}

/// Whether every number in `json` keeps all its digits when it is parsed.
pub(super) fn parses_exactly(json: &str) -> bool {
    literals(json).all(|(_, literal)| loss(literal).is_none())
}

/// `json` with quotes around each number that parsing would change by more than the last digits of a fraction.
pub fn quote_inexact_numbers(json: &str) -> Cow<'_, str> {
    let (mut quoted, mut copied) = (String::new(), 0);
    // A result may hold many ordinary fractions, which need not be parsed to be cleared.
    let is_ordinary = |literal: &str| {
        literal.len() < 32 && !literal.contains(['e', 'E']) && literal.find('.').is_some_and(|at| at < 16)
    };
    let changes = |literal: &str| !is_ordinary(literal) && matches!(loss(literal), Some((_, Loss::Value)));
    for (at, literal) in literals(json).filter(|(_, literal)| changes(literal)) {
        quoted.extend([&json[copied..at], "\"", literal, "\""]);
        copied = at + literal.len();
    }
    if copied == 0 { json.into() } else { (quoted + &json[copied..]).into() }
}

/// Finds how the numbers in one JSON text were written.
pub(super) struct Spellings<'a> {
    json: &'a str,
    /// `None` for a number that was written in two ways.
    found: OnceCell<HashMap<Number, Option<&'a str>>>,
}

impl<'a> Spellings<'a> {
    /// `json` is empty for arguments that came already parsed.
    pub(super) fn new(json: &'a str) -> Self {
        Self { json, found: OnceCell::new() }
    }

    pub(super) fn of(&self, number: &Number) -> Option<String> {
        // JSON has only one way to write an integer.
        if !number.is_f64() {
            return Some(number.to_string());
        }
        let found = self.found.get_or_init(|| {
            let mut found = HashMap::new();
            for (read, literal) in literals(self.json).filter_map(|(_, literal)| Some((literal.parse().ok()?, literal)))
            {
                found.entry(read).or_insert(Some(literal)).take_if(|first| *first != literal);
            }
            found
        });
        found.get(number).copied().flatten().map(str::to_owned)
    }
}
