//! Outside Linux the system can be asked at any time, so there is nothing to keep.

use std::path::Path;

pub(crate) struct WriterWatch;

impl WriterWatch {
    pub(crate) fn start(_: Option<&Path>) -> Self {
        Self
    }

    pub(crate) fn read_events(&mut self) {}

    /// Windows refuses to open a file for readers alone while a writer has it.
    #[cfg(windows)]
    pub(crate) fn is_writing(&mut self, path: &Path) -> bool {
        use std::os::windows::fs::OpenOptionsExt;
        const SHARE_READ_AND_DELETE: u32 = 5;
        const SHARING_VIOLATION: i32 = 32;

        let opened = std::fs::File::options().read(true).share_mode(SHARE_READ_AND_DELETE).open(path);
        opened.is_err_and(|error| error.raw_os_error() == Some(SHARING_VIOLATION))
    }

    /// macOS has no event for a closed file, but always has `lsof`, which gives each descriptor's access on a line.
    #[cfg(not(windows))]
    pub(crate) fn is_writing(&mut self, path: &Path) -> bool {
        let listed = std::process::Command::new("/usr/sbin/lsof").args(["-Fa", "--"]).arg(path).output();
        listed.is_ok_and(|listed| listed.stdout.split(|byte| *byte == b'\n').any(|line| matches!(line, b"aw" | b"au")))
    }
}
