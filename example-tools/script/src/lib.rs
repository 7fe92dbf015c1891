//! Runs a model's own JavaScript or TypeScript, which may call the tools in this component's `calls` grant.

mod engine;
mod host;
mod report;
mod source;
mod strip;
mod url;

use toolcell_sdk::serde_json::value::RawValue;
use toolcell_sdk::{Result, ToolOutput, data, tool};

/// JSON text, kept as it is so that no number is rounded.
#[data]
struct Json(#[schemars(with = "toolcell_sdk::Value")] Box<RawValue>);

/// Run a script that calls other tools, and get back only what it returns and logs. Use it to make many calls in one
/// turn, or to filter, join or count large results.
///
/// `await tools.NAME(arguments)` gives the tool's structured value, or else its text. An integer past 2^53 comes as a
/// BigInt. A failed call throws an error with `kind` and `message`. `Promise.all` runs calls side by side.
/// Long text comes in pages and rows may be truncated, as in a direct call, so check before you count.
///
/// There are console, URL, URLSearchParams, TextEncoder, TextDecoder and setTimeout. There is no fetch, import, Intl,
/// crypto or Node.js API, and nothing is kept between scripts. The time zone is UTC.
///
/// {{callable_tools}}
#[tool]
fn run_script(
    /// JavaScript or TypeScript, with `await` and `return` at the top level.
    code: String,
) -> Result<ToolOutput<Json>> {
    let javascript = source::to_javascript(&code).map_err(|fault| report::syntax_error(&code, &fault))?;
    let ending = engine::run(javascript)?;
    let (json, blocks) = report::result(&code, ending)?;
    Ok(blocks.into_iter().fold(ToolOutput::of(Json(RawValue::from_string(json)?)), ToolOutput::text))
}

toolcell_sdk::export!(run_script);
