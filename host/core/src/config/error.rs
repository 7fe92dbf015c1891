//! Errors that point at a line of the config file.

use std::fmt;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use toml::de::{DeTable, DeValue};

use super::Config;
use crate::text::{nearest, one_line};

/// The file that a config was read from.
pub(super) struct Source {
    pub(super) path: PathBuf,
    pub(super) text: String,
}

impl fmt::Debug for Source {
    // The text may hold tokens.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path.fmt(f)
    }
}

/// A setting that is unknown, malformed or cannot hold.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ConfigError {
    /// The file, if the setting came from one.
    pub file: Option<PathBuf>,
    /// The line in it, counted from 1.
    pub line: Option<usize>,
    /// What is wrong, and how to mend it.
    pub message: String,
}

impl fmt::Display for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.file, self.line) {
            (Some(file), Some(line)) => write!(f, "{}:{line}: ", file.display())?,
            (Some(file), None) => write!(f, "{}: ", file.display())?,
            (None, _) => {}
        }
        f.write_str(&one_line(&self.message))
    }
}

impl std::error::Error for ConfigError {}

/// Reads any of toolcell's TOML files, with errors that give the line and the nearest right key.
pub fn parse_toml<T: DeserializeOwned>(text: &str, path: &Path) -> Result<T, ConfigError> {
    toml::from_str(text).map_err(|error| {
        let line = error.span().map(|span| line_at(text, span.start));
        let said = error.message().trim();
        let message = lookalike(text, line).or_else(|| wrong_type(said)).unwrap_or_else(|| with_nearest(said));
        ConfigError { file: Some(path.to_owned()), line, message }
    })
}

/// An error about the setting at `keys`, such as `["component", "notes", "mounts", "0"]`.
pub fn error_at(config: &Config, keys: &[&str], message: impl fmt::Display) -> ConfigError {
    let place = config.source.as_ref().and_then(|source| Some((source.path.clone(), line_of(&source.text, keys)?)));
    let (file, line) = place.unzip();
    let named: Vec<&str> = keys.iter().copied().filter(|key| key.parse::<usize>().is_err()).collect();
    ConfigError { file, line, message: format!("{}: {message}", named.join(".")) }
}

/// The line of the setting at `keys`, or else of the closest section around it.
fn line_of(text: &str, keys: &[&str]) -> Option<usize> {
    let root = DeValue::Table(DeTable::parse(text).ok()?.into_inner());
    let (mut value, mut start) = (&root, None);
    for key in keys {
        let index = key.parse::<usize>().ok();
        let Some(inner) = value.get(*key).or_else(|| value.get(index?)) else { break };
        (value, start) = (inner.get_ref(), Some(inner.span().start));
    }
    start.map(|start| line_at(text, start))
}

/// The keys of `table`, in the order of the file.
pub(super) fn keys_in_order(text: &str, table: &str) -> Vec<String> {
    let Ok(root) = DeTable::parse(text).map(|root| DeValue::Table(root.into_inner())) else { return Vec::new() };
    let table = root.get(table).and_then(|table| table.get_ref().as_table());
    let mut keys: Vec<_> = table.into_iter().flat_map(|table| table.keys()).collect();
    keys.sort_by_key(|key| key.span().start);
    keys.into_iter().map(|key| key.get_ref().to_string()).collect()
}

fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|byte| *byte == b'\n').count()
}

/// Names a character from a web page or a word processor, on a line that is not TOML.
fn lookalike(text: &str, line: Option<usize>) -> Option<String> {
    let fault = DeTable::parse(text).err()?;
    let found = text.lines().nth(line? - 1)?.chars().find_map(|c| match c {
        '\u{a0}' => Some("a no-break space"),
        '“' | '”' | '‘' | '’' => Some("a curly quote"),
        _ => None,
    })?;
    Some(format!("{}; this line has {found}, where TOML needs a plain one", fault.message().trim()))
}

/// Rewrites serde's "invalid type: sequence, expected struct Limits" in the words of TOML.
fn wrong_type(message: &str) -> Option<String> {
    let rest = message.strip_prefix("invalid type: ").or_else(|| message.strip_prefix("invalid value: "))?;
    let (found, expected) = rest.rsplit_once(", expected ")?;
    let found = match found {
        "sequence" => "a list",
        "map" => "a table",
        _ => found.find(['`', '"']).map_or(found, |start| found[start..].trim_matches('`')),
    };
    let expected = match expected {
        "a sequence" => "a list",
        "a boolean" => "true or false",
        "usize" | "u64" => "a whole number",
        _ if expected == "a map" || expected.starts_with("struct ") => "a table",
        _ => expected,
    };
    Some(format!("expected {expected}, not {found}"))
}

/// Rewrites serde's "unknown field `a`, expected one of `b`, `c`".
fn with_nearest(message: &str) -> String {
    let noun = match message.split_once(" `") {
        Some(("unknown field", _)) => "key",
        Some(("unknown variant", _)) => "value",
        Some(("missing field", key)) => return format!("missing key `{key}"),
        _ if message == "duplicate key" => {
            return format!("{message}; merge this line or section into the earlier one");
        }
        _ => return message.to_owned(),
    };
    let mut quoted = message.split('`').skip(1).step_by(2);
    let unknown = quoted.next().unwrap_or_default();
    match nearest(unknown, quoted) {
        Some(meant) => format!("unknown {noun} `{unknown}`; did you mean `{meant}`?"),
        None => message.replacen("field", noun, 1).replacen("variant", noun, 1),
    }
}
