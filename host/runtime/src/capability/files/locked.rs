//! Files that the program around the host has locked, or has open in SQLite and may lock. On Unix, to close any
//! descriptor of a file drops every lock that the process holds on it, so a guest's descriptor of one is kept until the
//! program has closed its own.

use std::fs::{self, File};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use rustix::fs::{AtFlags, statat};

use super::protected::Protected;

/// How a database starts, and how the index of its log does.
const HEADERS: [&[u8]; 2] = [b"SQLite format 3\0", &3_007_000_u32.to_ne_bytes()];
const SWEEP_EVERY: Duration = Duration::from_secs(1);

static KEPT: Mutex<Kept> = Mutex::new(Kept { files: Vec::new(), opening: Vec::new(), has_sweeper: false });

struct Kept {
    /// Each with its inode. Devices are not compared, since `/dev/fd` on macOS gives its own.
    files: Vec<(u64, Arc<File>)>,
    opening: Vec<u64>,
    has_sweeper: bool,
}

/// A guest is opening a file, so one descriptor of it may be neither kept nor the program's.
pub(super) struct Opening(u64);

impl Opening {
    /// There is none for a granted database, or for a file that is kept and in use, since to open that again would only
    /// add a descriptor.
    pub(super) fn begin(folder: &File, path: &str, protected: &Protected) -> Option<Self> {
        let found = statat(folder, path, AtFlags::empty()).ok();
        if found.is_some_and(|found| protected.is_database(&found)) {
            return None;
        }
        let inode = found.map_or(0, |found| found.st_ino);
        let mut kept = KEPT.lock();
        if kept.count(inode) > 0
            && open_inodes().is_none_or(|open| kept.others(inode, &open) > count(&kept.opening, inode))
        {
            return None;
        }
        kept.opening.push(inode);
        Some(Self(inode))
    }

    /// Gives whether `file` was kept, and the program has it open too.
    pub(super) fn keep_if_locked_or_sqlite(self, file: Arc<File>) -> bool {
        let mut start = [0; 16];
        _ = file.read_at(&mut start, 0);
        if !HEADERS.iter().any(|header| start.starts_with(header)) && !is_locked(&file) {
            return false;
        }
        let Ok(inode) = file.metadata().map(|file| file.ino()) else { return false };
        let mut kept = KEPT.lock();
        kept.files.push((inode, file));
        kept.has_sweeper = kept.has_sweeper || std::thread::Builder::new().spawn(sweep_until_empty).is_ok();
        let Some(open) = open_inodes() else { return true };
        let is_in_use = kept.others(inode, &open) > count(&kept.opening, inode).saturating_sub(1);
        kept.sweep(&open);
        is_in_use
    }
}

impl Drop for Opening {
    fn drop(&mut self) {
        let opening = &mut KEPT.lock().opening;
        if let Some(index) = opening.iter().position(|inode| *inode == self.0) {
            opening.swap_remove(index);
        }
    }
}

/// Whether `file` has a lock. `F_GETLK` would not show this process's, and another's lock may hide it here too.
#[cfg(any(target_os = "linux", target_os = "macos"))]
#[expect(unsafe_code, reason = "rustix has no such query")]
#[cfg_attr(target_os = "linux", expect(clippy::cast_possible_truncation, reason = "the constant is 1"))]
fn is_locked(file: &File) -> bool {
    use std::os::fd::AsRawFd;

    // SAFETY: `flock` holds only integers, and the call writes to nothing else.
    unsafe {
        let mut lock = libc::flock { l_type: libc::F_WRLCK as _, ..std::mem::zeroed() };
        libc::fcntl(file.as_raw_fd(), libc::F_OFD_GETLK, &raw mut lock) == 0 && lock.l_pid != 0
    }
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
fn is_locked(_: &File) -> bool {
    false
}

fn sweep_until_empty() {
    loop {
        std::thread::sleep(SWEEP_EVERY);
        let mut kept = KEPT.lock();
        if let Some(open) = open_inodes() {
            kept.sweep(&open);
        }
        if kept.files.is_empty() {
            kept.has_sweeper = false;
            return;
        }
    }
}

impl Kept {
    fn count(&self, inode: u64) -> usize {
        self.files.iter().filter(|(kept, _)| *kept == inode).count()
    }

    /// How many descriptors of the file are not kept.
    fn others(&self, inode: u64, open: &[u64]) -> usize {
        count(open, inode).saturating_sub(self.count(inode))
    }

    /// Closes what neither a guest nor the program still uses.
    fn sweep(&mut self, open: &[u64]) {
        let in_use: Vec<u64> =
            self.files.iter().map(|(inode, _)| *inode).filter(|inode| self.others(*inode, open) > 0).collect();
        self.files.retain(|(inode, file)| in_use.contains(inode) || Arc::strong_count(file) > 1);
    }
}

fn count(inodes: &[u64], inode: u64) -> usize {
    inodes.iter().filter(|other| **other == inode).count()
}

/// The inode behind each of this process's descriptors that reads or writes a file. On Linux, a guest's `stat` opens
/// one that does neither.
fn open_inodes() -> Option<Vec<u64>> {
    let descriptors = fs::read_dir("/dev/fd").ok()?.flatten();
    let inodes = descriptors.filter_map(|descriptor| {
        let inode = || fs::metadata(descriptor.path()).ok().filter(fs::Metadata::is_file).map(|file| file.ino());
        // Its number may have gone to another file between two looks.
        inode()
            .filter(|first| descriptor.metadata().is_ok_and(|link| link.mode() & 0o600 != 0) && inode() == Some(*first))
    });
    Some(inodes.collect())
}
