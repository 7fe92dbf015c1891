//! On Linux neither source is enough: `/proc` hides other users' programs, and events miss a write that came before them.

use std::collections::HashSet;
use std::fs;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};

const WRITES: WatchFlags = WatchFlags::MODIFY.union(WatchFlags::CLOSE_WRITE);
const IN_FOLDER: WatchFlags = WRITES.union(WatchFlags::MOVE).union(WatchFlags::DELETE).union(WatchFlags::EXCL_UNLINK);

pub(crate) struct WriterWatch {
    events: Option<OwnedFd>,
    /// The files that were written and not closed since, each as a watch and, if that is on a folder, a name.
    unclosed: HashSet<(i32, Vec<u8>)>,
    /// What pairs the two events of the last of those to be renamed.
    moving: Option<u32>,
}

impl WriterWatch {
    pub(crate) fn start(path: Option<&Path>) -> Self {
        let events = path.and_then(|_| inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok());
        let mut watch = Self { events, unclosed: HashSet::new(), moving: None };
        if let Some(file) = path.and_then(|path| path.canonicalize().ok()) {
            watch.has_unclosed_write(&file);
        }
        watch
    }

    /// Call it often, since the folder's other files would fill the kernel's queue. It does not block.
    pub(crate) fn read_events(&mut self) {
        let Some(events) = &self.events else { return };
        let mut buffer = [MaybeUninit::uninit(); 4096];
        let mut reader = inotify::Reader::new(events, &mut buffer);
        while let Ok(event) = reader.next() {
            let file = (event.wd(), event.file_name().map_or_else(Vec::new, |name| name.to_bytes().to_vec()));
            if event.events() == ReadFlags::QUEUE_OVERFLOW {
                // A close may be among those that were lost.
                self.unclosed.clear();
            } else if event.events() == ReadFlags::MODIFY || self.moving == Some(event.cookie()) {
                self.unclosed.insert(file);
            } else if self.unclosed.remove(&file) && event.events() == ReadFlags::MOVED_FROM {
                self.moving = Some(event.cookie());
            }
        }
    }

    pub(crate) fn is_writing(&mut self, path: &Path) -> bool {
        path.canonicalize().is_ok_and(|file| self.has_unclosed_write(&file) || is_open_for_writing(&file))
    }

    /// The folder's watch sees the first write to a new file, and the file's own sees one through a bind mount.
    fn has_unclosed_write(&mut self, file: &Path) -> bool {
        self.read_events();
        let (Some(events), Some(folder), Some(name)) = (&self.events, file.parent(), file.file_name()) else {
            return false;
        };
        let watches = [
            (inotify::add_watch(events, file, WRITES), &[][..]),
            (inotify::add_watch(events, folder, IN_FOLDER), name.as_bytes()),
        ];
        watches
            .into_iter()
            .any(|(watch, name)| watch.is_ok_and(|watch| self.unclosed.contains(&(watch, name.to_vec()))))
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

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    /// Events are all that shows of another user's writer.
    #[test]
    fn events_alone_show_the_writer_of_a_new_file() {
        let folder = tempfile::tempdir().unwrap();
        let [config, other] = ["toolcell.toml", "other"].map(|name| folder.path().join(name));
        let begin = |path| fs::File::create(path).and_then(|mut file| file.write_all(b"#").map(|()| file)).unwrap();
        fs::write(&config, "").unwrap();
        let mut watch = WriterWatch::start(Some(&config));
        let other_writer = begin(&other);
        assert!(!watch.has_unclosed_write(&config));

        fs::remove_file(&config).unwrap();
        let mut writer = begin(&config);
        assert!(watch.has_unclosed_write(&config));

        // A whole file takes its place, so what it goes on to write does not matter.
        fs::write(folder.path().join("whole"), "").unwrap();
        fs::rename(folder.path().join("whole"), &config).unwrap();
        writer.write_all(b"#").unwrap();
        assert!(!watch.has_unclosed_write(&config));

        fs::rename(&other, &config).unwrap();
        assert!(watch.has_unclosed_write(&config));
        drop(other_writer);
        assert!(!watch.has_unclosed_write(&config));
    }
}
