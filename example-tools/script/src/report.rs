//! What the model reads of a script's ending.

use toolcell_sdk::{Result, ToolError, Value};

use crate::engine::Ending;
use crate::source::SyntaxError;

// The host cuts an error at 1,500 characters, and adds the calls that had run.
const MAX_ERROR_CHARS: usize = 500;
const MAX_LINE_CHARS: usize = 80;
const MAX_LINES: usize = 3;
const MAX_LOG_CHARS: usize = 300;

pub(crate) fn syntax_error(code: &str, SyntaxError { message, offset }: &SyntaxError) -> ToolError {
    let line = code.bytes().take(*offset).filter(|byte| *byte == b'\n').count() + 1;
    ToolError::new(format!("SyntaxError: {}{}", start_of(message, MAX_ERROR_CHARS), place(code, line)))
        .suggestion("Nothing ran. Correct the script and send it again.")
}

/// The result's value as JSON, and the blocks of text that go with it.
pub(crate) fn result(code: &str, Ending { json, error, stack, log }: Ending) -> Result<(String, Vec<String>)> {
    if let Some(error) = error {
        return Err(failure(code, &error, &stack.unwrap_or_default(), &log));
    }
    let logged = format!("Logged:\n{log}");
    Ok(match json {
        None if log.is_empty() => {
            (Value::from("The script ended with no `return` and logged nothing.").to_string(), vec![])
        }
        None => (Value::from(logged).to_string(), vec![]),
        Some(json) if log.is_empty() => (json, vec![]),
        // The SDK makes a block of these two itself.
        Some(json) if json.starts_with('"') || json == "null" => (json, vec![logged]),
        Some(json) => (json.clone(), vec![json, logged]),
    })
}

fn failure(code: &str, error: &str, stack: &str, log: &str) -> ToolError {
    let mut lines: Vec<usize> = stack.lines().filter_map(line_in_script).collect();
    lines.dedup();
    let mut message = start_of(error, MAX_ERROR_CHARS);
    message.extend(lines.into_iter().take(MAX_LINES).map(|line| place(code, line)));
    if !log.is_empty() {
        let cut = log.char_indices().rev().nth(MAX_LOG_CHARS).map(|(at, _)| format!("…{}", &log[at..]));
        message += &format!("\nLogged:\n{}", cut.as_deref().unwrap_or(log));
    }
    let failure = ToolError::new(message);
    match error.split_once(':') {
        Some(("ReferenceError", _)) => failure.suggestion(
            "A tool is called as `await tools.NAME(arguments)`. There is no fetch, require, Intl, crypto or Node.js API.",
        ),
        Some(("RangeError", what)) if what.contains("call stack") => failure.suggestion("Use a loop, not recursion."),
        _ => failure,
    }
}

/// The 3 of `at total (script:3:14)`.
fn line_in_script(frame: &str) -> Option<usize> {
    frame.rsplit_once("script:")?.1.split([':', ')']).next()?.parse().ok()
}

/// Nothing for the line that closes the script's wrapper.
fn place(code: &str, line: usize) -> String {
    let text = code.split('\n').nth(line.saturating_sub(1));
    text.map(|text| format!("\n  at line {line}: {}", start_of(text.trim(), MAX_LINE_CHARS))).unwrap_or_default()
}

fn start_of(text: &str, max_chars: usize) -> String {
    text.char_indices().nth(max_chars).map_or_else(|| text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}
