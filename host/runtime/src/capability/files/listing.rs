//! Directory listings that are read a batch at a time. WASI's own would hold the whole directory for each handle.

use std::any::Any;
use std::collections::VecDeque;
use std::io;
use std::sync::Arc;

use cap_std::fs::{Dir, DirEntry, ReadDir};
use parking_lot::Mutex;
use wasmtime_wasi::p2::bindings::filesystem::types::{DescriptorType, DirectoryEntry};
use wasmtime_wasi::runtime::spawn_blocking;

use super::draft;

const BATCH: usize = 256;

pub(super) struct Listing {
    batch: VecDeque<io::Result<DirectoryEntry>>,
    /// Closed as soon as it runs out, so that a small directory takes up no file handle.
    rest: Option<Arc<Mutex<ReadDir>>>,
}

impl Listing {
    pub(super) async fn open(folder: Arc<std::fs::File>) -> io::Result<Self> {
        spawn_blocking(move || Ok(Self::read(Arc::new(Mutex::new(Dir::reopen_dir(&*folder)?.entries()?))))).await
    }

    /// A listing of folders that exist only in the guest's eyes.
    pub(super) fn of_folders<'a>(names: impl IntoIterator<Item = &'a str>) -> Self {
        let entry = |name: &str| Ok(DirectoryEntry { type_: DescriptorType::Directory, name: name.to_owned() });
        Self { batch: names.into_iter().map(entry).collect(), rest: None }
    }

    /// What keeps a file handle open, if anything does.
    pub(super) fn handle(&self) -> Option<Arc<dyn Any + Send + Sync>> {
        Some(self.rest.clone()?)
    }

    pub(super) async fn next(&mut self) -> io::Result<Option<DirectoryEntry>> {
        if let Some(rest) = self.rest.take_if(|_| self.batch.is_empty()) {
            *self = spawn_blocking(move || Self::read(rest)).await;
        }
        self.batch.pop_front().transpose()
    }

    fn read(entries: Arc<Mutex<ReadDir>>) -> Self {
        let mut unread = entries.lock();
        let described = unread.by_ref().filter_map(|entry| entry.map(|entry| describe(&entry)).transpose());
        let batch: VecDeque<_> = described.take(BATCH).collect();
        drop(unread);
        Self { rest: (batch.len() == BATCH).then_some(entries), batch }
    }
}

/// WASI cannot spell a name that is not UTF-8. Its entry is left out, since an error or a near spelling would end the
/// guest's whole listing. So is a draft.
fn describe(entry: &DirEntry) -> Option<DirectoryEntry> {
    let name = entry.file_name().into_string().ok().filter(|name| name != draft::NAME)?;
    let type_ = match entry.metadata() {
        Ok(metadata) if metadata.is_file() => DescriptorType::RegularFile,
        Ok(metadata) if metadata.is_dir() => DescriptorType::Directory,
        Ok(metadata) if metadata.is_symlink() => DescriptorType::SymbolicLink,
        _ => DescriptorType::Unknown,
    };
    Some(DirectoryEntry { type_, name })
}
