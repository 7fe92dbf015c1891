//! `search_files`.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use toolcell_sdk::{Result, data, tool};

use crate::{cannot, sorted_entries};

const MAX_FILE_BYTES: u64 = 8 << 20;
const EXCERPT_BYTES: usize = 200;

#[data]
#[derive(Default)]
pub(crate) struct Found {
    matches: Vec<Match>,
    /// There are more matches than these.
    truncated: bool,
    /// How many files and folders were not searched: unreadable, not UTF-8 text, or over 8 MiB.
    skipped: u32,
}

#[data]
struct Match {
    path: String,
    /// Absent where it is the file's name that matches.
    #[serde(flatten)]
    line: Option<Line>,
}

#[data]
#[derive(Debug, PartialEq)]
struct Line {
    line: usize,
    /// Where `text` starts, for read_file.
    offset: usize,
    text: String,
}

/// Find text in the names and the lines of files, ignoring case. It passes over symlinks and `.git` folders.
#[tool(read_only, open_world = false)]
pub(crate) fn search_files(
    /// The text to find. It is not a pattern.
    #[schemars(length(min = 3, max = 200))]
    query: String,
    /// The folder or file to search. By default, every folder that the file tools can use.
    path: Option<String>,
    /// How many matches to give at most. 20 by default.
    #[schemars(range(min = 1, max = 100))]
    max_results: Option<u8>,
) -> Result<Found> {
    let (query, max_results) = (query.to_lowercase(), usize::from(max_results.unwrap_or(20)));
    let path = path.unwrap_or_else(|| "/".into());
    let mut pending = vec![(PathBuf::from(&path), fs::metadata(&path).map_err(cannot("search", &path))?.file_type())];

    let mut found = Found::default();
    while let Some((path, kind)) = pending.pop().filter(|_| found.matches.len() <= max_results) {
        let searched = if kind.is_dir() {
            let entries = sorted_entries(&path);
            entries.map(|entries| pending.extend(entries.into_iter().rev().filter(|(path, _)| !path.ends_with(".git"))))
        } else if kind.is_file() {
            let at = |line| Match { path: path.display().to_string(), line };
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            found.matches.extend(name.to_lowercase().contains(&query).then(|| at(None)));
            read(&path).map(|text| found.matches.extend(lines(&text, &query).take(max_results + 1).map(Some).map(at)))
        } else {
            Ok(())
        };
        found.skipped += u32::from(searched.is_err());
    }
    found.truncated = found.matches.len() > max_results;
    found.matches.truncate(max_results);
    Ok(found)
}

fn read(path: &Path) -> io::Result<String> {
    let (mut file, mut text) = (File::open(path)?, String::new());
    if file.metadata()?.len() > MAX_FILE_BYTES {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    file.read_to_string(&mut text)?;
    Ok(text)
}

/// The lines that hold `query`, which is in lower case. A long line is cut to the part around it.
fn lines(text: &str, query: &str) -> impl Iterator<Item = Line> {
    let mut end = 0;
    (1..).zip(text.split_inclusive('\n')).filter_map(move |(number, line)| {
        end += line.len();
        // Lower case can differ in length, so `at` is only near the match.
        let at = line.to_lowercase().find(query)?;
        let start = if line.len() > EXCERPT_BYTES { line.floor_char_boundary(at.saturating_sub(60)) } else { 0 };
        let excerpt = &line[start..line.floor_char_boundary(start + EXCERPT_BYTES)];
        let text = excerpt.trim_start_matches('\u{feff}').trim_end().to_owned();
        Some(Line { line: number, offset: end - line.len() + start, text })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_match_gives_its_line_and_offset() {
        let found: Vec<Line> = lines("\u{feff}CAFÉ\r\ntea\r\nun café", "café").collect();
        let line = |line, offset, text: &str| Line { line, offset, text: text.into() };
        assert_eq!(found, [line(1, 0, "CAFÉ"), line(3, 15, "un café")]);
    }

    #[test]
    fn a_long_line_is_cut_around_the_match() {
        let text = format!("{0}needle{0}", "é".repeat(5000));
        let found = lines(&text, "needle").next().unwrap();
        assert!(found.text.contains("needle") && found.text.len() <= EXCERPT_BYTES);
        assert!(text[found.offset..].starts_with(&found.text));
    }
}
