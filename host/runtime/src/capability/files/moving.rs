//! What a guest may move.
//!
//! A relative symlink points wherever its place makes it point, so moving one can aim it out of the mount for a host
//! program to follow. And a FIFO or a hard link that could move could be slipped under a name that another call has
//! just checked, and is about to open.

use std::io;
use std::path::{Component, Path};

use cap_std::fs::{Dir, Metadata};

const MAX_DEPTH: usize = 64;
const MAX_ENTRIES: usize = 100_000;

/// Why `path` must stay where it is, if it must.
pub(super) fn objection(folder: &std::fs::File, path: &str) -> io::Result<Option<&'static str>> {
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
        Ok(is_hard_linked(&metadata).then_some("it is or holds a hard-linked file"))
    } else {
        Ok(Some("it is or holds a FIFO, socket or device"))
    }
}

#[cfg(unix)]
fn is_hard_linked(file: &Metadata) -> bool {
    cap_std::fs::MetadataExt::nlink(file) > 1
}

/// Stable Rust cannot count a file's links here.
#[cfg(not(unix))]
fn is_hard_linked(_: &Metadata) -> bool {
    false
}

/// How many levels a link's target goes up before it goes only down. `None` for any other shape.
fn climbs(target: &Path) -> Option<usize> {
    let steps = || target.components().filter(|step| *step != Component::CurDir);
    let levels = steps().take_while(|step| *step == Component::ParentDir).count();
    steps().skip(levels).all(|step| matches!(step, Component::Normal(_))).then_some(levels)
}
