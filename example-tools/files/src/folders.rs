//! `move_file` and `create_directory`.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use toolcell_sdk::{Result, tool};

use crate::draft::{Draft, folder_of};
use crate::entries::entries;
use crate::error::{EIO, cannot};
use crate::names::{self, folded};

/// Make a folder, and the folders above it. It is no error if the folder exists.
#[tool(idempotent, destructive = false, open_world = false)]
pub(crate) fn create_directory(
    /// The folder's full path, such as "/notes/2025".
    path: String,
) -> Result<String> {
    names::stored(&path).and_then(fs::create_dir_all).map_err(cannot("make", &path))?;
    Ok(format!("The folder {path} exists."))
}

/// Move or rename a file or a folder, and make the folders above its new place. It never replaces what is there.
#[tool(destructive, open_world = false)]
pub(crate) fn move_file(
    /// Its full path, such as "/notes/todo.md".
    source: String,
    /// Its new full path, with its name, such as "/notes/old/todo.md".
    destination: String,
) -> Result<String> {
    rename(&source, &destination).map_err(cannot("move", &source))?;
    Ok(format!("Moved {source} to {destination}."))
}

fn rename(source: &str, destination: &str) -> io::Result<()> {
    let (from, metadata) = names::open(source, |path| fs::symlink_metadata(path))?;
    let (from, mut to) = (Path::new("/").join(from), Path::new("/").join(names::stored(destination)?));
    if to == from {
        // Only the spelling of its name is to change.
        to.set_file_name(Path::new(destination).file_name().unwrap_or_default());
    } else if to.starts_with(&from) {
        return Err(io::Error::other("nothing can move into itself"));
    }
    if destination.ends_with('/') && !metadata.is_dir() {
        return Err(io::Error::other(format!("{destination} names a folder, so add the file's name")));
    }

    fs::create_dir_all(folder_of(&to)?)?;
    let _locks = lock_folders([from.clone(), to.clone()])?;
    let taken = io::Error::other(format!("{} already exists", to.display()));
    if is_taken(&to, &from)? {
        return Err(taken);
    }
    fs::rename(from, to).map_err(|error| match error.raw_os_error() {
        _ if error.kind() == ErrorKind::AlreadyExists => taken,
        Some(EIO) => io::Error::other("the system refused, as it does if the two folders are on different disks"),
        _ => error,
    })
}

/// Keeps other calls from writing to either path. All calls lock in one order, so that two do not wait for each other.
fn lock_folders(mut paths: [PathBuf; 2]) -> io::Result<Vec<Draft>> {
    if paths[0].parent() > paths[1].parent() {
        paths.reverse();
    }
    // The host answers "deadlock" where the second folder is the first.
    let is_held = |lock: &io::Result<Draft>| lock.as_ref().is_err_and(|error| error.kind() == ErrorKind::Deadlock);
    paths.into_iter().map(Draft::beside).filter(|lock| !is_held(lock)).collect()
}

fn is_taken(to: &Path, from: &Path) -> io::Result<bool> {
    match fs::symlink_metadata(to) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
        Err(error) => Err(error),
        // A disk that ignores case finds the file itself under its new name.
        Ok(_) if to.parent() == from.parent() && folded(&to.to_string_lossy()) == folded(&from.to_string_lossy()) => {
            let entries = entries(folder_of(to)?)?;
            let is_listed = |path: &Path| entries.iter().any(|(name, _)| path.ends_with(name));
            Ok(is_listed(to) || !is_listed(from))
        }
        Ok(_) => Ok(true),
    }
}
