//! Turning the compiler's output into code that can run.

#![expect(unsafe_code, reason = "loading compiled code cannot be checked")]

use std::fs;
use std::path::Path;

use wasmtime::component::Component;
use wasmtime::{Engine, Module};

use super::cache::{Cache, Entry};
use crate::error::LoadError;
use crate::sandbox::settings::Tier;

/// Larger code is mapped from the cache, so that processes share it and only what runs is resident.
const MAP_FROM_BYTES: u64 = 1 << 20;

/// A compiled component or core module.
pub(super) trait Artifact: Sized + Send + 'static {
    /// # Safety
    /// `bytes` must be the compiler's output.
    unsafe fn copy(engine: &Engine, bytes: &[u8]) -> wasmtime::Result<Self>;

    /// # Safety
    /// The file must hold the compiler's output, and never be written to.
    unsafe fn map(engine: &Engine, path: &Path) -> wasmtime::Result<Self>;
}

macro_rules! artifact {
    ($ty:ty) => {
        impl Artifact for $ty {
            unsafe fn copy(engine: &Engine, bytes: &[u8]) -> wasmtime::Result<Self> {
                // SAFETY: the caller promises the same.
                unsafe { Self::deserialize(engine, bytes) }
            }

            unsafe fn map(engine: &Engine, path: &Path) -> wasmtime::Result<Self> {
                // SAFETY: the caller promises the same.
                unsafe { Self::deserialize_file(engine, path) }
            }
        }
    };
}

artifact!(Component);
artifact!(Module);

pub(super) fn from_cache<A: Artifact>(cache: &Cache, engine: &Engine, hash: &str, tier: Tier) -> Option<A> {
    let path = cache.check(hash, Entry::Code(tier))?;
    let is_large = path.metadata().ok()?.len() >= MAP_FROM_BYTES;
    // SAFETY: the entry's checksum holds, and no other user and no guest can write to its directory. An entry is
    // replaced by a rename, and never written in place.
    let mapped = is_large.then(|| unsafe { A::map(engine, &path) }.ok()).flatten();
    // A file system that is mounted `noexec` can only be read.
    // SAFETY: as above.
    mapped.or_else(|| unsafe { A::copy(engine, &fs::read(&path).ok()?) }.ok())
}

/// Caches what the compiler has just given, and loads it.
pub(super) fn from_compiler<A: Artifact>(
    cache: &Cache,
    engine: &Engine,
    hash: &str,
    tier: Tier,
    compiled: &[u8],
) -> Result<A, LoadError> {
    cache.write(hash, Entry::Code(tier), compiled);
    // SAFETY: these bytes come from the compiler.
    let loaded = from_cache(cache, engine, hash, tier).map_or_else(|| unsafe { A::copy(engine, compiled) }, Ok);
    let hint = "Build it with fewer memories, tables and modules, or smaller tables.";
    loaded.map_err(|error| LoadError::new(format_args!("{error:#}"), hint))
}
