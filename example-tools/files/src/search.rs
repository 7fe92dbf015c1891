//! `search_files`.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use encoding_rs::Encoding;
use toolcell_sdk::{Result, data, tool};

use crate::entries::Kind;
use crate::error::cannot;
use crate::format::{Format, GIVE_ENCODING, check_is_text, encoding_named, read_whole};
use crate::globs::Globs;
use crate::names::{self, folded};
use crate::read::PAGE_BYTES;
use crate::walk::{Visit, Walk};

const MAX_FILE_MIB: usize = 8;
const EXCERPT_BYTES: usize = 200;
const BYTES_BEFORE_MATCH: usize = 60;
/// A search stops at either of these, well inside a call's default time and fuel.
const MAX_TIME: Duration = Duration::from_secs(10);
const MAX_BYTES: usize = 256 << 20;
/// Folding the case of a byte that is not ASCII takes about this many times the fuel.
const NON_ASCII_COST: usize = 8;

#[data]
#[derive(Default)]
pub(crate) struct Found {
    matches: Vec<Match>,
    /// There may be more matches than these.
    truncated: bool,
    /// How many files and folders were not searched: unreadable, binary, or over 8 MiB.
    skipped: u32,
    /// The search stopped early. To go on, repeat it with this as `after`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    stopped_after: Option<String>,
    /// Says where bytes had to be replaced.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    note: Option<String>,
}

#[data]
struct Match {
    path: String,
    /// Absent where it is the file's name that matches.
    #[serde(flatten)]
    line: Option<Line>,
}

#[data]
struct Line {
    line: usize,
    /// Where `text` starts, for read_file.
    offset: usize,
    text: String,
}

/// Find files by a glob, or text in the names and the lines of files, ignoring case. It passes over symlinks and `.git`
/// folders.
#[tool(read_only, open_world = false)]
pub(crate) fn search_files(
    /// The text to find. It is not a regular expression.
    #[schemars(length(min = 3, max = 200))]
    query: Option<String>,
    /// Such as "*.py" or "src/**/*.{ts,tsx}". Alone it finds paths, and with `query` it picks the files to search.
    glob: Option<String>,
    /// The folder or file to search. By default, every folder that the file tools can use.
    path: Option<String>,
    /// Globs for what to leave out, such as "node_modules".
    exclude: Option<Vec<String>>,
    /// How many matches to give at most. 20 by default.
    #[schemars(range(min = 1, max = 100))]
    max_results: Option<u8>,
    /// The encoding of files that are not UTF-8 and have no byte order mark, such as "windows-1252".
    encoding: Option<String>,
    /// The `stopped_after` of a search to go on with.
    after: Option<String>,
) -> Result<Found> {
    let glob = glob.filter(|glob| !glob.is_empty()).map(|glob| Globs::new([glob])).transpose()?;
    if query.is_none() && glob.is_none() {
        return Err("Give a `query`, a `glob` or both.".into());
    }
    let mut search = Search {
        // Models often give "*.py" as the text to find.
        query_as_glob: Globs::new(query.clone().filter(|query| query.contains(['*', '?']))).unwrap_or_default(),
        query: query.as_deref().map(folded),
        glob,
        encoding: encoding_named(encoding)?,
        max_results: max_results.unwrap_or(20).into(),
        found: Found::default(),
        bytes: 0,
        undecoded: Vec::new(),
    };
    let (path, exclude) = (path.unwrap_or_else(|| "/".into()), Globs::new(exclude.unwrap_or_default())?);
    let started = Instant::now();
    let mut walk = walk(&path, exclude, after).map_err(cannot("search", &path))?.peekable();
    while let Some(visit) = walk.next() {
        search.visit(&visit);
        if search.found.matches.len() > search.max_results {
            break;
        } else if (search.bytes > MAX_BYTES || started.elapsed() > MAX_TIME) && walk.peek().is_some() {
            search.found.stopped_after = Some(visit.path.display().to_string());
            break;
        }
    }
    Ok(search.finish())
}

fn walk(path: &str, exclude: Globs, after: Option<String>) -> io::Result<Walk> {
    let (root, metadata) = names::open(path, |path| fs::metadata(path))?;
    let root = Path::new("/").join(root);
    let after = after.as_deref().map(names::stored).transpose()?;
    if metadata.is_dir() { Walk::inside(&root, u8::MAX, exclude, after) } else { Ok(Walk::of_file(root)) }
}

