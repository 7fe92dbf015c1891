//! `list_directory` and `file_info`.

use std::fs;
use std::time::{SystemTime, UNIX_EPOCH};

use toolcell_sdk::{Result, data, tool};

use crate::entries::Kind;
use crate::error::cannot;
use crate::globs::Globs;
use crate::names;
use crate::read::PAGE_BYTES;
use crate::walk::{Visit, Walk};

const PAGE_ENTRIES: usize = 500;
/// The JSON around an entry's name.
const ENTRY_BYTES: usize = 40;

#[data]
pub(crate) struct Listing {
    entries: Vec<Entry>,
    /// The offset of the next page, if there is one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    next_offset: Option<usize>,
}

#[data]
struct Entry {
    /// Its path from the listed folder. A folder's name ends in a slash.
    name: String,
    /// A file's size.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    bytes: Option<u64>,
    /// It is a folder that could not be listed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    unreadable: Option<bool>,
}

/// List a folder, or a tree of them, by name. Start at "/", which holds the folders that the file tools can use.
#[tool(read_only, open_world = false)]
pub(crate) fn list_directory(
    /// The folder's full path, such as "/notes". "/" by default.
    path: Option<String>,
    /// How many levels to list. 1 by default. Symlinks and `.git` folders are not entered.
    #[schemars(range(min = 1))]
    depth: Option<u8>,
    /// Globs for what to leave out, such as "node_modules".
    exclude: Option<Vec<String>>,
    /// How many entries to skip, from `next_offset`.
    offset: Option<usize>,
) -> Result<Listing> {
    let (path, offset) = (path.unwrap_or_else(|| "/".into()), offset.unwrap_or(0));
    let exclude = Globs::new(exclude.unwrap_or_default())?;
    let (root, _) = names::open(&path, |path| fs::read_dir(path)).map_err(cannot("list", &path))?;
    let walk = Walk::inside(&root, depth.unwrap_or(1), exclude, None).map_err(cannot("list", &path))?;

    let (mut entries, mut size) = (Vec::new(), 0);
    for Visit { path, kind, is_unreadable } in walk.skip(offset) {
        let slash = if kind == Kind::Folder { "/" } else { "" };
        let name = format!("{}{slash}", path.strip_prefix(&root).unwrap_or(&path).display());
        size += name.len() + ENTRY_BYTES;
        if entries.len() == PAGE_ENTRIES || size > PAGE_BYTES {
            return Ok(Listing { next_offset: Some(offset + entries.len()), entries });
        }
        let bytes = (kind == Kind::File).then(|| fs::metadata(&path).ok()).flatten().map(|metadata| metadata.len());
        entries.push(Entry { name, bytes, unreadable: is_unreadable.then_some(true) });
    }
    Ok(Listing { entries, next_offset: None })
}

#[data]
pub(crate) struct Info {
    /// "file", "folder", "symlink" for one that cannot be followed, or "other".
    kind: String,
    /// A file's size.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    bytes: Option<u64>,
    /// When it last changed, in UTC.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    modified: Option<String>,
    /// Where it points, if it is a symlink. The other fields then describe what is there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    link_to: Option<String>,
}

/// Get the kind, the size and the time of the last change of a file or folder, without reading it.
#[tool(read_only, open_world = false)]
pub(crate) fn file_info(
    /// Its full path, such as "/notes/todo.md".
    path: String,
) -> Result<Info> {
    let (stored, own) = names::open(&path, |path| fs::symlink_metadata(path)).map_err(cannot("find", &path))?;
    let link_to = own.is_symlink().then(|| fs::read_link(&stored).ok()).flatten();
    let metadata = fs::metadata(&stored).unwrap_or(own);
    let kinds = [(metadata.is_file(), "file"), (metadata.is_dir(), "folder"), (metadata.is_symlink(), "symlink")];
    Ok(Info {
        kind: kinds.into_iter().find(|(is, _)| *is).map_or("other", |(_, kind)| kind).into(),
        bytes: metadata.is_file().then_some(metadata.len()),
        modified: metadata.modified().ok().and_then(rfc3339),
        link_to: link_to.map(|target| target.display().to_string()),
    })
}

/// WASI gives zero for a time that it does not have, and the format ends with the year 9999.
fn rfc3339(time: SystemTime) -> Option<String> {
    let seconds = time.duration_since(UNIX_EPOCH).ok()?.as_secs();
    (1..253_402_300_800).contains(&seconds).then(|| humantime::format_rfc3339_seconds(time).to_string())
}
