use toolcell_sdk::{Result, ToolError, data, tool};

#[data]
#[derive(Debug, PartialEq)]
struct Counts {
    words: usize,
    lines: usize,
}

/// Count the words and the lines in a text.
#[tool(read_only)]
fn count_words(
    /// The text to count.
    text: String,
) -> Result<Counts> {
    if text.trim().is_empty() {
        return Err(ToolError::new("The text is empty.").suggestion("Pass the text itself."));
    }
    Ok(Counts { words: text.split_whitespace().count(), lines: text.lines().count() })
}

toolcell_sdk::export!(count_words);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_space_parts_words() {
        assert_eq!(count_words("a\tb\nc".into()), Ok(Counts { words: 3, lines: 2 }));
    }
}
