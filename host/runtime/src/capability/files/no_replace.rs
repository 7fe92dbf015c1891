//! A move that replaces nothing. WASI has none, and a draft does not keep other programs from taking a name that the
//! guest found free.

use std::fs::File;
use std::io;

use cap_std::fs::{Dir, OpenOptions};

use super::draft::{FileId, id_of};

/// A name in an open folder.
pub(super) struct Entry<'a> {
    folder: Dir,
    name: &'a str,
}

impl<'a> Entry<'a> {
    /// There is none for a bad path, or one that does not end in a name.
    pub(super) fn find(start: &File, path: &'a str) -> Option<Self> {
        let (parent, name) = path.rsplit_once('/').unwrap_or((".", path));
        let folder = Dir::reopen_dir(start).ok()?.open_dir(parent).ok()?;
        (!matches!(name, "" | "." | "..")).then_some(Self { folder, name })
    }

    pub(super) fn is_in(&self, folders: &[FileId]) -> bool {
        self.folder.dir_metadata().is_ok_and(|folder| folders.contains(&id_of(&folder)))
    }

    pub(super) fn move_to(&self, to: &Self) -> io::Result<()> {
        let id = |entry: &Self| entry.folder.symlink_metadata(entry.name).ok().map(|found| id_of(&found));
        // A disk that ignores case finds the file itself under its new name.
        if id(self) == id(to) {
            return self.folder.rename(self.name, &to.folder, to.name);
        }
        #[cfg(any(target_os = "linux", target_os = "macos"))]
        if rustix::fs::renameat_with(&self.folder, self.name, &to.folder, to.name, rustix::fs::RenameFlags::NOREPLACE)
            .is_ok()
        {
            return Ok(());
        }
        // This also reports a name that is taken, or any other reason why that failed.
        self.claim_and_move_to(to)
    }

    /// Windows and network disks have no such move either, but can make an empty file only if its name is free.
    fn claim_and_move_to(&self, to: &Self) -> io::Result<()> {
        // On Unix a folder can replace only a folder, and on Windows only a file.
        let needs_folder = cfg!(unix) && self.folder.symlink_metadata(self.name)?.is_dir();
        if needs_folder {
            to.folder.create_dir(to.name)?;
        } else {
            to.folder.open_with(to.name, OpenOptions::new().write(true).create_new(true))?;
        }
        self.folder.rename(self.name, &to.folder, to.name).inspect_err(|_| {
            _ = if needs_folder { to.folder.remove_dir(to.name) } else { to.folder.remove_file(to.name) };
        })
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_claim_replaces_nothing_and_leaves_nothing_if_the_move_fails() {
        let root = tempfile::tempdir().unwrap();
        let (start, path) = (File::open(root.path()).unwrap(), |name| root.path().join(name));
        let moved = |from, to| Entry::find(&start, from).unwrap().claim_and_move_to(&Entry::find(&start, to).unwrap());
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
