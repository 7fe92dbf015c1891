//! Finds the numbers that would reach a tool as other numbers than were sent.
//!
//! A parsed number is a 64-bit integer or a 64-bit float, and the parser rounds whatever is neither.

use serde_json::{Number, Value};

use super::numbers::{FLOATS_SKIP_FROM, Loss, losses};
use super::shape::{Guide, Step};
use crate::schema::Violation;
use crate::text::shorten;

/// Integers in this range are parsed as integers.
const PARSED_WHOLE: std::ops::Range<f64> = i64::MIN as f64 + 1024.0..u64::MAX as f64;
const MAX_FOUND: usize = 20;

/// A number that is changed, or may have been.
pub(super) struct Changed {
    pub(super) at: Violation,
    /// The float that a fraction is rounded to, if that is the only change.
    pub(super) rounded_to: Option<Number>,
}

/// The changed numbers in `value`, which passes `schema`. It was read from the text `json`, unless that is `None`.
pub(super) fn changed_numbers<'s>(value: &Value, json: Option<&str>, schema: &'s Value) -> Vec<Changed> {
    if !any_float(value, &|_| true) {
        return Vec::new();
    }
    let losses = json.map(losses).unwrap_or_default();
    let is_suspect = |number: &Number| losses.contains_key(number) || magnitude(number) >= FLOATS_SKIP_FROM;
    if !any_float(value, &is_suspect) {
        return Vec::new();
    }
    let guide = Guide::new(schema);
    let judge = |number: &Number, schemas: &[&'s Value]| {
        let takes = |kind| schemas.iter().any(|schema| guide.names_type(schema, kind));
        let may_have_been_digits =
            json.is_none() && number.as_f64().is_some_and(|float| !PARSED_WHOLE.contains(&float));
        match losses.get(number) {
            Some((literal, loss)) => Some((
                format!("must fit in 64 bits, and {} would become {number}", shorten(literal, 60)),
                (*loss == Loss::FractionDigits).then(|| number.clone()),
            )),
            None if !takes("number") && (takes("integer") || may_have_been_digits) => {
                Some((format!("must fit in 64 bits and be written in digits alone, not {number}"), None))
            }
            None => None,
        }
    };

    let (mut found, mut rounded) = (Vec::new(), 0);
    let mut path = Vec::new();
    visit(&guide, value, &[schema], &mut path, &mut |number, schemas, path| {
        let Some((message, rounded_to)) = is_suspect(number).then(|| judge(number, schemas)).flatten() else { return };
        // Roundings have room of their own, so that many of them cannot hide a refusal.
        let alike = if rounded_to.is_some() { rounded } else { found.len() - rounded };
        if alike < MAX_FOUND {
            rounded += usize::from(rounded_to.is_some());
            found.push(Changed { at: Violation { path: pointer(path), message }, rounded_to });
        }
    });
    found
}

fn magnitude(number: &Number) -> f64 {
    number.as_f64().unwrap_or_default().abs()
}

fn any_float(value: &Value, is_wanted: &dyn Fn(&Number) -> bool) -> bool {
    match value {
        Value::Number(number) => number.is_f64() && is_wanted(number),
        Value::Array(items) => items.iter().any(|item| any_float(item, is_wanted)),
        Value::Object(members) => members.values().any(|member| any_float(member, is_wanted)),
        _ => false,
    }
}

fn pointer(path: &[Step<'_>]) -> String {
    path.iter().fold(String::new(), |parent, step| step.below(&parent))
}

/// Calls `found` with each float in `value`, the schemas of which it must pass one, and its path.
fn visit<'s, 'v>(
    guide: &Guide<'s>,
    value: &'v Value,
    schemas: &[&'s Value],
    path: &mut Vec<Step<'v>>,
    found: &mut impl FnMut(&Number, &[&'s Value], &[Step<'v>]),
) {
    let members = value.as_object().into_iter().flatten().map(|(key, member)| (Step::Key(key), member));
    let items = value.as_array().into_iter().flatten().enumerate().map(|(index, item)| (Step::Index(index), item));
    match value {
        Value::Number(number) if number.is_f64() => found(number, schemas, path),
        Value::Array(_) | Value::Object(_) => {
            let shape = guide.shape(schemas, value);
            for (step, child) in members.chain(items) {
                path.push(step);
                visit(guide, child, &shape.child(step).unwrap_or_default(), path, found);
                path.pop();
            }
        }
        _ => {}
    }
}
