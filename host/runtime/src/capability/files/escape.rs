//! Telling a path that leaves its mount from one that the system refuses.
//!
//! wasmtime gives both as "not permitted", and macOS says that of much else, such as a folder under its privacy rules.

use std::fs::File;
use std::io;

use cap_std::fs::Dir;
use wasmtime_wasi::p2::FsResult;
use wasmtime_wasi::p2::bindings::filesystem::types::ErrorCode;
use wasmtime_wasi::runtime::spawn_blocking;

use super::FilesView;
use super::path::Target;

impl FilesView<'_> {
    /// Records the refusal behind `outcome`, if the path leaves its mount.
    pub(super) async fn note_escape<T>(&mut self, target: &Target, outcome: FsResult<T>) -> FsResult<T> {
        if outcome.as_ref().is_err_and(|error| error.downcast_ref() == Some(&ErrorCode::NotPermitted)) {
            let (folder, path) = (self.handle(&target.folder())?, target.path.clone());
            if spawn_blocking(move || leads_out(&folder, &path)).await {
                return Err(self.forbid_place(&target.place, "leads out of its folder"));
            }
        }
        outcome
    }
}

/// cap-std's own refusal is the one that has no number from the system.
fn leads_out(folder: &File, path: &str) -> bool {
    let found = Dir::reopen_dir(folder).and_then(|folder| folder.metadata(path));
    found.is_err_and(|error| error.kind() == io::ErrorKind::PermissionDenied && error.raw_os_error().is_none())
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn only_a_path_that_leaves_the_folder_leads_out() {
        let mount = tempfile::tempdir().unwrap();
        std::fs::write(mount.path().join("file"), "").unwrap();
        std::os::unix::fs::symlink("..", mount.path().join("up")).unwrap();
        let folder = File::open(mount.path()).unwrap();
        for (path, expected) in [("..", true), ("up/new", true), ("file", false), ("new", false), ("file/new", false)] {
            assert_eq!(leads_out(&folder, path), expected, "{path}");
        }
    }
}
