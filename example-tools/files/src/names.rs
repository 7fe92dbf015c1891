//! Names that look the same and differ in their bytes.
//!
//! macOS puts a narrow space before "AM", and may store "é" as two characters. A model types neither.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};

use unicode_normalization::char::decompose_canonical;

use crate::entries::entries;

/// `text` with one spelling for each accented letter, space and quote.
pub(crate) fn plain(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            _ if c.is_ascii() => plain.push(c),
            '\u{a0}' | '\u{2000}'..='\u{200a}' | '\u{202f}' => plain.push(' '),
            '‘' | '’' => plain.push('\''),
            '“' | '”' => plain.push('"'),
            _ => decompose_canonical(c, |part| plain.push(part)),
        }
    }
    plain
}

/// [`plain`], in lower case.
pub(crate) fn folded(text: &str) -> String {
    if text.is_ascii() { text.to_ascii_lowercase() } else { plain(text).to_lowercase().replace('ς', "σ") }
}

/// Runs `open` on `path`, and if that is not found, on the path as the disk spells it.
pub(crate) fn open<T>(path: &str, open: impl Fn(&Path) -> io::Result<T>) -> io::Result<(PathBuf, T)> {
    match open(path.as_ref()) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            let stored = stored(path)?;
            open(&stored).map(|opened| (stored, opened))
        }
        opened => Ok((path.into(), opened?)),
    }
}

/// `path` as the disk spells it, as far as it exists.
pub(crate) fn stored(path: &str) -> io::Result<PathBuf> {
    let has_one_spelling = path.is_ascii() && !path.contains([' ', '\'', '"']);
    if has_one_spelling { Ok(path.into()) } else { respell(path, plain) }
}

/// A path that exists, and differs from `path` only in case.
pub(crate) fn in_another_case(path: &str) -> Option<PathBuf> {
    respell(path, folded).ok().filter(|near| *near != Path::new("/").join(path) && fs::metadata(near).is_ok())
}

/// Replaces each name that its folder lacks by the one there with the same `key`.
fn respell(path: &str, key: fn(&str) -> String) -> io::Result<PathBuf> {
    let (mut found, mut steps) = (PathBuf::from("/"), Path::new(path).components());
    for step in steps.by_ref() {
        let Component::Normal(name) = step else {
            found.push(step);
            continue;
        };
        let wanted = key(&name.to_string_lossy());
        let names = entries(&found).into_iter().flatten().map(|(name, _)| name);
        let alike: Vec<_> = names.filter(|other| key(other) == wanted).collect();
        match &alike[..] {
            [] => {
                found.push(name);
                break;
            }
            [only] => found.push(only),
            _ if alike.iter().any(|other| name == other.as_str()) => found.push(name),
            _ => return Err(io::Error::other(format!("several names there look like that one: {alike:?}"))),
        }
    }
    found.extend(steps);
    Ok(found)
}
