//! Drafts, with which a guest replaces a file whole.
//!
//! WASI has no locks, and a guest that is stopped cannot clean up. So the host does both for a file of one reserved name.

use std::fs::{File, Permissions, TryLockError};
use std::io;
use std::sync::Arc;

use cap_fs_ext::MetadataExt;
use cap_std::fs::{Dir, Metadata, OpenOptions};
use wasmtime_wasi::p2::bindings::filesystem::types::ErrorCode;

use super::attributes;

pub(super) const NAME: &str = ".toolcell-draft";

/// The folder of `path`, if `path` names a draft.
pub(super) fn folder_of(path: &str) -> Option<&str> {
    match path.strip_suffix(NAME)? {
        "" => Some("."),
        folder => folder.ends_with('/').then_some(folder),
    }
}

/// The one draft that a folder may have. It is deleted when dropped.
pub(super) struct Draft {
    pub(super) file: Arc<File>,
    pub(super) folder_id: FileId,
    folder: Dir,
    /// What a new file in that folder gets.
    permissions: Permissions,
    has_name: bool,
    _lock: Option<Lock>,
}

/// A device and an inode, whatever path they were reached by.
pub(super) type FileId = (u64, u64);

pub(super) fn id_of(found: &Metadata) -> FileId {
    (found.dev(), found.ino())
}

/// The kernel lets go of it when the process dies, so it is never stale.
struct Lock(File);

impl Drop for Lock {
    /// Closing is not enough, since a forked child may hold a copy of the handle.
    fn drop(&mut self) {
        _ = self.0.unlock();
    }
}

impl Draft {
    /// Fails with `Busy` while another call, in any process, has a draft in that folder, and with `Deadlock` if it is
    /// one of the folders that this call `holds`.
    pub(super) fn begin(start: &File, folder: &str, holds: &[FileId]) -> Result<Self, ErrorCode> {
        let folder = Dir::reopen_dir(start)?.open_dir(folder)?;
        let folder_id = id_of(&folder.dir_metadata()?);
        if holds.contains(&folder_id) {
            return Err(ErrorCode::Deadlock);
        }
        let lock = match folder.open(".").map(|handle| handle.into_std()).map(|handle| (handle.try_lock(), handle)) {
            Ok((Ok(()), handle)) => Some(Lock(handle)),
            Ok((Err(TryLockError::WouldBlock), _)) => return Err(ErrorCode::Busy),
            // Where a folder cannot be locked, the draft's name keeps others out.
            _ => None,
        };
        if lock.is_some() {
            // Only a host that was killed can have left one.
            _ = folder.remove_file(NAME);
        }
        let (file, has_name) = match lock.as_ref().and_then(|_| unnamed::create(&folder)) {
            Some(file) => (file, false),
            None => match folder.open_with(NAME, OpenOptions::new().read(true).write(true).create_new(true)) {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => return Err(ErrorCode::Busy),
                created => (created?.into_std(), true),
            },
        };
        let permissions = file.metadata()?.permissions();
        attributes::make_private(&file);
        Ok(Self { file: Arc::new(file), folder_id, folder, permissions, has_name, _lock: lock })
    }

    /// Puts the draft at `path`, in one step.
    pub(super) fn publish(mut self, start: &File, path: &str) -> io::Result<()> {
        let start = Dir::reopen_dir(start)?;
        // A filesystem with no modes, such as FAT, may refuse this.
        _ = self.file.set_permissions(self.permissions.clone());
        attributes::inherit(&self.file, &start, path)?;
        if !self.has_name {
            unnamed::link(&self.file, &self.folder)?;
            self.has_name = true;
        }
        self.folder.rename(NAME, &start, path)?;
        self.has_name = false;
        Ok(())
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        if self.has_name {
            _ = self.folder.remove_file(NAME);
        }
    }
}

/// A file that has no name until it is whole, so that not even `kill -9` leaves part of one.
#[cfg(target_os = "linux")]
mod unnamed {
    use std::os::fd::AsRawFd;

    use rustix::fs::{AtFlags, CWD, Mode, OFlags, linkat, openat};

    use super::{Dir, File, NAME, io};

    pub(super) fn create(folder: &Dir) -> Option<File> {
        let flags = OFlags::TMPFILE | OFlags::RDWR | OFlags::CLOEXEC;
        let file = File::from(openat(folder, ".", flags, Mode::from_raw_mode(0o666)).ok()?);
        std::fs::exists(path_of(&file)).ok()?.then_some(file)
    }

    pub(super) fn link(file: &File, folder: &Dir) -> io::Result<()> {
        Ok(linkat(CWD, path_of(file), folder, NAME, AtFlags::SYMLINK_FOLLOW)?)
    }

    fn path_of(file: &File) -> String {
        format!("/proc/self/fd/{}", file.as_raw_fd())
    }
}

#[cfg(not(target_os = "linux"))]
mod unnamed {
    use super::{Dir, File, io};

    pub(super) fn create(_: &Dir) -> Option<File> {
        None
    }

    pub(super) fn link(_: &File, _: &Dir) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
