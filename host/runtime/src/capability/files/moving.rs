//! What a guest may move, and what a file keeps when a new one is moved over it.
//!
//! A relative symlink points wherever its place makes it point, so moving one can aim it out of the mount for a host
//! program to follow. And a FIFO or a hard link that could move could be slipped under a name that another call has
//! just checked, and is about to open.

use std::collections::BTreeMap;
use std::io;
use std::path::{Component, Path};

use cap_fs_ext::MetadataExt;
use cap_std::fs::Dir;
use wasmtime_wasi::p2::bindings::filesystem::types::HostDescriptor;
use wasmtime_wasi::p2::{FsError, FsResult};
use wasmtime_wasi::runtime::spawn_blocking;

use super::FilesView;
use super::attributes;
use super::draft::{Draft, FileId};
use super::no_replace::Entry;
use super::path::Target;

const MAX_DEPTH: usize = 64;
const MAX_ENTRIES: usize = 100_000;

/// The files that a call has made and not moved since, by the way it named them. Some are drafts.
#[derive(Default)]
pub(super) struct NewFiles(BTreeMap<(u32, String), Option<Draft>>);

impl NewFiles {
    pub(super) fn add(&mut self, target: &Target, draft: Option<Draft>) {
        self.0.insert((target.folder().rep(), target.path.clone()), draft);
    }

    pub(super) fn folders_with_drafts(&self) -> Vec<FileId> {
        self.0.values().flatten().map(|draft| draft.folder_id).collect()
    }

    pub(super) fn take(&mut self, target: &Target) -> Option<Option<Draft>> {
        self.0.remove(&(target.folder().rep(), target.path.clone()))
    }
}

impl FilesView<'_> {
    pub(super) async fn rename(&mut self, from: Target, to: Target) -> FsResult<()> {
        let (folder, path) = (self.handle(&from.folder())?, from.path.clone());
        let (new_folder, new_path) = (self.handle(&to.folder())?, to.path.clone());
        let is_new = match self.files.new_files.take(&from) {
            Some(Some(draft)) => {
                let outcome = spawn_blocking(move || draft.publish(&new_folder, &new_path)).await;
                return self.note_escape(&to, outcome.map_err(FsError::from)).await;
            }
            other => other.is_some(),
        };
        let holds = self.files.new_files.folders_with_drafts();
        let progress = spawn_blocking(move || {
            if let Some(objection) = objection(&folder, &path)? {
                return io::Result::Ok(Progress::Refused(objection));
            }
            if is_new {
                let new = Dir::reopen_dir(&*folder)?.open(&path)?.into_std();
                // If the new path is a bad one, the move itself says so.
                _ = attributes::inherit(&new, &Dir::reopen_dir(&*new_folder)?, &new_path);
            }
            let to = (!holds.is_empty()).then(|| Entry::find(&new_folder, &new_path)).flatten();
            let to = to.filter(|to| to.is_in(&holds));
            let outcome = to.and_then(|to| Some(Entry::find(&folder, &path)?.move_to(&to)));
            Ok(outcome.map_or(Progress::Allowed, Progress::Tried))
        })
        .await;
        match self.note_escape(&from, progress.map_err(FsError::from)).await? {
            Progress::Refused(why) => Err(self.forbid(format!("a move of {}, because {why}", from.place.path))),
            Progress::Tried(Err(error)) if error.kind() == io::ErrorKind::Unsupported => Err(self.forbid(format!(
                "a move of {}, because its disk refused the hard link that it needs",
                from.place.path
            ))),
            Progress::Tried(outcome) => Ok(outcome?),
            Progress::Allowed => {
                let (folder, new_folder) = (from.folder(), to.folder());
                let outcome = self.filesystem().rename_at(folder, from.path, new_folder, to.path.clone()).await;
                self.note_escape(&to, outcome).await
            }
        }
    }
}

enum Progress {
    Refused(&'static str),
    /// The call holds the new folder's draft, so it was a move that replaces nothing.
    Tried(io::Result<()>),
    Allowed,
}

/// Why `path` must stay where it is, if it must.
fn objection(folder: &std::fs::File, path: &str) -> io::Result<Option<&'static str>> {
    inspect(&Dir::reopen_dir(folder)?, Path::new(path.trim_end_matches('/')), 0, &mut 0)
}

/// `depth` counts the folders around `path` that move with it.
fn inspect(folder: &Dir, path: &Path, depth: usize, seen: &mut usize) -> io::Result<Option<&'static str>> {
    *seen += 1;
    let metadata = folder.symlink_metadata(path)?;
    let kind = metadata.file_type();
    if depth > MAX_DEPTH || *seen > MAX_ENTRIES {
        Ok(Some("it holds too many files to check for links"))
    } else if kind.is_symlink() {
        let stays_inside = climbs(&folder.read_link_contents(path)?).is_some_and(|levels| levels < depth);
        Ok((!stays_inside).then_some("a symlink would then point somewhere else"))
    } else if kind.is_dir() {
        let inner = folder.open_dir(path)?;
        let mut objections =
            inner.entries()?.map(|entry| inspect(&inner, entry?.file_name().as_ref(), depth + 1, seen));
        objections.find_map(Result::transpose).transpose()
    } else if kind.is_file() {
        Ok((metadata.nlink() > 1).then_some("it is or holds a hard-linked file"))
    } else {
        Ok(Some("it is or holds a FIFO, socket or device"))
    }
}

/// How many levels a link's target goes up before it goes only down. `None` for any other shape.
fn climbs(target: &Path) -> Option<usize> {
    let steps = || target.components().filter(|step| *step != Component::CurDir);
    let levels = steps().take_while(|step| *step == Component::ParentDir).count();
    steps().skip(levels).all(|step| matches!(step, Component::Normal(_))).then_some(levels)
}
