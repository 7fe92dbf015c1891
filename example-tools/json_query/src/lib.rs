//! Picks values out of JSON with JSONPath. It needs no grants.

mod comparisons;
mod numbers;

use serde_json_path::JsonPath;
use toolcell_sdk::serde_json::{self, value::RawValue};
use toolcell_sdk::{Result, ToolError, ToolOutput, Value, tool};

use self::numbers::{StandIns, quote_oversized, whole_as_integers};

/// Select values from a JSON document with JSONPath (RFC 9535), and return the list of matches.
///
/// Examples: `$.items[0].name`, `$.items[*].price`, `$.items[-2:]`, `$..id`, `$.items[?@.price < 10 && @.in_stock == true]`.
/// Filters may use length(), count() and value(), but no regular expressions. A number that is too long for 64 bits may
/// come back as a string of its digits.
#[tool(read_only, idempotent, open_world = false)]
fn json_query(
    /// The document, as JSON text.
    json: String,
    /// The JSONPath query, starting with `$`.
    #[schemars(length(max = 1000))]
    path: String,
) -> Result<ToolOutput<Vec<Value>>> {
    let (json, path) = (json.trim_start_matches('\u{feff}'), path.trim());
    // Checked as written, so that an error's position is one in the caller's own text.
    serde_json::from_str::<&RawValue>(json).map_err(not_json)?;
    parse_path(path)?;

    let Some(stand_ins) = StandIns::if_needed(json, path) else { return Ok(ToolOutput::of(select(json, path)?)) };
    let matches = select(&stand_ins.put_in_json(json), &stand_ins.put_in_path(path))?;
    let exact = stand_ins.restore(&serde_json::to_string(&matches)?);
    Ok(ToolOutput::of(serde_json::from_str(&quote_oversized(&exact))?).text(exact))
}

fn select(json: &str, path: &str) -> Result<Vec<Value>> {
    let path = comparisons::corrected(path).ok_or_else(|| ToolError::new("The path nests too many comparisons."))?;
    let (query, parse) = (parse_path(&path)?, |json: &str| serde_json::from_str::<Value>(json).map_err(not_json));
    // Inside a list or an object the library tells 1.0 from 1. So it searches a copy, and the matches are read from
    // the same places in the document.
    let Some(copy) = path.contains('=').then(|| whole_as_integers(json)).filter(|copy| copy != json) else {
        return Ok(query.query(&parse(json)?).into_iter().cloned().collect());
    };
    let places = Vec::from_iter(query.query_located(&parse(&copy)?).locations().map(|place| place.to_json_pointer()));
    let document = parse(json)?;
    Ok(places.iter().filter_map(|place| document.pointer(place)).cloned().collect())
}

fn not_json(error: serde_json::Error) -> ToolError {
    ToolError::new(format!("The document is not JSON: {error}."))
}

fn parse_path(path: &str) -> Result<JsonPath> {
    JsonPath::parse(path).map_err(|error| {
        ToolError::new(format!("The path is not JSONPath: {error}.")).suggestion("Write it like $.items[0].name.")
    })
}

toolcell_sdk::export!(json_query);
