//! `write_file`.

use std::fs::File;
use std::io::{self, BufReader, ErrorKind, Seek, Write};

use encoding_rs::{Encoding, UTF_8};
use toolcell_sdk::{Result, tool};

use crate::draft::Draft;
use crate::error::cannot;
use crate::format::{BLOCK_BYTES, Format, GIVE_ENCODING, check_is_text, encoding_named, read_at};

/// An append of this size is one short write to the file itself, so that a program which has the file open, as a log,
/// keeps it. A longer write could be cut off by a kill, and goes through a copy.
const MAX_IN_PLACE_BYTES: usize = 4096;
/// How much of a file's end must be UTF-8 for more to be added unasked.
const CHECKED_BYTES: usize = 8 << 20;

/// Write a text file, and make the folders above it. This replaces what the file held, unless `append` is true. To
/// change part of a file, use edit_file.
#[tool(destructive, open_world = false)]
pub(crate) fn write_file(
    /// The file's full path, such as "/notes/todo.md".
    path: String,
    /// The text to write.
    content: String,
    /// Add the text to the end of the file.
    append: Option<bool>,
    /// Such as "windows-1252". By default it is that of the file's byte order mark, or else UTF-8.
    encoding: Option<String>,
) -> Result<String> {
    let given = encoding_named(encoding)?;
    let write = || {
        let draft = Draft::for_file(&path, true)?;
        let shown = draft.target.display().to_string();
        let old = match File::open(&draft.target) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            opened => Some(opened?),
        };
        let first = old.as_ref().map_or(Ok(Vec::new()), |old| read_at(old, 0, BLOCK_BYTES))?;
        let (bytes, encoding) = match old.filter(|_| append == Some(true) && !first.is_empty()) {
            Some(old) => add(draft, &old, &first, &content, given)?,
            None => replace(draft, &first, &content, given)?,
        };
        let encoding = if encoding == UTF_8 { String::new() } else { format!(", in {}", encoding.name()) };
        Ok(format!("Wrote {bytes} bytes to {shown}{encoding}."))
    };
    write().map_err(cannot("write", &path))
}

/// How many bytes were written, and in which encoding.
type Written = (usize, &'static Encoding);

/// `first` is the start of the old file.
fn replace(mut draft: Draft, first: &[u8], content: &str, given: Option<&'static Encoding>) -> io::Result<Written> {
    let format = Format::of(if given.is_some() { &[] } else { first }, given);
    // read_file does not show the mark, so a caller cannot be expected to write it back.
    let needs_bom = (format.bom_bytes > 0 || format.unit() == 2) && !content.starts_with('\u{feff}');
    let (bom, bytes) = (format.encode(if needs_bom { "\u{feff}" } else { "" })?, format.encode(content)?);
    draft.file.write_all(&bom)?;
    draft.file.write_all(&bytes)?;
    draft.publish(None)?;
    Ok((bom.len() + bytes.len(), format.encoding))
}

fn add(
    mut draft: Draft,
    mut old: &File,
    first: &[u8],
    content: &str,
    given: Option<&'static Encoding>,
) -> io::Result<Written> {
    let (format, before) = (Format::of(first, given), old.metadata()?);
    check_is_text(&format.decode(first).0)?;
    if !before.len().is_multiple_of(format.unit() as u64) {
        return Err(io::Error::other("it ends in the middle of a UTF-16 character"));
    }
    if given.is_none() && format.bom_bytes == 0 && !content.is_ascii() && !ends_in_utf8(old, before.len())? {
        return Err(io::Error::other(format!("it is not all UTF-8, so {GIVE_ENCODING}")));
    }
    let bytes = format.encode(content)?;
    if bytes.len() <= MAX_IN_PLACE_BYTES {
        let mut file = File::options().append(true).open(&draft.target)?;
        let size = file.metadata()?.len();
        if let Err(error) = file.write_all(&bytes).and_then(|()| file.sync_all()) {
            let part_stays = |cause| io::Error::other(format!("part of the text may have been added ({cause})"));
            file.set_len(size).map_err(part_stays)?;
            return Err(error);
        }
    } else {
        old.rewind()?;
        io::copy(&mut BufReader::with_capacity(BLOCK_BYTES, old), &mut draft.file).map_err(|_| {
            io::Error::other(format!(
                "it could not be copied, as it must be to add over {MAX_IN_PLACE_BYTES} bytes at once"
            ))
        })?;
        draft.file.write_all(&bytes)?;
        draft.publish(Some(&before))?;
    }
    Ok((bytes.len(), format.encoding))
}

fn ends_in_utf8(file: &File, size: u64) -> io::Result<bool> {
    let offset = size.saturating_sub(CHECKED_BYTES as u64);
    let bytes = read_at(file, offset, CHECKED_BYTES)?;
    let cut_character = bytes.iter().take(3).take_while(|byte| offset > 0 && matches!(byte, 0x80..0xc0)).count();
    Ok(str::from_utf8(&bytes[cut_character..]).is_ok())
}
