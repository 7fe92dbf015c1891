//! Changing several files together.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempPath;

const PARTIAL_START: &str = ".toolcell-";
const PARTIAL_END: &str = ".partial";

/// What a file is to hold. With no content, it is removed.
pub(crate) struct Change {
    pub(crate) path: PathBuf,
    pub(crate) content: Option<Vec<u8>>,
}

/// Writes every new file in full, and only then renames each into place, in order. A failure undoes all of it.
pub(crate) fn apply(changes: &[Change]) -> Result<()> {
    let dirs = changes.iter().flat_map(|change| super::parent(&change.path).ancestors());
    let new_dirs: Vec<_> = dirs.filter(|dir| !dir.exists()).collect();
    let mut replaced = Vec::new();
    replace_each(changes, &mut replaced).inspect_err(|_| {
        for Change { path, content } in replaced.iter().rev() {
            if let Err(error) = stage(path, content.as_deref()).and_then(|staged| put(path, staged)) {
                tracing::error!("cannot put {} back as it was: {error}", path.display());
                // The files are as they were after some step. To skip one would leave them as no step does.
                break;
            }
        }
        new_dirs.iter().for_each(|dir| _ = fs::remove_dir(dir));
    })
}

/// Deletes the files that a killed [`apply`] had not yet renamed.
pub(crate) fn remove_partial(dir: &Path) {
    let is_partial = |name: &str| name.starts_with(PARTIAL_START) && name.ends_with(PARTIAL_END);
    for entry in dir.read_dir().into_iter().flatten().flatten() {
        if entry.file_name().to_str().is_some_and(is_partial) {
            let _ = fs::remove_file(entry.path());
        }
    }
}

/// Adds to `replaced` the change that undoes each one that it makes.
fn replace_each(changes: &[Change], replaced: &mut Vec<Change>) -> Result<()> {
    let cannot = |path: &Path| format!("cannot change {}", path.display());
    let mut ready = Vec::new();
    for Change { path, content } in changes {
        ready.push((path, stage(path, content.as_deref()).with_context(|| cannot(path))?));
    }
    for (path, staged) in ready {
        // Read only now, since an earlier change may have been to the same file.
        let undo = Change { path: path.clone(), content: super::read_if_present(path, u64::MAX)? };
        put(path, staged).with_context(|| cannot(path))?;
        replaced.push(undo);
    }
    Ok(())
}

/// A hidden file beside `path`, with `content`, and with the owner and the mode of the file that is there.
fn stage(path: &Path, content: Option<&[u8]>) -> io::Result<Option<TempPath>> {
    let Some(content) = content else { return Ok(None) };
    fs::create_dir_all(super::parent(path))?;
    let (mut builder, old) = (tempfile::Builder::new(), fs::metadata(path).ok());
    #[cfg(unix)]
    if old.is_none() {
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    }
    let mut file = builder.prefix(PARTIAL_START).suffix(PARTIAL_END).tempfile_in(super::parent(path))?;
    if let Some(old) = old {
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            // Only root may give a file away, and anybody else comes to own it, as with an editor.
            let _ = fchown(file.as_file(), Some(old.uid()), Some(old.gid()));
        }
        file.as_file().set_permissions(old.permissions())?;
    }
    file.write_all(content)?;
    file.as_file().sync_all()?;
    Ok(Some(file.into_temp_path()))
}

fn put(path: &Path, staged: Option<TempPath>) -> io::Result<()> {
    match staged {
        Some(staged) => Ok(staged.persist(path)?),
        None if fs::symlink_metadata(path).is_ok() => fs::remove_file(path),
        None => Ok(()),
    }
}
