//! Picks values out of JSON with JSONPath. It needs no grants.

use serde_json_path::JsonPath;
use toolcell_sdk::{Result, ToolError, Value, serde_json, tool};

/// Select values from a JSON document with JSONPath (RFC 9535), and return the list of matches.
///
/// Examples: `$.items[0].name`, `$.items[*].price`, `$.items[-2:]`, `$..id`, `$.items[?@.price < 10 && @.in_stock == true]`.
/// Filters may use length(), count() and value(), but no regular expressions.
#[tool(read_only, idempotent, open_world = false)]
fn json_query(
    /// The document, as JSON text.
    json: String,
    /// The JSONPath query, starting with `$`.
    #[schemars(length(max = 1000))]
    path: String,
) -> Result<Vec<Value>> {
    let document: Value = serde_json::from_str(json.trim_start_matches('\u{feff}'))
        .map_err(|error| format!("The document is not JSON: {error}."))?;
    let path = JsonPath::parse(path.trim()).map_err(|error| {
        ToolError::new(format!("The path is not JSONPath: {error}.")).suggestion("Write it like $.items[0].name.")
    })?;
    Ok(path.query(&document).into_iter().cloned().collect())
}

toolcell_sdk::export!(json_query);
