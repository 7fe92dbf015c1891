//! Calls other tools and sends events, as it is told.

use std::hint::black_box;
use std::time::Duration;

use toolcell_sdk::events::{self, LogLevel};
use toolcell_sdk::{Reply, Result, Value, call, json, tool};

/// Calls a tool and gives its result.
#[tool]
fn forward(tool: String, arguments: Value) -> Result<Reply> {
    call(&tool, arguments)
}

/// Calls a tool `times` times, whatever comes of it. Gives each call's text, or the kind of its error.
#[tool]
fn repeat(tool: String, arguments: Value, times: u32) -> Vec<String> {
    let once =
        |_| call(&tool, &arguments).map_or_else(|error| error.kind().unwrap_or("?").into(), |reply| reply.text());
    (0..times).map(once).collect()
}

/// Calls itself `levels` deep, and counts the way back up.
#[tool]
fn descend(levels: u32) -> Result<u32> {
    match levels {
        0 => Ok(0),
        _ => Ok(call("descend", json!({"levels": levels - 1}))?.value::<u32>()? + 1),
    }
}

/// Computes for a while.
#[tool]
fn burn(rounds: u64) {
    for round in 0..rounds {
        black_box(round);
    }
}

/// Sleeps.
#[tool]
fn nap(ms: u64) {
    std::thread::sleep(Duration::from_millis(ms));
}

/// Gives `value` as its structured result.
#[tool]
fn mirror(value: Value) -> Value {
    value
}

/// Fails with this message.
#[tool]
fn fail(message: String) -> Result<()> {
    Err(message.into())
}

/// Sends one event of each kind, and then calls the tool `then`, if there is one.
#[tool]
fn narrate(text: String, then: Option<String>) -> Result<String> {
    events::log(LogLevel::Warning, &text);
    events::progress(f64::NAN, None, None);
    events::progress(1.0, Some(2.0), Some(&text));
    events::chunk(&text);
    then.map(|tool| call(&tool, json!({}))).transpose()?;
    Ok("told".into())
}

/// Sends the numbers below `count` as chunks, and calls the tool `after_each` after each.
#[tool]
fn count_aloud(count: u32, after_each: Option<String>) -> Result<u32> {
    for number in 0..count {
        events::chunk(&number.to_string());
        after_each.as_ref().map(|tool| call(tool, json!({}))).transpose()?;
    }
    Ok(count)
}

toolcell_sdk::export!(forward, repeat, descend, burn, nap, mirror, fail, narrate, count_aloud);
