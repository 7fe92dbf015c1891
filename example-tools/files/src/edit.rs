//! `edit_file`.

use std::fs::File;
use std::io::{self, Write};

use toolcell_sdk::{Result, data, tool};

use crate::diff;
use crate::draft::Draft;
use crate::error::cannot;
use crate::format::{Format, GIVE_ENCODING, check_is_text, encoding_named, read_whole};
use crate::names::{self, plain};

const MAX_FILE_MIB: usize = 16;

#[data]
pub(crate) struct Edit {
    /// The exact text to replace. It must be in the file once, so add the lines around it if need be.
    #[schemars(length(min = 1))]
    old_text: String,
    /// The text to put in its place.
    new_text: String,
    /// Replace it everywhere.
    replace_all: Option<bool>,
}

/// Replace exact pieces of a text file, and get a diff. Either every edit is made or none is. The file keeps its
/// encoding and line endings.
#[tool(destructive, open_world = false)]
pub(crate) fn edit_file(
    /// The file's full path, such as "/notes/todo.md".
    path: String,
    /// The replacements, in order. Each applies to the result of those before it.
    #[schemars(length(min = 1, max = 100))]
    edits: Vec<Edit>,
    /// Give the diff, and change nothing.
    dry_run: Option<bool>,
    /// The encoding of a file that is not UTF-8 and has no byte order mark, such as "windows-1252".
    encoding: Option<String>,
) -> Result<String> {
    let given = encoding_named(encoding)?;
    let edit = || {
        let draft = (dry_run != Some(true)).then(|| Draft::for_file(&path, false)).transpose()?;
        let file = match &draft {
            Some(draft) => File::open(&draft.target)?,
            None => names::open(&path, |path| File::open(path))?.1,
        };
        let (before, bytes) = (file.metadata()?, read_whole(&file, MAX_FILE_MIB)?);
        let format = Format::of(&bytes, given);
        let (bom, body) = bytes.split_at(format.bom_bytes);
        let old = format.decode(body).0;
        check_is_text(&old)?;
        if !format.encode(&old).is_ok_and(|again| again == body) {
            let name = format.encoding.name();
            return Err(io::Error::other(format!(
                "some of its bytes would not survive as {name}; if it has another encoding, {GIVE_ENCODING}"
            )));
        }

        let (new, diff) = apply(&old, &edits, &path)?;
        let encoded = format.encode(&new)?;
        Ok(match draft {
            _ if new == old => format!("The edits leave {path} as it is."),
            None => format!("This is a dry run, and {path} is unchanged.\n{diff}"),
            Some(mut draft) => {
                draft.file.write_all(bom)?;
                draft.file.write_all(&encoded)?;
                draft.publish(Some(&before))?;
                format!("Edited {path}.\n{diff}")
            }
        })
    };
    edit().map_err(cannot("edit", &path))
}

/// The text after `edits`, and a diff.
fn apply(old: &str, edits: &[Edit], path: &str) -> io::Result<(String, String)> {
    let has_only_cr = old.contains('\r') && !old.contains('\n');
    let with_lf = |text: &str| {
        let text = text.replace("\r\n", "\n");
        if has_only_cr { text.replace('\r', "\n") } else { text }
    };
    let mut text = if has_only_cr { with_lf(old) } else { old.to_owned() };
    for (number, edit) in (1..).zip(edits) {
        let (searched, wanted) = (with_lf(&text), with_lf(&edit.old_text));
        if let Some(fault) = match_fault(&searched, &wanted, edit.replace_all == Some(true)) {
            return Err(io::Error::other(format!("no edit was made, since the `old_text` of edit {number} {fault}")));
        }
        text = replace(&text, &searched, &wanted, &with_lf(&edit.new_text));
    }
    let diff = diff::unified(&with_lf(old), &with_lf(&text), path);
    Ok((if has_only_cr { text.replace('\n', "\r") } else { text }, diff))
}

fn match_fault(text: &str, wanted: &str, may_repeat: bool) -> Option<&'static str> {
    let squeezed = |text: &str| plain(text).replace([' ', '\t', '\n'], "");
    match text.find(wanted) {
        None if squeezed(text).contains(&squeezed(wanted)) => {
            Some("differs from the file in its spaces, its quotes or the way its accents are stored")
        }
        None => Some("is not in the file"),
        Some(first) if !may_repeat && text[text.ceil_char_boundary(first + 1)..].contains(wanted) => {
            Some("is in the file more than once; add the lines around it, or set `replace_all`")
        }
        Some(_) => None,
    }
}

/// Replaces each `wanted` in `text`, which is `searched` but for its carriage returns. A new line ends as the line in
/// its place did, or else as the last one before it.
fn replace(text: &str, searched: &str, wanted: &str, replacement: &str) -> String {
    let ending = |before: &str| if before.ends_with('\r') { "\r\n" } else { "\n" };
    let mut endings = text.match_indices('\n').map(|(at, _)| ending(&text[..at])).peekable();
    let mut last = endings.peek().copied().unwrap_or("\n");
    let mut result = String::with_capacity(text.len());
    // Adds `piece` in the place of text that had `old_lines` line endings.
    let mut push = |piece: &str, old_lines: usize| {
        let mut old_endings = endings.by_ref().take(old_lines);
        for (index, line) in piece.split('\n').enumerate() {
            if index > 0 {
                last = old_endings.next().unwrap_or(last);
                result += last;
            }
            result += line;
        }
        old_endings.for_each(drop);
    };
    let lines = |text: &str| text.matches('\n').count();
    for (index, kept) in searched.split(wanted).enumerate() {
        if index > 0 {
            push(replacement, lines(wanted));
        }
        push(kept, lines(kept));
    }
    result
}
