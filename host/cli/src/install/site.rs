//! The config, the lock and the tools directory that an install changes.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use toolcell::config::Config;
use toolcell_core::config::LOCK_FILE;

use crate::download::{MAX_WASM_BYTES, sha256};
use crate::files::{self, Change, TextFile};
use crate::lock::{Entry, Lock};
use crate::options::{DEFAULT_TOOLS, Options};

pub(crate) struct Site {
    pub(crate) config: Config,
    pub(crate) config_file: TextFile,
    pub(crate) lock: Lock,
    pub(crate) lock_file: TextFile,
    pub(super) tools_dir: PathBuf,
    _exclusive: Option<File>,
}

impl Site {
    /// Waits for any other install in the same directory to end.
    pub(super) fn open(options: &Options) -> Result<Self> {
        let path = options.config_path().context("with --tools, name the config too, with --config")?;
        let exclusive = lock_directory(files::parent(path));
        let (config_file, lock_file) = (TextFile::open(path)?, TextFile::open(path.with_file_name(LOCK_FILE))?);
        let config = Config::from_toml(&config_file.text, path)?;
        let lock = lock_file.exists().then(|| Lock::from_toml(&lock_file.text, &lock_file.path)).transpose()?;
        let tools_dir = options.tools.clone().or_else(|| config.tools_dir.clone());
        Ok(Self {
            tools_dir: tools_dir.unwrap_or_else(|| path.with_file_name(DEFAULT_TOOLS)),
            lock: lock.unwrap_or_default(),
            _exclusive: exclusive,
            config,
            config_file,
            lock_file,
        })
    }

    /// Where relative paths in the config and the lock start.
    pub(crate) fn dir(&self) -> &Path {
        files::parent(&self.config_file.path)
    }

    /// Where the component `name` is installed.
    pub(crate) fn file(&self, name: &str) -> PathBuf {
        self.tools_dir.join(format!("{name}.wasm"))
    }

    /// Whether the file of the component `name` has this `hash`.
    pub(crate) fn has_file(&self, name: &str, hash: &str) -> bool {
        files::read_at_most(&self.file(name), MAX_WASM_BYTES).is_ok_and(|wasm| sha256(&wasm) == hash)
    }

    /// The hash that the config requires of the component `name`.
    pub(super) fn pin(&self, name: &str) -> Option<&str> {
        self.config.component.get(name)?.sha256.as_deref()
    }

    /// Whether the config lets the component `name` have this `hash`.
    pub(crate) fn accepts(&self, name: &str, hash: &str) -> bool {
        self.pin(name).is_none_or(|pin| pin.eq_ignore_ascii_case(hash))
    }

    /// Whether the lock, the config and the file all agree on this `hash`.
    pub(crate) fn is_installed(&self, name: &str, hash: &str) -> bool {
        let is_locked = self.lock.component.get(name).is_some_and(|entry| entry.sha256 == hash);
        is_locked && self.accepts(name, hash) && self.has_file(name, hash)
    }

    /// The components in the tools directory, each with its name.
    pub(crate) fn files(&self) -> impl Iterator<Item = (String, PathBuf)> + use<> {
        self.tools_dir.read_dir().into_iter().flatten().flatten().filter_map(|entry| {
            let path = entry.path();
            let name = path.file_stem()?.to_string_lossy().into_owned();
            (path.extension()?.eq_ignore_ascii_case("wasm") && !name.starts_with('.')).then_some((name, path))
        })
    }

    /// There may be several, whose endings differ in case.
    pub(super) fn files_named(&self, name: &str) -> impl Iterator<Item = PathBuf> {
        self.files().filter(move |(file, _)| file == name).map(|(_, path)| path)
    }

    /// The change that saves the lock as it now is. No empty lock is made.
    pub(super) fn lock_change(&self) -> Result<Option<Change>> {
        if !self.lock_file.exists() && self.lock == Lock::default() {
            return Ok(None);
        }
        for (name, Entry { source, .. }) in &self.lock.component {
            if source.may_hold_token() && !source.is_redacted() {
                tracing::warn!(
                    "the lock omits the query in the URL of {name}, so `sync` and `update` will need --from"
                );
            }
        }
        self.lock_file.change_to(&self.lock.to_toml()?)
    }
}

/// Where a directory cannot be locked, [`TextFile::change_to`] still notices another's change.
fn lock_directory(dir: &Path) -> Option<File> {
    let handle = File::open(dir).ok()?;
    if let Err(std::fs::TryLockError::WouldBlock) = handle.try_lock() {
        let _ = writeln!(io::stderr(), "waiting for another toolcell in this directory");
        handle.lock().ok()?;
    }
    Some(handle)
}
