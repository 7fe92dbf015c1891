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

/// Replaces each `wanted` in `text`, which is `searched` but for its carriage returns. A line ends as it did, or as the
/// line in its place did. An added line ends as the one before it, or at the top, as most lines do.
fn replace(text: &str, searched: &str, wanted: &str, replacement: &str) -> String {
    let lines = |text: &str| text.matches('\n').count();
    let (all, with_cr) = (lines(text), text.len() - searched.len());
    if with_cr == 0 || with_cr == all {
        let replaced = searched.replace(wanted, replacement);
        return if with_cr == 0 { replaced } else { replaced.replace('\n', "\r\n") };
    }
    let mut endings = text.match_indices('\n').map(|(at, _)| if text[..at].ends_with('\r') { "\r\n" } else { "\n" });
    let mut last = if with_cr * 2 >= all { "\r\n" } else { "\n" };
    let mut result = String::with_capacity(text.len());
    // Adds `new` in the place of `old`. `source` says which line of `old` a line of `new` stands for.
    let mut push = |old: &str, new: &str, source: &dyn Fn(usize) -> Option<usize>| {
        let old_endings = Vec::from_iter(endings.by_ref().take(lines(old)));
        for (index, line) in new.split('\n').enumerate() {
            if index > 0 {
                last = source(index - 1).and_then(|source| old_endings.get(source).copied()).unwrap_or(last);
                result += last;
            }
            result += line;
        }
    };
    let sources = diff::sources(wanted, replacement);
    for (index, kept) in searched.split(wanted).enumerate() {
        if index > 0 {
            push(wanted, replacement, &|line| sources[line]);
        }
        push(kept, kept, &Some);
    }
    result
}
