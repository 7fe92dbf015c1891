//! How a file stores its text: the encoding, the byte order mark and the line ending.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use toolcell_sdk::{Result, ToolError};

/// How much of a file is read at a time. The first block decides its format.
pub(crate) const BLOCK_BYTES: usize = 64 << 10;
pub(crate) const GIVE_ENCODING: &str = r#"give its `encoding`, such as "windows-1252" or "shift_jis""#;

/// The encoding that a caller named.
pub(crate) fn encoding_named(label: Option<String>) -> Result<Option<&'static Encoding>> {
    let Some(label) = label.filter(|label| !label.is_empty()) else { return Ok(None) };
    // The others keep a state, so their text cannot be read from the middle.
    let is_usable =
        |encoding: &&'static Encoding| encoding.is_ascii_compatible() || [UTF_16LE, UTF_16BE].contains(encoding);
    Encoding::for_label(label.as_bytes()).filter(is_usable).map(Some).ok_or_else(|| {
        ToolError::new(format!("The encoding {label:?} is not supported.")).suggestion(
            "Use a name such as utf-8, utf-16le, windows-1252, iso-8859-2, macintosh, shift_jis, gbk, big5 or euc-kr.",
        )
    })
}

#[derive(Clone, Copy)]
pub(crate) struct Format {
    pub(crate) encoding: &'static Encoding,
    pub(crate) bom_bytes: usize,
    /// A line feed, or a carriage return in a file that has only those.
    line_end: u8,
}

impl Format {
    /// The format of a file that starts with `bytes`. A byte order mark wins over `given`, and the default is UTF-8.
    pub(crate) fn of(bytes: &[u8], given: Option<&'static Encoding>) -> Self {
        let (encoding, bom_bytes) = Encoding::for_bom(bytes).unwrap_or((given.unwrap_or(UTF_8), 0));
        let [lf, cr] = [b'\n', b'\r'].map(|line_end| Self { encoding, bom_bytes, line_end });
        let has = |format: Self| format.line_ends(&bytes[..bytes.len().min(BLOCK_BYTES)]).next().is_some();
        if !has(lf) && has(cr) { cr } else { lf }
    }

    /// The bytes in the smallest character.
    pub(crate) fn unit(self) -> usize {
        if self.encoding.is_ascii_compatible() { 1 } else { 2 }
    }

    /// The offset after each line ending in `bytes`.
    pub(crate) fn line_ends(self, bytes: &[u8]) -> impl DoubleEndedIterator<Item = usize> {
        let unit = self.unit();
        let wide = if self.encoding == UTF_16BE { [0, self.line_end] } else { [self.line_end, 0] };
        memchr::memchr_iter(self.line_end, bytes).filter_map(move |at| {
            let start = at - at % unit;
            (unit == 1 || bytes[start..].starts_with(&wide)).then_some(start + unit)
        })
    }

    /// The text, and whether any bytes had to be replaced.
    pub(crate) fn decode(self, bytes: &[u8]) -> (Cow<'_, str>, bool) {
        self.encoding.decode_without_bom_handling(bytes)
    }

    /// Fails unless the bytes read back as `text`.
    pub(crate) fn encode(self, text: &str) -> io::Result<Cow<'_, [u8]>> {
        if self.unit() == 2 {
            let order = if self.encoding == UTF_16BE { u16::to_be_bytes } else { u16::to_le_bytes };
            return Ok(text.encode_utf16().flat_map(order).collect());
        }
        let bytes = self.encoding.encode(text).0;
        let read_back = self.decode(&bytes).0;
        let lost = if read_back == text { None } else { text.chars().zip(read_back.chars()).find(|(a, b)| a != b) };
        match lost {
            Some((lost, _)) => Err(io::Error::other(format!("{} has no {lost:?}", self.encoding.name()))),
            None => Ok(bytes),
        }
    }
}

/// Refuses data that is not text. One stray NUL, as a crash leaves in a log, does not make it so.
pub(crate) fn check_is_text(text: &str) -> io::Result<()> {
    let controls = || text.bytes().filter(|byte| matches!(byte, 0..=7 | 14..=26 | 28..=31)).count();
    if text.contains('\0') && controls() > (text.len() / 50).max(1) {
        return Err(io::Error::other(
            "it is full of NUL bytes, so it is binary, UTF-32, or UTF-16 with no byte order mark, \
             which needs the `encoding` \"utf-16le\" or \"utf-16be\"",
        ));
    }
    Ok(())
}

/// Up to `most` bytes, from `offset` on.
pub(crate) fn read_at(mut file: &File, offset: u64, most: usize) -> io::Result<Vec<u8>> {
    let metadata = file.metadata()?;
    if metadata.is_dir() {
        return Err(io::ErrorKind::IsADirectory.into());
    }
    let left = usize::try_from(metadata.len().saturating_sub(offset)).unwrap_or(most);
    let mut bytes = Vec::with_capacity(left.min(most));
    file.seek(SeekFrom::Start(offset))?;
    file.take(most as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// All of a file that has at most `mib` MiB.
pub(crate) fn read_whole(file: &File, mib: usize) -> io::Result<Vec<u8>> {
    let most = mib << 20;
    let bytes = if file.metadata()?.len() > most as u64 { None } else { Some(read_at(file, 0, most + 1)?) };
    bytes.filter(|bytes| bytes.len() <= most).ok_or_else(|| io::Error::other(format!("it is over {mib} MiB")))
}
