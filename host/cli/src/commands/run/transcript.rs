//! The file that keeps a conversation.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};
use toolcell::model::Context;
use toolcell_core::text::read_text;

/// A transcript that no other run can open. The lock is on the file itself, so a killed run leaves none behind.
pub(super) struct Transcript {
    path: PathBuf,
    file: File,
    /// The file was made to be locked, and goes again unless it was written.
    is_placeholder: bool,
    pub(super) was_written: bool,
}

impl Transcript {
    /// Fails now if the file could not be saved later, when a model has been paid and tools have run.
    pub(super) fn open(path: &Path) -> Result<Self> {
        let is_placeholder = !path.exists();
        ensure!(is_placeholder || path.is_file(), "the transcript {} is not a regular file", path.display());
        let file = loop {
            let file = owner_only().create(true).open(path).with_context(|| cannot("write", path))?;
            match file.try_lock() {
                Err(TryLockError::WouldBlock) => bail!("the transcript {} is in use by another run", path.display()),
                locked => locked.with_context(|| cannot("lock", path))?,
            }
            // The run that held the lock may have replaced the file since it was opened.
            if is_at(&file, path).with_context(|| cannot("lock", path))? {
                break file;
            }
        };
        // Saving replaces the file, which must not be done to a link.
        let is_placeholder = is_placeholder && file.metadata()?.len() == 0;
        let transcript = Self { path: path.canonicalize()?, file, is_placeholder, was_written: false };
        let draft = transcript.draft_path();
        // There is one only if a run was killed while it saved.
        let _ = fs::remove_file(&draft);
        create_with(&draft, b"").and_then(|_| fs::remove_file(&draft)).with_context(|| cannot("write", path))?;
        Ok(transcript)
    }

    /// `None` if the file is empty.
    pub(super) fn read(&self) -> Result<Option<Context>> {
        match read_text(&self.file).with_context(|| cannot("read", &self.path))?.trim_end() {
            "" => Ok(None),
            json => serde_json::from_str(json).map(Some).with_context(|| cannot("read", &self.path)),
        }
    }

    /// Replaces the file in one step, so that a crash leaves the old one whole.
    pub(super) fn write(&mut self, context: &Context) -> Result<()> {
        let draft = self.draft_path();
        let replace = || -> io::Result<File> {
            let file = create_with(&draft, (serde_json::to_string_pretty(context)? + "\n").as_bytes())?;
            // The new file is locked before another run can find it.
            file.try_lock()?;
            fs::rename(&draft, &self.path)?;
            Ok(file)
        };
        self.file =
            replace().inspect_err(|_| _ = fs::remove_file(&draft)).with_context(|| cannot("write", &self.path))?;
        self.was_written = true;
        Ok(())
    }

    fn draft_path(&self) -> PathBuf {
        self.path.with_file_name(format!(".{}.toolcell-draft", self.path.file_name().unwrap_or_default().display()))
    }
}

impl Drop for Transcript {
    fn drop(&mut self) {
        if self.is_placeholder && !self.was_written {
            let _ = fs::remove_file(&self.path);
        }
    }
}

fn cannot(verb: &str, path: &Path) -> String {
    format!("cannot {verb} the transcript {}", path.display())
}

fn owner_only() -> OpenOptions {
    let mut options = File::options();
    options.read(true).write(true);
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}

/// Makes a file that holds `bytes`. Where the system allows, it gets its name only once it is whole.
fn create_with(path: &Path, bytes: &[u8]) -> io::Result<File> {
    let fill = |mut file: File| file.write_all(bytes).and_then(|()| file.sync_all()).map(|()| file);
    #[cfg(target_os = "linux")]
    {
        use std::os::fd::AsRawFd;

        use rustix::fs::{AtFlags, CWD, Mode, OFlags, linkat, open};

        let flags = OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC;
        if let Ok(unnamed) = open(path.parent().unwrap_or(path), flags, Mode::RUSR | Mode::WUSR) {
            let file = fill(unnamed.into())?;
            if linkat(CWD, format!("/proc/self/fd/{}", file.as_raw_fd()), CWD, path, AtFlags::SYMLINK_FOLLOW).is_ok() {
                return Ok(file);
            }
        }
    }
    fill(owner_only().create_new(true).open(path)?)
}

fn is_at(file: &File, path: &Path) -> io::Result<bool> {
    #[cfg(unix)]
    let identity = |metadata: fs::Metadata| std::os::unix::fs::MetadataExt::ino(&metadata);
    #[cfg(not(unix))]
    let identity = |metadata: fs::Metadata| (metadata.len(), metadata.modified().ok());
    let opened = identity(file.metadata()?);
    Ok(path.try_exists()? && identity(fs::metadata(path)?) == opened)
}
