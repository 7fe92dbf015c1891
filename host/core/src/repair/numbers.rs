//! The digits of numbers as they were written, which parsing forgets.

use std::cell::OnceCell;
use std::collections::HashMap;

use serde_json::Number;

use super::syntax::{Place, scan};

/// The number literals in valid JSON text.
fn literals(json: &str) -> impl Iterator<Item = &str> {
    let mut next = 0;
    scan(json).filter_map(move |(at, c, place)| {
        if at < next || place != Place::Outside || !matches!(c, '-' | '0'..='9') {
            return None;
        }
        let rest = &json[at..];
        let len = rest.find(|c| !matches!(c, '0'..='9' | '-' | '+' | '.' | 'e' | 'E')).unwrap_or(rest.len());
        next = at + len;
        Some(&rest[..len])
    })
}

/// Whether every number in `json` keeps all its digits when it is parsed.
pub(super) fn parses_exactly(json: &str) -> bool {
    fn significant(literal: &str) -> String {
        let digits: String =
            literal.chars().take_while(|c| !matches!(c, 'e' | 'E')).filter(char::is_ascii_digit).collect();
        digits.trim_matches('0').to_owned()
    }
    literals(json).all(|literal| {
        literal.parse::<Number>().is_ok_and(|read| significant(&read.to_string()) == significant(literal))
    })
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
            for (read, literal) in literals(self.json).filter_map(|literal| Some((literal.parse().ok()?, literal))) {
                found.entry(read).or_insert(Some(literal)).take_if(|first| *first != literal);
            }
            found
        });
        found.get(number).copied().flatten().map(str::to_owned)
    }
}
