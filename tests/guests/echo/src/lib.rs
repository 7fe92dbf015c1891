//! The smallest SDK tool.

/// Gives the text back.
#[toolcell_sdk::tool(read_only)]
fn echo(
    /// The text to give back.
    text: String,
) -> String {
    text
}

toolcell_sdk::export!(echo);
