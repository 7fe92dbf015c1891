//! An SDK tool that takes and gives bytes.

use base64::prelude::{BASE64_STANDARD, Engine};
use toolcell_sdk::{Result, ToolOutput, tool};

/// Gives the bytes back, as an image.
#[tool(read_only)]
fn echo_bytes(
    /// The bytes, in base64.
    data: String,
) -> Result<ToolOutput> {
    Ok(ToolOutput::new().image("image/png", BASE64_STANDARD.decode(data)?))
}

toolcell_sdk::export!(echo_bytes);