struct Search {
    /// Folded.
    query: Option<String>,
    query_as_glob: Globs,
    glob: Option<Globs>,
    encoding: Option<&'static Encoding>,
    max_results: usize,
    found: Found,
    /// How much has been read.
    bytes: usize,
    /// The files in which bytes were replaced.
    undecoded: Vec<PathBuf>,
}

impl Search {
    fn visit(&mut self, Visit { path, kind, is_unreadable }: &Visit) {
        self.found.skipped += u32::from(*is_unreadable);
        if self.glob.as_ref().is_some_and(|glob| !glob.matches(path)) {
            return;
        }
        let at =
            |line| Match { path: format!("{}{}", path.display(), if *kind == Kind::Folder { "/" } else { "" }), line };
        let Some(query) = self.query.clone() else { return self.found.matches.push(at(None)) };
        if *kind == Kind::File {
            let name = folded(&path.file_name().unwrap_or_default().to_string_lossy());
            self.found.matches.extend((name.contains(&query) || self.query_as_glob.matches(path)).then(|| at(None)));
            match self.lines_in(path, &query) {
                Ok(lines) => self.found.matches.extend(lines.into_iter().map(Some).map(at)),
                Err(_) => self.found.skipped += 1,
            }
        }
    }

    fn lines_in(&mut self, path: &Path, query: &str) -> io::Result<Vec<Line>> {
        let bytes = read_whole(&File::open(path)?, MAX_FILE_MIB)?;
        self.bytes += bytes.len();
        let format = Format::of(&bytes, self.encoding);
        check_is_text(&format.decode(&bytes[..bytes.len().min(PAGE_BYTES)]).0)?;
        let (text, has_replacements) = format.decode(&bytes[format.bom_bytes..]);
        if !text.is_ascii() {
            self.bytes += text.bytes().filter(|byte| !byte.is_ascii()).count() * (NON_ASCII_COST - 1);
        }
        self.undecoded.extend(has_replacements.then(|| path.to_owned()));
        if !folded(&text).contains(query) {
            return Ok(Vec::new());
        }
        let mut next = format.bom_bytes;
        let lines = (1..).zip(format.line_ends(&bytes).chain([bytes.len()])).filter_map(|(line, end)| {
            let start = std::mem::replace(&mut next, end);
            let (skipped, text) = excerpt(&bytes[start..end], format, query)?;
            Some(Line { line, offset: if line == 1 && skipped == 0 { 0 } else { start + skipped }, text })
        });
        Ok(lines.take(self.max_results + 1).collect())
    }

    fn finish(self) -> Found {
        let mut found = self.found;
        found.truncated = found.matches.len() > self.max_results || found.stopped_after.is_some();
        found.matches.truncate(self.max_results);
        // With a query, the last file may hold more matches, which going on after it would miss.
        if found.truncated && self.query.is_none() && found.stopped_after.is_none() {
            found.stopped_after = found.matches.last().map(|last| last.path.clone());
        }
        found.note = self.undecoded.first().map(|first| {
            let (count, first) = (self.undecoded.len(), first.display());
            format!(
                "Bytes were replaced with \u{fffd} in {count} of the files, first in {first}, so matches may be missing. \
                 If a file has another encoding, {GIVE_ENCODING}."
            )
        });
        found
    }
}

/// If `line` holds `query`, the part of it around the match, and how many bytes come before that part.
fn excerpt(line: &[u8], format: Format, query: &str) -> Option<(usize, String)> {
    let (text, has_replacements) = format.decode(line);
    let in_folded = folded(&text).find(query)?;
    let mut start = 0;
    if text.len() > EXCERPT_BYTES {
        // Folding changes the length of some characters.
        let mut length = 0;
        let (at, _) = text.char_indices().find(|(_, c)| {
            length += if c.is_ascii() { 1 } else { folded(c.encode_utf8(&mut [0; 4])).len() };
            length > in_folded
        })?;
        start = text.floor_char_boundary(at.saturating_sub(BYTES_BEFORE_MATCH));
    }
    // The size of replaced bytes is unknown, so the offset is then that of the line.
    let skipped = if has_replacements { 0 } else { format.encode(&text[..start]).map_or(0, |bytes| bytes.len()) };
    Some((skipped, text[start..text.floor_char_boundary(start + EXCERPT_BYTES)].trim_end().to_owned()))
}
