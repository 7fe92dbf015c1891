//! On Linux neither source is enough: `/proc` hides other users' programs, and events miss a new file's first write.

use std::fs;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};

pub(crate) struct WriterWatch {
    events: Option<OwnedFd>,
    /// The watch of the file that was last written and not closed since.
    unclosed: Option<i32>,
}

impl WriterWatch {
    pub(crate) fn start(path: Option<&Path>) -> Self {
        let events = path.and_then(|_| inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok());
        let mut watch = Self { events, unclosed: None };
        if let Some(path) = path {
            watch.has_unclosed_write(path);
        }
        watch
    }

    pub(crate) fn is_writing(&mut self, path: &Path) -> bool {
        self.has_unclosed_write(path) || path.canonicalize().is_ok_and(|file| is_open_for_writing(&file))
    }

    fn has_unclosed_write(&mut self, path: &Path) -> bool {
        let Some(events) = &self.events else { return false };
        // A file that has replaced the last one gets a watch of its own.
        let Ok(watch) = inotify::add_watch(events, path, WatchFlags::MODIFY | WatchFlags::CLOSE_WRITE) else {
            return false;
        };
        let mut buffer = [MaybeUninit::uninit(); 512];
        let mut reader = inotify::Reader::new(events, &mut buffer);
        while let Ok(event) = reader.next() {
            if event.wd() == watch {
                self.unclosed = event.events().contains(ReadFlags::MODIFY).then_some(watch);
            }
        }
        self.unclosed == Some(watch)
    }
}

/// A descriptor's link has the permissions that it was opened with.
fn is_open_for_writing(file: &Path) -> bool {
    let entries = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten();
    let mut descriptors = entries(Path::new("/proc")).flat_map(|process| entries(&process.path().join("fd")));
    descriptors.any(|descriptor| {
        fs::read_link(descriptor.path()).is_ok_and(|target| target == file)
            && descriptor.metadata().is_ok_and(|link| link.mode() & 0o200 != 0)
    })
}
