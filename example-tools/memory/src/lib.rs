//! Notes that a model keeps between calls and conversations. It needs `state` under `[component.memory]`.

use std::time::Duration;

use toolcell_sdk::{Result, ToolError, data, state, tool};

/// Save a note under a key, to recall in a later conversation.
#[tool]
fn remember(
    /// A short name, such as "user/timezone". Notes with a common prefix can be listed together.
    #[schemars(length(min = 1, max = 128))]
    key: String,
    /// What to remember.
    text: String,
    /// Add the text to the note as a new line, rather than replace the note.
    #[serde(default)]
    append: bool,
    /// Forget the whole note after this many seconds. Without it, the note is kept for good.
    #[schemars(range(min = 1))]
    seconds: Option<u64>,
) -> Result<()> {
    let ttl = seconds.map(Duration::from_secs);
    if append {
        state::update(&key, ttl, |note| Ok(with_line(note, &text))).map(drop)
    } else {
        state::set(&key, &text, ttl)
    }
}

/// Read the note saved under a key.
#[tool(read_only)]
fn recall(
    /// The note's key.
    key: String,
) -> Result<String> {
    state::get(&key)?.ok_or_else(|| {
        ToolError::new(format!("Nothing is remembered under {key:?}."))
            .suggestion("Call list_memories to see the keys.")
    })
}

#[data]
struct Memories {
    /// In sorted order.
    keys: Vec<String>,
}

/// List the keys of the saved notes.
#[tool(read_only)]
fn list_memories(
    /// List only the keys that start with this.
    #[serde(default)]
    prefix: String,
) -> Result<Memories> {
    Ok(Memories { keys: state::keys(&prefix)? })
}

#[data]
struct Forgotten {
    /// Whether there was such a note.
    existed: bool,
}

/// Delete the note saved under a key.
#[tool(destructive, idempotent)]
fn forget(
    /// The note's key.
    key: String,
) -> Result<Forgotten> {
    Ok(Forgotten { existed: state::delete(&key)? })
}

fn with_line(note: Option<String>, line: &str) -> String {
    note.map_or_else(|| line.to_owned(), |note| format!("{note}\n{line}"))
}

toolcell_sdk::export!(remember, recall, list_memories, forget);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn appending_starts_a_note_or_adds_a_line() {
        assert_eq!(with_line(None, "a"), "a");
        assert_eq!(with_line(Some("a".into()), "b"), "a\nb");
    }
}
