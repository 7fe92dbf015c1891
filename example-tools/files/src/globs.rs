//! Patterns such as `*.py` and `src/**/*.{ts,tsx}`.

use std::path::Path;

use glob::{MatchOptions, Pattern};
use toolcell_sdk::{Result, ToolError};

use crate::names::folded;

const MAX_PATTERNS: usize = 256;
const OPTIONS: MatchOptions =
    MatchOptions { case_sensitive: false, require_literal_separator: true, require_literal_leading_dot: false };

/// Each matches the end of a path, or all of it if it starts with a slash.
#[derive(Default)]
pub(crate) struct Globs(Vec<Pattern>);

impl Globs {
    pub(crate) fn new(globs: impl IntoIterator<Item = String>) -> Result<Self> {
        let (mut pending, mut patterns) = (Vec::from_iter(globs), Vec::new());
        while let Some(glob) = pending.pop() {
            if pending.len() + patterns.len() > MAX_PATTERNS {
                return Err(format!("The globs have over {MAX_PATTERNS} alternatives.").into());
            } else if let Some(alternatives) = expand_braces(&glob) {
                pending.extend(alternatives);
                continue;
            }
            let rest = glob.trim_start_matches("./").trim_end_matches('/');
            let whole = if rest.starts_with('/') { rest.to_owned() } else { format!("**/{rest}") };
            let invalid = |error: glob::PatternError| ToolError::new(format!("{glob:?} is no glob: {}.", error.msg));
            patterns.push(Pattern::new(&whole).map_err(invalid)?);
            if whole.contains('[') {
                // Web frameworks have files with names such as `[id].tsx`.
                patterns.extend(Pattern::new(&whole.replace('[', "[[]")));
            } else if !whole.is_ascii() {
                patterns.extend(Pattern::new(&folded(&whole)));
            }
        }
        Ok(Self(patterns))
    }

    pub(crate) fn matches(&self, path: &Path) -> bool {
        let matches = |path: &str| self.0.iter().any(|pattern| pattern.matches_with(path, OPTIONS));
        let path = path.to_string_lossy();
        matches(&path) || (!path.is_ascii() && matches(&folded(&path)))
    }
}

/// One glob for each choice in the first innermost `{a,b}`, which the library does not know.
fn expand_braces(glob: &str) -> Option<Vec<String>> {
    let (start, after) = glob.split_once('}')?;
    let (before, choices) = start.rsplit_once('{').filter(|(_, choices)| choices.contains(','))?;
    Some(choices.split(',').map(|choice| format!("{before}{choice}{after}")).collect())
}
