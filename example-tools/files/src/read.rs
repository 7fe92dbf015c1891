//! `read_file`.

use std::fs::File;
use std::io;

use encoding_rs::{Encoding, UTF_8};
use toolcell_sdk::{Result, ToolOutput, tool};

use crate::error::cannot;
use crate::format::{BLOCK_BYTES, Format, GIVE_ENCODING, check_is_text, encoding_named, read_at, read_whole};
use crate::names;

/// With its notes and the host's, a page stays under the 50,000 characters that a tool loop passes on.
pub(crate) const PAGE_BYTES: usize = 48_000;
const MAX_IMAGE_MIB: usize = 16;

enum Start {
    Byte(u64),
    Line(u32),
    LinesFromEnd(u32),
}

/// Read a text file, or a PNG, JPEG, GIF or WebP image. Long text comes in pages, and each page ends with the offset of
/// the next.
#[tool(read_only, open_world = false)]
pub(crate) fn read_file(
    /// The file's full path, such as "/notes/todo.md".
    path: String,
    /// The byte to start at, from the end of a page or from search_files.
    offset: Option<u64>,
    /// The line to start at. The first is 1.
    #[schemars(range(min = 1))]
    line: Option<u32>,
    /// Read only this many lines.
    #[schemars(range(min = 1))]
    head: Option<u32>,
    /// Read only this many lines at the end of the file.
    #[schemars(range(min = 1))]
    tail: Option<u32>,
    /// The encoding of a file that is not UTF-8 and has no byte order mark, such as "windows-1252".
    encoding: Option<String>,
) -> Result<ToolOutput> {
    let start = match (offset.filter(|offset| *offset > 0), line.filter(|line| *line > 1), tail) {
        (offset, None, None) => Start::Byte(offset.unwrap_or(0)),
        (None, Some(line), None) => Start::Line(line),
        (None, None, Some(lines)) if head.is_none() => Start::LinesFromEnd(lines),
        _ => return Err("Give only one of `offset`, `line` and `tail`, and no `head` with `tail`.".into()),
    };
    read(&path, &start, head, encoding_named(encoding)?).map_err(cannot("read", &path))
}

fn read(path: &str, start: &Start, lines: Option<u32>, given: Option<&'static Encoding>) -> io::Result<ToolOutput> {
    let (_, file) = names::open(path, |path| File::open(path))?;
    let first = read_at(&file, 0, BLOCK_BYTES)?;
    if let Some(mime_type) = image_type(&first) {
        return Ok(ToolOutput::new().image(mime_type, read_whole(&file, MAX_IMAGE_MIB)?));
    }
    let (format, size) = (Format::of(&first, given), file.metadata()?.len());
    let offset = match *start {
        Start::Byte(offset) if offset > size => return Err(io::Error::other(format!("it has only {size} bytes"))),
        Start::Byte(offset) if !offset.is_multiple_of(format.unit() as u64) => {
            return Err(io::Error::other(format!("byte {offset} is in the middle of a UTF-16 character")));
        }
        Start::Byte(offset) => offset,
        Start::Line(line) => start_of_line(&file, format, size, line)?,
        Start::LinesFromEnd(lines) => start_of_last_lines(&file, format, size, lines)?,
    };
    let offset = offset.max(format.bom_bytes as u64);
    Ok(ToolOutput::new().text(page(&read_at(&file, offset, PAGE_BYTES + 1)?, offset, format, lines)?))
}

fn image_type(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [0x89, b'P', b'N', b'G', b'\r', b'\n', ..] => Some("image/png"),
        [0xff, 0xd8, 0xff, ..] => Some("image/jpeg"),
        [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', rest @ ..] if rest.contains(&0) => Some("image/gif"),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("image/webp"),
        _ => None,
    }
}

fn start_of_line(file: &File, format: Format, size: u64, wanted: u32) -> io::Result<u64> {
    let mut line = u32::from(size > format.bom_bytes as u64);
    for offset in (0..size).step_by(BLOCK_BYTES) {
        let block = read_at(file, offset, BLOCK_BYTES)?;
        for start in format.line_ends(&block).map(|end| offset + end as u64).filter(|start| *start < size) {
            line += 1;
            if line == wanted {
                return Ok(start);
            }
        }
    }
    Err(io::Error::other(format!("it has only {line} lines")))
}

fn start_of_last_lines(file: &File, format: Format, size: u64, wanted: u32) -> io::Result<u64> {
    let mut lines = 0;
    for offset in (0..size.div_ceil(BLOCK_BYTES as u64)).rev().map(|block| block * BLOCK_BYTES as u64) {
        let block = read_at(file, offset, BLOCK_BYTES)?;
        for start in format.line_ends(&block).rev().map(|end| offset + end as u64).filter(|start| *start < size) {
            lines += 1;
            if lines == wanted {
                return Ok(start);
            }
        }
    }
    Ok(0)
}

/// Up to a page of `bytes`, which start at `offset` in their file, and its notes.
fn page(bytes: &[u8], offset: u64, format: Format, lines: Option<u32>) -> io::Result<String> {
    let most = &bytes[..bytes.len().min(PAGE_BYTES)];
    let last_line_end = lines.and_then(|lines| format.line_ends(most).nth((lines as usize).saturating_sub(1)));
    let goes_on = last_line_end.is_none() && bytes.len() > PAGE_BYTES;
    let end = if goes_on { page_end(most, format) } else { last_line_end.unwrap_or(most.len()) };

    let (text, has_replacements) = format.decode(&bytes[..end]);
    check_is_text(&text)?;
    // ISO-2022 and UTF-16 can pass as UTF-8, and then show only in characters that text does not hold.
    let has_controls = text.contains("\x1b$") || text.contains(|c| matches!(c, '\x01'..='\x06' | '\x0e'..='\x19'));
    let (has_nul, mut text, name) = (text.contains('\0'), text.into_owned(), format.encoding.name());
    if has_replacements {
        text += &format!("\n[Bytes that are not {name} were replaced with \u{fffd}.");
        text += &if format.bom_bytes > 0 {
            "]".into()
        } else {
            format!(" If the file has another encoding, {GIVE_ENCODING}.]")
        };
    }
    if has_nul {
        text += "\n[The text holds a NUL character. The file may be damaged, or UTF-16 with no byte order mark.]";
    } else if has_controls {
        text += &format!("\n[The text holds control characters. If the file has another encoding, {GIVE_ENCODING}.]");
    }
    if goes_on {
        let is_implied = format.bom_bytes > 0 || format.encoding == UTF_8;
        let encoding = if is_implied { String::new() } else { format!("encoding {name} and ") };
        text += &format!("\n[The file goes on. Read the rest with {encoding}offset {}.]", offset + end as u64);
    }
    Ok(text)
}

/// The end of the last whole line, or if that would waste half the page, of the last whole character.
fn page_end(bytes: &[u8], format: Format) -> usize {
    let is_whole = |end: &usize| !format.decode(&bytes[..*end]).0.ends_with('\u{fffd}');
    let line_end = format.line_ends(bytes).next_back().filter(|end| *end > bytes.len() / 2);
    line_end.or_else(|| (bytes.len() - 3..=bytes.len()).rev().find(is_whole)).unwrap_or(bytes.len())
}
