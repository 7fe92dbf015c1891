//! Calls tools side by side, and gives a file to a script.

use toolcell_sdk::serde_json::value::RawValue;
use toolcell_sdk::{Result, Value, data, parallel, tool};

/// Makes each call, as `[tool, arguments]`. Gives each one's text, or the kind of its error.
#[tool]
fn all(calls: Vec<(String, Value)>) -> Vec<String> {
    let describe = |reply: Result<toolcell_sdk::Reply>| {
        reply.map_or_else(|error| error.kind().unwrap_or("?").into(), |reply| reply.text())
    };
    parallel::call_all(calls).into_iter().map(describe).collect()
}

#[data]
struct Json(#[schemars(with = "Value")] Box<RawValue>);

/// Gives a file as text.
#[tool]
fn load_text(path: String) -> Result<String> {
    Ok(std::fs::read_to_string(path)?)
}

/// Gives a file of JSON as its structured result.
#[tool]
fn load_json(path: String) -> Result<Json> {
    Ok(Json(RawValue::from_string(load_text(path)?)?))
}

toolcell_sdk::export!(all, load_text, load_json);
