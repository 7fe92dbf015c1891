//! A move that replaces nothing. WASI has none, and a draft does not keep other programs from taking a name that the
//! guest found free.

use std::fs::File;
use std::io;

use cap_std::fs::Dir;

use super::draft::{FileId, id_of};

/// A name in an open folder.
pub(super) struct Entry<'a> {
    folder: Dir,
    name: &'a str,
}

impl<'a> Entry<'a> {
    /// There is none for a bad path, or one that does not end in a name.
    pub(super) fn find(start: &File, path: &'a str) -> Option<Self> {
        let (parent, name) = path.rsplit_once(std::path::is_separator).unwrap_or((".", path));
        let folder = Dir::reopen_dir(start).ok()?.open_dir(parent).ok()?;
        (!matches!(name, "" | "." | "..")).then_some(Self { folder, name })
    }

    pub(super) fn is_in(&self, folders: &[FileId]) -> bool {
        self.folder.dir_metadata().is_ok_and(|folder| folders.contains(&id_of(&folder)))
    }

    pub(super) fn move_to(&self, to: &Self) -> io::Result<()> {
        // A disk that ignores case finds the file itself under its new name.
        if self.id() == to.id() { self.folder.rename(self.name, &to.folder, to.name) } else { self.move_to_free(to) }
    }

    fn id(&self) -> Option<FileId> {
        self.folder.symlink_metadata(self.name).ok().map(|found| id_of(&found))
    }
}

#[cfg(windows)]
impl Entry<'_> {
    fn move_to_free(&self, to: &Self) -> io::Result<()> {
        atomicwrites::move_atomic(&self.ambient_path()?, &to.ambient_path()?)
    }

    /// Windows moves only by path. It lets nobody move the folder while it is open here.
    fn ambient_path(&self) -> io::Result<std::path::PathBuf> {
        // Windows reads some names as a stream, a drive or a device, and drops the dot or space that ends others.
        if self.name.contains(':') || std::path::absolute(self.name)?.file_name() != Some(self.name.as_ref()) {
            return Err(io::ErrorKind::InvalidInput.into());
        }
        Ok(winx::file::get_file_path(&self.folder.try_clone()?.into_std_file())?.join(self.name))
    }
}

#[cfg(unix)]
impl Entry<'_> {
    fn move_to_free(&self, to: &Self) -> io::Result<()> {
        #[cfg(any(target_os = "linux", target_os = "macos"))]
        {
            use rustix::fs::{RenameFlags, renameat_with};
            use rustix::io::Errno;

            match renameat_with(&self.folder, self.name, &to.folder, to.name, RenameFlags::NOREPLACE) {
                // Network disks have no such move.
                Err(Errno::INVAL | Errno::NOSYS | Errno::NOTSUP) => {}
                outcome => return Ok(outcome?),
            }
        }
        self.move_in_steps(to)
    }

    fn move_in_steps(&self, to: &Self) -> io::Result<()> {
        let source = self.folder.symlink_metadata(self.name)?;
        if source.is_dir() {
            // A folder replaces only an empty one.
            to.folder.create_dir(to.name)?;
            return self
                .folder
                .rename(self.name, &to.folder, to.name)
                .inspect_err(|_| _ = to.folder.remove_dir(to.name));
        }
        self.folder.hard_link(self.name, &to.folder, to.name).map_err(|error| match error.raw_os_error() {
            Some(libc::EPERM) => io::ErrorKind::Unsupported.into(),
            _ => error,
        })?;
        let linked = id_of(&source);
        self.remove_if_still(linked).inspect_err(|_| _ = to.remove_if_still(linked))
    }

    /// Another program may put something new under the name at any moment, so it is taken aside before the look. An
    /// error means that nothing has changed.
    fn remove_if_still(&self, id: FileId) -> io::Result<()> {
        let name = format!(".toolcell-moved-{:x}", fastrand::u64(..));
        let aside = Entry { folder: self.folder.try_clone()?, name: &name };
        self.folder.rename(self.name, &aside.folder, &name)?;
        let outcome = if aside.id() == Some(id) { aside.folder.remove_file(&name) } else { aside.move_in_steps(self) };
        if let Err(error) = outcome {
            tracing::warn!("a move has left {name} beside {:?}: {error}", self.name);
        }
        Ok(())
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_move_in_steps_replaces_nothing_and_leaves_nothing_if_it_fails() {
        let root = tempfile::tempdir().unwrap();
        let (start, path) = (File::open(root.path()).unwrap(), |name| root.path().join(name));
        let moved = |from, to| Entry::find(&start, from).unwrap().move_in_steps(&Entry::find(&start, to).unwrap());
        fs::create_dir(path("folder")).unwrap();
        fs::write(path("ours"), "ours").unwrap();
        fs::write(path("theirs"), "theirs").unwrap();
        std::os::unix::fs::symlink("absent", path("link")).unwrap();

        for (from, to) in [("ours", "theirs"), ("ours", "folder"), ("ours", "link"), ("folder", "theirs")] {
            assert_eq!(moved(from, to).unwrap_err().kind(), io::ErrorKind::AlreadyExists, "{from} to {to}");
        }
        moved("folder", "folder/inner").unwrap_err();
        moved("ours", "folder/ours").unwrap();
        moved("folder", "new").unwrap();

        let count = |folder| fs::read_dir(path(folder)).unwrap().count();
        assert_eq!((count("."), count("new")), (3, 1));
        assert_eq!(["new/ours", "theirs"].map(|name| fs::read_to_string(path(name)).unwrap()), ["ours", "theirs"]);
    }
}
