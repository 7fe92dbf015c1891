//! Where a component's bytes come from.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use bytes::Bytes;
use sha2::{Digest, Sha256};
use toolcell_core::text::{read_text, size};

use crate::error::LoadError;

const MAX_WASM_BYTES: u64 = 256 << 20;
const MAX_WIT_BYTES: u64 = 1 << 20;

#[derive(Clone)]
pub(crate) enum Source {
    File { name: String, path: PathBuf },
    Bytes { name: String, wasm: Bytes },
}

impl Source {
    pub(crate) fn file(path: PathBuf) -> Self {
        Self::File { name: path.file_stem().unwrap_or_default().to_string_lossy().into_owned(), path }
    }

    pub(crate) fn name(&self) -> &str {
        let (Self::File { name, .. } | Self::Bytes { name, .. }) = self;
        name
    }

    pub(crate) fn path(&self) -> Option<&Path> {
        match self {
            Self::File { path, .. } => Some(path),
            Self::Bytes { .. } => None,
        }
    }

    /// What to call it in messages.
    pub(crate) fn label(&self) -> &Path {
        self.path().unwrap_or(self.name().as_ref())
    }

    /// The file that may describe its functions.
    pub(crate) fn wit_path(&self) -> Option<PathBuf> {
        Some(self.path()?.with_extension("wit"))
    }

    pub(super) fn read(&self) -> Result<Bytes, LoadError> {
        let read = match self {
            Self::File { path, .. } => read_at_most(path, MAX_WASM_BYTES).map(Bytes::from),
            Self::Bytes { wasm, .. } => fits(wasm.len() as u64, MAX_WASM_BYTES).map(|()| wasm.clone()),
        };
        read.map_err(|error| match error.kind() {
            io::ErrorKind::FileTooLarge => {
                LoadError::new(error, "Build it in release mode, and strip its debug information.")
            }
            _ => LoadError::new(error, "Check that it is a file, and that this user can read it."),
        })
    }

    pub(super) fn read_wit(&self) -> io::Result<Option<String>> {
        self.wit_path().filter(|path| path.exists()).map(|path| read_text_at_most(&path, MAX_WIT_BYTES)).transpose()
    }
}

/// An empty buffer with room for `len` bytes, whose memory goes back to the system when it is dropped.
///
/// glibc keeps freed blocks of up to 32 MiB, which after ten Python tools came to 300 MiB. Room that is never written
/// to costs nothing.
pub(super) fn buffer_for(len: usize) -> Vec<u8> {
    Vec::with_capacity(if len > 1 << 20 { len.max(33 << 20) } else { len })
}

pub(super) fn sha256(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

pub(crate) fn read_text_at_most(path: &Path, limit: u64) -> io::Result<String> {
    read_text(&*read_at_most(path, limit)?)
}

fn read_at_most(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let found = fs::metadata(path)?;
    // Opening a FIFO would wait for a writer.
    if !found.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    fits(found.len(), limit)?;
    let mut bytes = buffer_for(usize::try_from(found.len()).unwrap_or_default());
    File::open(path)?.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn fits(len: u64, limit: u64) -> io::Result<()> {
    if len > limit {
        return Err(io::Error::new(io::ErrorKind::FileTooLarge, format!("it is larger than {}", size(limit))));
    }
    Ok(())
}
