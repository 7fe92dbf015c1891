//! A component's bytes, known by their hash and read only if they are needed.

use std::path::Path;

use bytes::Bytes;

use super::cache::{Cache, Entry};
use super::source::{Source, sha256};
use crate::error::LoadError;

#[derive(Clone)]
pub(super) struct Contents {
    pub(super) source: Source,
    pub(super) hash: String,
    wasm: Option<Bytes>,
}

impl Contents {
    /// Reads and hashes `source`, unless the cache has the hash of this very file. For a large file that would take
    /// longer than all the rest of a start.
    pub(super) fn of(source: Source, cache: &Cache) -> Result<Self, LoadError> {
        let identify = || source.path().and_then(identity);
        let key = identify();
        let known = key.as_ref().and_then(|key| String::from_utf8(cache.read(key, Entry::Hash)?).ok());
        if let Some(hash) = known.filter(|hash| cache.has(hash, Entry::Tools)) {
            return Ok(Self::listed(source, hash));
        }
        let wasm = source.read()?;
        let hash = sha256(&wasm);
        if let Some(key) = key.filter(|key| identify().as_ref() == Some(key)) {
            cache.write(&key, Entry::Hash, hash.as_bytes());
        }
        Ok(Self { source, hash, wasm: Some(wasm) })
    }

    /// What `source` held when it had `hash`.
    pub(super) fn listed(source: Source, hash: String) -> Self {
        Self { source, hash, wasm: None }
    }

    pub(super) fn read(&self) -> Result<Bytes, LoadError> {
        if let Some(wasm) = &self.wasm {
            return Ok(wasm.clone());
        }
        let wasm = Some(self.source.read()?).filter(|wasm| sha256(wasm) == self.hash);
        wasm.ok_or_else(|| LoadError::new("it changed after it was listed", "Load it again."))
    }
}

/// A key that any change to a large file changes, if the file system can give one.
///
/// No program can set the time of last change. It must be fine-grained, which that of an image is not, and a tick of
/// the kernel's clock must have passed since, or another write could still get the same time.
#[cfg(unix)]
fn identity(path: &Path) -> Option<String> {
    use std::os::unix::fs::MetadataExt;
    use std::time::{Duration, UNIX_EPOCH};

    const MIN_BYTES: u64 = 1 << 20;
    const MIN_AGE: Duration = Duration::from_millis(100);

    let file = path.metadata().ok().filter(|file| file.len() >= MIN_BYTES && file.ctime_nsec() != 0)?;
    let changed = Duration::new(file.ctime().try_into().ok()?, file.ctime_nsec().try_into().ok()?);
    let is_settled = UNIX_EPOCH.checked_add(changed)?.elapsed().ok()? > MIN_AGE;
    let facts = (file.dev(), file.ino(), file.len(), file.mtime(), file.mtime_nsec(), changed);
    is_settled.then(|| sha256(format!("{facts:?}").as_bytes()))
}

#[cfg(not(unix))]
fn identity(_: &Path) -> Option<String> {
    None
}
