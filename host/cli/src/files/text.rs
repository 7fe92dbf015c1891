//! A text file that a person also edits.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use toolcell_core::text::read_text;

use super::{Change, read_if_present};

/// Some clients keep their history in their config.
const MAX_BYTES: u64 = 64 << 20;
const BOM: &str = "\u{feff}";

pub(crate) struct TextFile {
    pub(crate) path: PathBuf,
    /// With no byte order mark, and with `\n` for each line's end. It is empty if there is no file.
    pub(crate) text: String,
    saved: Option<Vec<u8>>,
}

impl TextFile {
    pub(crate) fn open(path: impl Into<PathBuf>) -> Result<Self> {
        let path = path.into();
        let saved = read_if_present(&path, MAX_BYTES)?;
        ensure!(saved.is_some() || !path.is_symlink(), "{} is a link that leads nowhere", path.display());
        let text = read_text(saved.as_deref().unwrap_or_default());
        let text = text.with_context(|| format!("cannot read {}", path.display()))?.replace("\r\n", "\n");
        Ok(Self { path, text, saved })
    }

    pub(crate) fn exists(&self) -> bool {
        self.saved.is_some()
    }

    /// The change that saves `text` in the way that the file was saved, unless that is the text it has.
    pub(crate) fn change_to(&self, text: &str) -> Result<Option<Change>> {
        if text == self.text {
            return Ok(None);
        }
        let is_as_read = read_if_present(&self.path, MAX_BYTES)? == self.saved;
        ensure!(is_as_read, "{} was edited meanwhile, so nothing is changed. Run this again", self.path.display());
        let saved = self.saved.as_deref().unwrap_or_default();
        let bom = if saved.starts_with(BOM.as_bytes()) { BOM } else { "" };
        let ending = if saved.windows(2).any(|pair| pair == b"\r\n") { "\r\n" } else { "\n" };
        // A link stays a link.
        let path = if self.exists() { self.path.canonicalize()? } else { self.path.clone() };
        Ok(Some(Change { path, content: Some(format!("{bom}{}", text.replace('\n', ending)).into()) }))
    }
}
