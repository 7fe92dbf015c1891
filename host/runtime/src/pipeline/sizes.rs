//! The limits on input and output.

use toolcell_core::repair::invalid;
use toolcell_core::schema::{MAX_VALUE_NESTING, nests_deeper_than};
use toolcell_core::text::{json_len, size};
use toolcell_core::{Arguments, Content, ToolError, ToolOutput};

use crate::failure::too_large;

pub(super) fn check_input(tool: &str, arguments: &Arguments, limit: u64) -> Result<(), ToolError> {
    let bytes = match arguments {
        Arguments::Json(value) if nests_deeper_than(value, MAX_VALUE_NESTING) => {
            return Err(invalid(tool, &format!("they nest more than {MAX_VALUE_NESTING} deep")));
        }
        Arguments::Json(value) => json_len(value),
        Arguments::Text(text) => text.len() as u64,
        _ => 0,
    };
    if bytes > limit {
        let fault = format!("they are over the input limit of {}", size(limit));
        return Err(invalid(tool, &fault).suggestion("Send less in one call."));
    }
    Ok(())
}

/// The text usually repeats the structured value, so each has the whole limit to itself.
pub(super) fn check_output(output: &ToolOutput, limit: u64) -> Result<(), ToolError> {
    let block_bytes = |block: &Content| block.as_text().map_or_else(|| json_len(block), |text| text.len() as u64);
    let content: u64 = output.content.iter().map(block_bytes).sum();
    if content > limit || output.structured.as_ref().is_some_and(|value| json_len(value) > limit) {
        return Err(too_large(limit));
    }
    Ok(())
}
