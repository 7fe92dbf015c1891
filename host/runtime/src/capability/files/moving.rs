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
use super::draft::{Draft, FolderId};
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

    pub(super) fn folders_with_drafts(&self) -> Vec<FolderId> {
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
        let objection = spawn_blocking(move || {
            let objection = objection(&folder, &path)?;
            if is_new && objection.is_none() {
                let new = Dir::reopen_dir(&*folder)?.open(&path)?.into_std();
                // If the new path is a bad one, the move itself says so.
                _ = attributes::inherit(&new, &Dir::reopen_dir(&*new_folder)?, &new_path);
            }
            io::Result::Ok(objection)
        })
        .await;
        if let Some(objection) = self.note_escape(&from, objection.map_err(FsError::from)).await? {
            return Err(self.forbid(format!("a move of {}, because {objection}", from.place.path)));
        }
        #[cfg(any(target_os = "linux", target_os = "macos"))]
        if let holds @ [_, ..] = &self.files.new_files.folders_with_drafts()[..] {
            let ends =
                [(self.handle(&from.folder())?, from.path.clone()), (self.handle(&to.folder())?, to.path.clone())];
            let holds = holds.to_vec();
            if let Some(outcome) = spawn_blocking(move || move_beside_draft(ends, &holds)).await {
                return Ok(outcome?);
            }
        }
        let (folder, new_folder) = (from.folder(), to.folder());
        let outcome = self.filesystem().rename_at(folder, from.path, new_folder, to.path.clone()).await;
        self.note_escape(&to, outcome).await
    }
}

/// Moves a file, but not over another, into a folder whose draft the call `holds`. WASI has no such move, and the draft
/// does not keep other programs from taking a name that the guest found free. `None` leaves it to an ordinary move.
#[cfg(any(target_os = "linux", target_os = "macos"))]
fn move_beside_draft(ends: [(std::sync::Arc<std::fs::File>, String); 2], holds: &[FolderId]) -> Option<io::Result<()>> {
    use rustix::fs::{RenameFlags, renameat_with};

    let id = |found: io::Result<cap_std::fs::Metadata>| found.ok().map(|found| (found.dev(), found.ino()));
    let [from, to] = ends.each_ref().map(|(start, path)| {
        let (parent, name) = path.rsplit_once('/').unwrap_or((".", path));
        let folder = Dir::reopen_dir(&**start).ok()?.open_dir(parent).ok()?;
        (!matches!(name, "" | "." | "..")).then_some((folder, name))
    });
    let ((folder, name), (new_folder, new_name)) = (from?, to?);
    if !holds.contains(&id(new_folder.dir_metadata())?) {
        return None;
    }
    match renameat_with(&folder, name, &new_folder, new_name, RenameFlags::NOREPLACE) {
        Ok(()) => Some(Ok(())),
        // A disk that ignores case finds the file itself under its new name.
        Err(rustix::io::Errno::EXIST)
            if id(folder.symlink_metadata(name)) != id(new_folder.symlink_metadata(new_name)) =>
        {
            Some(Err(rustix::io::Errno::EXIST.into()))
        }
        Err(_) => None,
    }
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
