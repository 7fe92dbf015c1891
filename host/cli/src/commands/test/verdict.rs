//! Compares a result with what its case expects.

use std::time::Duration;

use serde_json::Value;
use similar::TextDiff;
use toolcell::ToolResult;
use toolcell_core::text::shorten;

use super::cases::Case;
use super::json::{Json, canonical, trim_to};

/// The most characters that one quotation or diff shows.
const MAX_SHOWN: usize = 8_000;
const CONTEXT_LINES: usize = 3;
/// Past this, the diff is right but may not be the shortest.
const DIFF_TIMEOUT: Duration = Duration::from_secs(1);

/// Each way in which `result` falls short, in one or more lines.
pub(super) fn faults(case: &Case, result: &ToolResult) -> Vec<String> {
    let (text, error) = (result.text(), result.error.as_ref().map(|error| error.kind));
    if error != case.error {
        // The other checks would only repeat this.
        let [expected, got] = [case.error, error].map(|kind| kind.map_or("success", |kind| kind.as_str()));
        return vec![format!("expected {expected}, but got {got}:{}", quote(&text))];
    }

    let mut faults = Vec::from_iter(case.text.as_ref().and_then(|expected| diff("the text", expected, &text)));
    let missing = Vec::from_iter(case.contains.iter().filter(|piece| !text.contains(piece.as_str())));
    if !missing.is_empty() {
        faults.push(format!("the text lacks {missing:?}:{}", quote(&text)));
    }
    for (expected, is_partial) in [(&case.structured, false), (&case.includes, true)] {
        match (expected, &result.structured) {
            (Some(Json(expected)), Some(got)) => faults.extend(value_diff(expected, got.clone(), is_partial)),
            (Some(_), None) => faults.push(format!("there is no structured value, only text:{}", quote(&text))),
            (None, _) => {}
        }
    }
    if let Some(ceiling) = case.max_fuel.filter(|&ceiling| result.usage.fuel > ceiling) {
        faults.push(format!("it burnt {} fuel, and max_fuel is {ceiling}", result.usage.fuel));
    }
    faults
}

fn value_diff(expected: &Value, mut got: Value, is_partial: bool) -> Option<String> {
    if is_partial {
        trim_to(&mut got, expected);
    }
    diff("the structured value", &canonical(expected.clone()), &canonical(got))
}

fn diff(what: &str, expected: &str, got: &str) -> Option<String> {
    if expected == got {
        return None;
    }
    // Split this way, a final newline or a carriage return stays in sight.
    let [expected, got] = [expected, got].map(|text| Vec::from_iter(text.split('\n')));
    let diff = TextDiff::configure().timeout(DIFF_TIMEOUT).diff_slices(&expected, &got);
    let hunks = diff.grouped_ops(CONTEXT_LINES).into_iter().map(|hunk| {
        let changes = hunk.iter().flat_map(|operation| diff.iter_changes(operation));
        changes.map(|change| format!("\n{} {}", change.tag(), change.value())).collect::<String>()
    });
    Some(format!("{what} differs (- expected, + got):{}", shorten(&Vec::from_iter(hunks).join("\n…"), MAX_SHOWN)))
}

pub(super) fn quote(text: &str) -> String {
    shorten(text, MAX_SHOWN).split('\n').map(|line| format!("\n| {line}")).collect()
}
