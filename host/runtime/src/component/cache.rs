//! Compiled code and tool lists on disk, by content. Any entry can be rebuilt, so no fault here is fatal.

use std::cmp::Reverse;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, SystemTime};

/// Raise this when an entry's meaning changes. Entries of other versions are ignored, and in time removed.
const FORMAT_VERSION: u32 = 2;
const UNUSED_FOR: Duration = Duration::from_secs(60 * 86_400);
const MAX_BYTES: u64 = 2 << 30;
/// Listing the directory at every write would make loading many small files take quadratic time.
const EVICT_EVERY_BYTES: u64 = 16 << 20;

#[derive(Clone, Copy)]
pub(crate) enum Entry {
    Code,
    Tools,
}

impl Entry {
    fn extension(self) -> &'static str {
        match self {
            Self::Code => "toolcell-code",
            Self::Tools => "toolcell-list",
        }
    }
}

pub(crate) struct Cache {
    /// Where it is meant to be, even if it cannot be used.
    pub(crate) dir: Option<PathBuf>,
    usable: bool,
    /// Differs between builds and settings whose entries do not mix.
    build_id: u64,
    written: AtomicU64,
}

impl Cache {
    pub(super) fn open(dir: Option<PathBuf>, engine: &wasmtime::Engine) -> Self {
        let from_env = || {
            std::env::var_os("TOOLCELL_CACHE_DIR").filter(|dir| !dir.is_empty()).map(toolcell_core::config::expand_home)
        };
        let dir = dir.or_else(from_env).or_else(|| Some(dirs::cache_dir()?.join("toolcell")));
        let usable = dir.as_deref().is_some_and(|dir| {
            let warn = |error: &io::Error| tracing::warn!("compiled code is not cached in {}: {error}", dir.display());
            make_private(dir).inspect_err(warn).is_ok()
        });
        let mut build_id = DefaultHasher::new();
        (FORMAT_VERSION, env!("CARGO_PKG_VERSION"), engine.precompile_compatibility_hash()).hash(&mut build_id);
        Self { dir, usable, build_id: build_id.finish(), written: AtomicU64::new(0) }
    }

    pub(crate) fn has(&self, hash: &str, entry: Entry) -> bool {
        self.locate(hash, entry).is_some_and(|(dir, name)| dir.join(name).is_file())
    }

    /// The entry for the component with `hash`, if it is there and whole.
    pub(crate) fn read(&self, hash: &str, entry: Entry) -> Option<Vec<u8>> {
        let (dir, name) = self.locate(hash, entry)?;
        let mut bytes = fs::read(dir.join(&name)).ok()?;
        let stored = bytes.split_off(bytes.len().saturating_sub(4));
        if stored != checksum(&name, &bytes) {
            tracing::warn!("{} is damaged, and will be rebuilt", dir.join(name).display());
            return None;
        }
        // Many file systems record no time of access. A read-only cache is never trimmed, and needs none.
        let _ =
            fs::File::options().write(true).open(dir.join(name)).and_then(|file| file.set_modified(SystemTime::now()));
        Some(bytes)
    }

    pub(crate) fn write(&self, hash: &str, entry: Entry, bytes: &[u8]) {
        let Some((dir, name)) = self.locate(hash, entry) else { return };
        let write = || -> io::Result<()> {
            make_private(dir)?;
            let mut staged = tempfile::Builder::new().suffix(&format!(".{}", entry.extension())).tempfile_in(dir)?;
            staged.write_all(bytes)?;
            staged.write_all(&checksum(&name, bytes))?;
            staged.persist(dir.join(&name))?;
            Ok(())
        };
        if let Err(error) = write() {
            tracing::warn!("cannot write to the cache in {}, so the next start compiles again: {error}", dir.display());
        }
        let before = self.written.fetch_add(bytes.len() as u64, Relaxed);
        if before == 0 || before / EVICT_EVERY_BYTES != (before + bytes.len() as u64) / EVICT_EVERY_BYTES {
            evict(dir);
        }
    }

    fn locate(&self, hash: &str, entry: Entry) -> Option<(&Path, String)> {
        let dir = self.dir.as_deref().filter(|_| self.usable)?;
        Some((dir, format!("{hash}-{:016x}.{}", self.build_id, entry.extension())))
    }
}

/// It covers the name too, so that an entry is never taken for another.
fn checksum(name: &str, bytes: &[u8]) -> [u8; 4] {
    let mut crc = crc32fast::Hasher::new();
    crc.update(name.as_bytes());
    crc.update(bytes);
    crc.finalize().to_le_bytes()
}

/// Keeps the entries that were used last, up to [`MAX_BYTES`], and none that has gone unused for long.
fn evict(dir: &Path) {
    let files = fs::read_dir(dir).into_iter().flatten().flatten().filter_map(|file| {
        let (path, found) = (file.path(), file.metadata().ok()?);
        let is_entry = [Entry::Code, Entry::Tools].iter().any(|it| path.extension() == Some(it.extension().as_ref()));
        is_entry.then_some((found.modified().ok()?, found.len(), path))
    });
    let mut entries: Vec<_> = files.collect();
    entries.sort_unstable_by_key(|(used, ..)| Reverse(*used));
    let mut total = 0;
    for (used, bytes, path) in entries {
        total += bytes;
        if total > MAX_BYTES || used.elapsed().is_ok_and(|idle| idle > UNUSED_FOR) {
            // Another process may have removed it already.
            let _ = fs::remove_file(path);
        }
    }
}

/// Makes `dir` if need be, and checks that no other user can put code in it.
#[cfg(unix)]
fn make_private(dir: &Path) -> io::Result<()> {
    use std::os::unix::fs::{DirBuilderExt, MetadataExt};

    fs::DirBuilder::new().recursive(true).mode(0o700).create(dir)?;
    let found = dir.metadata()?;
    let is_ours = [0, rustix::process::geteuid().as_raw()].contains(&found.uid());
    // Many systems give each user a group of their own, and make directories writable for it.
    let writers = if found.gid() == rustix::process::getegid().as_raw() { 0o002 } else { 0o022 };
    if is_ours && found.mode() & writers == 0 { Ok(()) } else { Err(io::Error::other("other users can write to it")) }
}

#[cfg(not(unix))]
fn make_private(dir: &Path) -> io::Result<()> {
    fs::create_dir_all(dir)
}
