//! The file that keeps a conversation.

use std::fs;
use std::io::{self, Write};
use std::path::{self, Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use tempfile::NamedTempFile;
use toolcell::model::Context;
use toolcell_core::text::without_bom;

pub(super) struct Transcript {
    path: PathBuf,
}

impl Transcript {
    /// Fails now if the file could not be saved later, when a model has been paid and tools have run.
    pub(super) fn open(path: PathBuf) -> Result<Self> {
        // Saving replaces the file, which must not be done to a link or a device.
        let path = if path.exists() { path.canonicalize()? } else { path::absolute(path)? };
        ensure!(path.is_file() || !path.exists(), "the transcript {} is not a regular file", path.display());
        let transcript = Self { path };
        transcript.draft().with_context(|| transcript.cannot("write"))?;
        Ok(transcript)
    }

    /// `None` if the file is missing or empty.
    pub(super) fn read(&self) -> Result<Option<Context>> {
        let text = match fs::read_to_string(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            read => read.with_context(|| self.cannot("read"))?,
        };
        match without_bom(&text).trim_end() {
            "" => Ok(None),
            json => serde_json::from_str(json).map(Some).with_context(|| self.cannot("read")),
        }
    }

    /// Replaces the file in one step, so that a crash leaves the old one whole.
    pub(super) fn write(&self, context: &Context) -> Result<()> {
        let replace = || -> io::Result<()> {
            let mut draft = self.draft()?;
            writeln!(draft, "{}", serde_json::to_string_pretty(context)?)?;
            draft.as_file().sync_all()?;
            draft.persist(&self.path)?;
            Ok(())
        };
        replace().with_context(|| self.cannot("write"))
    }

    /// A file beside the transcript that only its owner may read.
    fn draft(&self) -> io::Result<NamedTempFile> {
        NamedTempFile::new_in(self.path.parent().unwrap_or(Path::new(".")))
    }

    fn cannot(&self, verb: &str) -> String {
        format!("cannot {verb} the transcript {}", self.path.display())
    }
}
