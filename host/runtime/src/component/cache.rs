//! Compiled code and tool lists on disk, by content. Any entry can be rebuilt, so no fault here is fatal.

use std::cmp::Reverse;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, SystemTime};

use super::parts::Parts;
use crate::sandbox::settings::Tier;

pub(super) const DIR_VARIABLE: &str = "TOOLCELL_CACHE_DIR";
const LOCK_FILE: &str = "optimiser.lock";
/// Raise this when an entry's meaning changes. Entries of other versions are ignored, and in time removed.
const FORMAT_VERSION: u32 = 3;
const UNUSED_FOR: Duration = Duration::from_secs(60 * 86_400);
const MAX_BYTES: u64 = 2 << 30;
/// Listing the directory at every write would make loading many small files take quadratic time.
const EVICT_EVERY_BYTES: u64 = 16 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Entry {
    Code(Tier),
    Tools,
    /// The hash of a file, by that file's identity.
    Hash,
}

impl Entry {
    const ALL: [Self; 4] = [Self::Code(Tier::Optimised), Self::Code(Tier::Quick), Self::Tools, Self::Hash];

    fn extension(self) -> &'static str {
        match self {
            Self::Code(Tier::Optimised) => "toolcell-code",
            Self::Code(Tier::Quick) => "toolcell-quick",
            Self::Tools => "toolcell-list",
            Self::Hash => "toolcell-hash",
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
        let from_env =
            || std::env::var_os(DIR_VARIABLE).filter(|dir| !dir.is_empty()).map(toolcell_core::config::expand_home);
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
        let mut bytes = Vec::new();
        self.scan(hash, entry, |chunk| bytes.extend_from_slice(chunk)).map(|_| bytes)
    }

    /// The entry's file, if it is there and whole. It ends in four bytes of checksum.
    pub(super) fn check(&self, hash: &str, entry: Entry) -> Option<PathBuf> {
        self.scan(hash, entry, |_| ())
    }

    fn scan(&self, hash: &str, entry: Entry, mut visit: impl FnMut(&[u8])) -> Option<PathBuf> {
        let (dir, name) = self.locate(hash, entry)?;
        let (path, mut crc, mut stored) = (dir.join(&name), checksum(&name), [0; 4]);
        let file = fs::File::open(&path).ok()?;
        let mut body = BufReader::with_capacity(64 << 10, (&file).take(file.metadata().ok()?.len().saturating_sub(4)));
        while let chunk @ [_, ..] = body.fill_buf().ok()? {
            crc.update(chunk);
            visit(chunk);
            let read = chunk.len();
            body.consume(read);
        }
        if (&file).read_exact(&mut stored).is_err() || stored != crc.finalize().to_le_bytes() {
            tracing::warn!("{} is damaged, and will be rebuilt", path.display());
            // So that it is reported once.
            let _ = fs::remove_file(path);
            return None;
        }
        // Many file systems record no time of access. A read-only cache is never trimmed, and needs none.
        let _ = fs::File::options().write(true).open(&path).and_then(|file| file.set_modified(SystemTime::now()));
        Some(path)
    }

    /// The file that an optimiser locks, with its path, if the cache can be written.
    pub(super) fn lock_file(&self) -> Option<(fs::File, PathBuf)> {
        let path = self.dir.as_deref().filter(|_| self.usable)?.join(LOCK_FILE);
        Some((fs::File::create(&path).ok()?, path))
    }

    pub(crate) fn write(&self, hash: &str, entry: Entry, bytes: &[u8]) {
        let Some((dir, name)) = self.locate(hash, entry) else { return };
        let write = || -> io::Result<()> {
            make_private(dir)?;
            let mut staged = tempfile::Builder::new().suffix(&format!(".{}", entry.extension())).tempfile_in(dir)?;
            staged.write_all(bytes)?;
            let mut crc = checksum(&name);
            crc.update(bytes);
            staged.write_all(&crc.finalize().to_le_bytes())?;
            staged.persist(dir.join(&name))?;
            Ok(())
        };
        if let Err(error) = write()
            && entry != Entry::Hash
        {
            let dir = dir.display();
            tracing::warn!("cannot write to the cache in {dir}, so the next start compiles again: {error}");
        }
        let before = self.written.fetch_add(bytes.len() as u64, Relaxed);
        if before == 0 || before / EVICT_EVERY_BYTES != (before + bytes.len() as u64) / EVICT_EVERY_BYTES {
            evict(dir);
        }
    }

    /// Removes a file's quick code if all of its parts are optimised. Until then a start needs every part of it.
    pub(super) fn remove_quick_code(&self, parts: &Parts) {
        if parts.iter().all(|part| self.has(&part.hash, Entry::Code(Tier::Optimised))) {
            for (dir, name) in parts.iter().filter_map(|part| self.locate(&part.hash, Entry::Code(Tier::Quick))) {
                let _ = fs::remove_file(dir.join(name));
            }
        }
    }

    fn locate(&self, hash: &str, entry: Entry) -> Option<(&Path, String)> {
        let dir = self.dir.as_deref().filter(|_| self.usable)?;
        Some((dir, format!("{hash}-{:016x}.{}", self.build_id, entry.extension())))
    }
}

/// It covers the name too, so that an entry is never taken for another.
fn checksum(name: &str) -> crc32fast::Hasher {
    let mut crc = crc32fast::Hasher::new();
    crc.update(name.as_bytes());
    crc
}

/// Keeps the entries that were used last, up to [`MAX_BYTES`], and none that has gone unused for long.
fn evict(dir: &Path) {
    let files = fs::read_dir(dir).into_iter().flatten().flatten().filter_map(|file| {
        let (path, found) = (file.path(), file.metadata().ok()?);
        let is_entry = Entry::ALL.iter().any(|it| path.extension() == Some(it.extension().as_ref()));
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

/// Windows keeps a user's profile private, but lets every user write in most other folders.
#[cfg(not(unix))]
fn make_private(dir: &Path) -> io::Result<()> {
    fs::create_dir_all(dir)?;
    let dir = dir.canonicalize()?;
    let mut own = [dirs::home_dir(), dirs::cache_dir()].into_iter().flatten().flat_map(|own| own.canonicalize());
    if own.any(|own| dir.starts_with(own)) { Ok(()) } else { Err(io::Error::other("it is outside your user profile")) }
}
