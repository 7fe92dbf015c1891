//! Tool names that every provider accepts.

/// The longest name that every provider accepts.
const MAX_LEN: usize = 64;

/// The tool that searches the others, with `discovery = "search"`.
pub const FIND_TOOLS: &str = "find_tools";
/// The tool that calls what [`FIND_TOOLS`] found.
pub const CALL_TOOL: &str = "call_tool";

/// The rule for names, for messages.
pub const RULE: &str = "a name has 1 to 64 letters, digits, `_` or `-`, and starts with a letter or `_`";

fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-')
}

/// Whether `name` follows [`RULE`].
pub fn is_valid(name: &str) -> bool {
    name.len() <= MAX_LEN
        && name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.chars().all(is_name_char)
}

/// The valid name closest to `raw`. One that is too long keeps its start and ends in a hash of the whole, so that it
/// stays distinct and stays the same from run to run.
pub fn make_valid(raw: &str) -> String {
    let mut name: String = raw.chars().map(|c| if is_name_char(c) { c } else { '_' }).collect();
    if !name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') {
        name.insert(0, '_');
    }
    if name.len() > MAX_LEN {
        name = with_hash(&name, raw);
    }
    name
}

/// The valid name `name`, ending in a hash of `identity`.
pub fn with_hash(name: &str, identity: &str) -> String {
    // FNV-1a: these names end up in configs, so the hash must never change.
    let hash = identity.bytes().fold(0x811c_9dc5_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
    let start: String = name.chars().take(MAX_LEN - 9).collect();
    format!("{start}_{hash:08x}")
}

/// A WIT name as JSON and tool names write it: `get-weather` is `get_weather`.
pub fn snake_case(wit_name: &str) -> String {
    wit_name.replace('-', "_").to_ascii_lowercase()
}

/// Whether `name` fits `pattern`, in which `*` stands for any run of characters.
pub fn matches(pattern: &str, name: &str) -> bool {
    let Some((head, tail)) = pattern.split_once('*') else { return pattern == name };
    let (middle, end) = tail.rsplit_once('*').unwrap_or(("", tail));
    let between = name.strip_prefix(head).and_then(|rest| rest.strip_suffix(end));
    between.and_then(|text| middle.split('*').try_fold(text, |rest, part| Some(rest.split_once(part)?.1))).is_some()
}

/// Whether `written` is `name` but for its case and one slip of the keyboard.
pub fn is_near(written: &str, name: &str) -> bool {
    written.len().abs_diff(name.len()) <= 1 && strsim::osa_distance(&snake_case(written), &snake_case(name)) <= 1
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_can_be_made_a_valid_name() {
        let long = "x".repeat(70);
        for raw in ["7z_list", "a.b_run", "my tool_é", "", "-a", &long] {
            assert!(is_valid(&make_valid(raw)), "{raw}");
        }
        assert_eq!(make_valid("7z_list"), "_7z_list");
        assert_ne!(make_valid(&format!("{long}a")), make_valid(&format!("{long}b")));
    }

    #[test]
    fn a_star_matches_any_run() {
        for (pattern, name) in
            [("*", "a"), ("get_*", "get_"), ("*_file", "read_file"), ("a*b*c", "a-b-b-c"), ("a", "a")]
        {
            assert!(matches(pattern, name), "{pattern} {name}");
        }
        for (pattern, name) in [("get_*", "forget_it"), ("a*a", "a"), ("a*b*c", "a-c"), ("a", "ab")] {
            assert!(!matches(pattern, name), "{pattern} {name}");
        }
    }
}
