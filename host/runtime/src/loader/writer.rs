//! Whether a program is in the middle of writing a file. The first half of a config is often a valid one, which lacks
//! the restrictions of the second.

use std::path::Path;

#[cfg(target_os = "linux")]
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};

#[derive(Default)]
pub(super) struct WriterWatch {
    #[cfg(target_os = "linux")]
    events: Option<std::os::fd::OwnedFd>,
    /// The watch of the file that was last written and not closed since.
    #[cfg(target_os = "linux")]
    unclosed: Option<i32>,
}

impl WriterWatch {
    pub(super) fn start(path: Option<&Path>) -> Self {
        let mut watch = Self::default();
        if let Some(path) = path.filter(|_| cfg!(target_os = "linux")) {
            watch.is_writing(path);
        }
        watch
    }

    /// Linux tells only of the writes since this was first asked of the file.
    #[cfg(target_os = "linux")]
    pub(super) fn is_writing(&mut self, path: &Path) -> bool {
        self.events = self.events.take().or_else(|| inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok());
        let Some(events) = &self.events else { return false };
        // A file that has replaced the last one gets a watch of its own.
        let Ok(watch) = inotify::add_watch(events, path, WatchFlags::MODIFY | WatchFlags::CLOSE_WRITE) else {
            return false;
        };
        let mut buffer = [std::mem::MaybeUninit::uninit(); 512];
        let mut reader = inotify::Reader::new(events, &mut buffer);
        while let Ok(event) = reader.next() {
            if event.wd() == watch {
                self.unclosed = event.events().contains(ReadFlags::MODIFY).then_some(watch);
            }
        }
        self.unclosed == Some(watch)
    }

    /// Windows refuses to open a file for readers alone while a writer has it.
    #[cfg(windows)]
    pub(super) fn is_writing(&mut self, path: &Path) -> bool {
        use std::os::windows::fs::OpenOptionsExt;
        const SHARE_READ_AND_DELETE: u32 = 5;
        const SHARING_VIOLATION: i32 = 32;

        let opened = std::fs::File::options().read(true).share_mode(SHARE_READ_AND_DELETE).open(path);
        opened.is_err_and(|error| error.raw_os_error() == Some(SHARING_VIOLATION))
    }

    /// macOS has no event for a closed file, but always has `lsof`, which gives each descriptor's access on a line.
    #[cfg(not(any(target_os = "linux", windows)))]
    pub(super) fn is_writing(&mut self, path: &Path) -> bool {
        let listed = std::process::Command::new("/usr/sbin/lsof").args(["-Fa", "--"]).arg(path).output();
        listed.is_ok_and(|listed| listed.stdout.split(|byte| *byte == b'\n').any(|line| matches!(line, b"aw" | b"au")))
    }
}
