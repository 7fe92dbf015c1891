//! A file's mode, owner and extended attributes, which WASI lets a guest neither read nor set.

use std::fs::File;
use std::io;

use cap_std::fs::Dir;

/// Gives `new` the attributes of the file at `path` that it is about to replace, if there is one.
#[cfg(unix)]
pub(super) fn inherit(new: &File, folder: &Dir, path: &str) -> io::Result<()> {
    use std::os::unix::fs::{PermissionsExt, fchown};

    use cap_std::fs::MetadataExt;

    let old = match folder.symlink_metadata(path) {
        Ok(old) if old.is_file() => old,
        Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
        _ => return Ok(()),
    };
    // Only root may give a file away, but anyone may give it to a group of their own.
    _ = fchown(new, Some(old.uid()), Some(old.gid())).or_else(|_| fchown(new, None, Some(old.gid())));
    #[cfg(any(target_os = "linux", target_os = "macos"))]
    if let Ok(old) = folder.open(path) {
        _ = copy_extended(&old.into_std(), new);
    }
    // Without setuid and setgid, which would run a tool's bytes as someone else.
    let mode = old.mode() & 0o777;
    if new.metadata()?.permissions().mode() & 0o777 != mode {
        new.set_permissions(PermissionsExt::from_mode(mode))?;
    }
    Ok(())
}

#[cfg(not(unix))]
pub(super) fn inherit(_: &File, _: &Dir, _: &str) -> io::Result<()> {
    Ok(())
}

/// They hold access lists and a user's tags. Each is copied if the system allows it.
#[cfg(any(target_os = "linux", target_os = "macos"))]
fn copy_extended(old: &File, new: &File) -> io::Result<()> {
    use rustix::fs::{XattrFlags, fgetxattr, flistxattr, fsetxattr};

    const MAX_BYTES: usize = 64 << 10;
    let (mut names, mut value) = (vec![0_u8; MAX_BYTES], vec![0_u8; MAX_BYTES]);
    let length = flistxattr(old, &mut names[..])?;
    // Capabilities are a privilege, as setuid is.
    for name in names[..length].split(|byte| *byte == 0).filter(|name| *name != b"security.capability") {
        if let Ok(length) = fgetxattr(old, name, &mut value[..]) {
            _ = fsetxattr(new, name, &value[..length], XattrFlags::empty());
        }
    }
    Ok(())
}

/// Keeps other users out of `file`, where the filesystem has modes.
#[cfg(unix)]
pub(super) fn make_private(file: &File) {
    _ = file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600));
}

#[cfg(not(unix))]
pub(super) fn make_private(_: &File) {}
