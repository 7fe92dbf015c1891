//! Reads, writes, lists and searches files, with plain `std::fs`.
//!
//! Nothing here checks a path. The component's `mounts` decide what it can reach, and the host enforces them.

mod search;

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use toolcell_sdk::{Result, ToolError, data, tool};

const PAGE_BYTES: usize = 50_000;
const PAGE_ENTRIES: usize = 500;

/// Read a UTF-8 text file. A long file comes in pages, and each page ends with the offset of the next.
#[tool(read_only, open_world = false)]
fn read_file(
    /// The file's full path, such as "/notes/todo.md".
    path: String,
    /// The byte to start at, from the end of a page or from search_files.
    offset: Option<u64>,
) -> Result<String> {
    let offset = offset.unwrap_or(0);
    let read = || {
        let (mut file, mut bytes) = (File::open(&path)?, Vec::new());
        let metadata = file.metadata()?;
        if metadata.is_dir() {
            return Err(io::ErrorKind::IsADirectory.into());
        } else if offset > metadata.len() {
            return Err(io::Error::other(format!("it has only {} bytes", metadata.len())));
        }
        file.seek(SeekFrom::Start(offset))?;
        file.take(PAGE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
        Ok(bytes)
    };
    let bytes = read().map_err(cannot("read", &path))?;
    page(&bytes, offset).ok_or_else(|| ToolError::new(format!("{path} is not UTF-8 text from byte {offset} on.")))
}

/// Up to a page of `bytes`, which start at `offset` in their file.
fn page(bytes: &[u8], offset: u64) -> Option<String> {
    let is_last = bytes.len() <= PAGE_BYTES;
    let text = match str::from_utf8(if is_last { bytes } else { &bytes[..PAGE_BYTES] }) {
        // The page ended in the middle of a character.
        Err(error) if !is_last && error.error_len().is_none() => str::from_utf8(&bytes[..error.valid_up_to()]),
        whole => whole,
    };
    let text = text.ok().filter(|text| !text.contains('\0'))?;
    let next = offset + text.len() as u64;
    let text = text.trim_start_matches('\u{feff}');
    Some(if is_last {
        text.to_owned()
    } else {
        format!("{text}\n[The file goes on. Read the rest with offset {next}.]")
    })
}

/// Write a text file, and make the folders above it. This replaces what the file held, unless `append` is true.
#[tool(destructive, open_world = false)]
fn write_file(
    /// The file's full path, such as "/notes/todo.md".
    path: String,
    /// The text to write.
    content: String,
    /// Add the text to the end of the file.
    append: Option<bool>,
) -> Result<String> {
    let append = append.unwrap_or(false);
    let write = || {
        let open = || File::options().create(true).write(true).append(append).truncate(!append).open(&path);
        let mut file = open().or_else(|error| match Path::new(&path).parent() {
            Some(folder) if error.kind() == io::ErrorKind::NotFound => fs::create_dir_all(folder).and_then(|()| open()),
            _ => Err(error),
        })?;
        file.write_all(content.as_bytes())
    };
    write().map_err(cannot("write", &path))?;
    Ok(format!("Wrote {} bytes to {path}.", content.len()))
}

#[data]
struct Listing {
    entries: Vec<Entry>,
    /// The offset of the next page, if there is one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    next_offset: Option<usize>,
}

#[data]
struct Entry {
    /// A folder's name ends in a slash.
    name: String,
    /// A file's size.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    bytes: Option<u64>,
}

/// List a folder, by name. Start at "/", which holds the folders that the file tools can use.
#[tool(read_only, open_world = false)]
fn list_directory(
    /// The folder's full path, such as "/notes". "/" by default.
    path: Option<String>,
    /// How many entries to skip, from `next_offset`.
    offset: Option<usize>,
) -> Result<Listing> {
    let path = path.unwrap_or_else(|| "/".into());
    let all = sorted_entries(Path::new(&path)).map_err(cannot("list", &path))?;
    let offset = offset.unwrap_or(0);
    let entries = all.iter().skip(offset).take(PAGE_ENTRIES).map(|(path, kind)| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let bytes = kind.is_file().then(|| fs::metadata(path).ok()).flatten().map(|metadata| metadata.len());
        Entry { name: if kind.is_dir() { format!("{name}/") } else { name.into_owned() }, bytes }
    });
    let next_offset = Some(offset.saturating_add(PAGE_ENTRIES)).filter(|next| *next < all.len());
    Ok(Listing { entries: entries.collect(), next_offset })
}

fn sorted_entries(folder: &Path) -> io::Result<Vec<(PathBuf, fs::FileType)>> {
    let entries = fs::read_dir(folder)?.map(|entry| entry.and_then(|entry| Ok((entry.path(), entry.file_type()?))));
    let mut entries = entries.collect::<io::Result<Vec<_>>>()?;
    entries.sort_by(|a, b| a.0.cmp(&b.0));
    Ok(entries)
}

fn cannot(verb: &str, path: &str) -> impl FnOnce(io::Error) -> ToolError {
    move |error| {
        let failure = ToolError::new(format!("Cannot {verb} {path}: {error}."));
        match error.kind() {
            io::ErrorKind::NotFound | io::ErrorKind::IsADirectory => {
                failure.suggestion("See what is there with list_directory.")
            }
            _ => failure,
        }
    }
}

toolcell_sdk::export!(read_file, write_file, list_directory, search::search_files);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_ends_between_characters() {
        let text = format!("a{}", "é".repeat(PAGE_BYTES));
        let first = page(&text.as_bytes()[..=PAGE_BYTES], 100).unwrap();
        assert!(first.ends_with(&format!("é\n[The file goes on. Read the rest with offset {}.]", PAGE_BYTES + 99)));
    }

    #[test]
    fn only_text_is_read() {
        assert_eq!(page("\u{feff}one\r\n".as_bytes(), 0).as_deref(), Some("one\r\n"));
        assert_eq!(page(b"caf\xe9", 0), None);
        assert_eq!(page(b"h\0i\0", 0), None);
    }
}
