//! SQLite files that the program around the host has open. On Unix, to close any descriptor of a file drops every lock
//! that the process holds on it, so a guest's descriptor of one is kept until the program has closed its own.

use std::fs::{self, File};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

/// How a database starts, and how the index of its log does.
const HEADERS: [&[u8]; 2] = [b"SQLite format 3\0", &3_007_000_u32.to_ne_bytes()];
const SWEEP_EVERY: Duration = Duration::from_secs(1);

static KEPT: Mutex<Kept> = Mutex::new(Kept { files: Vec::new(), has_sweeper: false });

struct Kept {
    /// Each with its inode. Devices are not compared, since `/dev/fd` on macOS gives its own.
    files: Vec<(u64, Arc<File>)>,
    has_sweeper: bool,
}

/// Whether a file that was kept before is in use, so that to open it again would only add a descriptor.
pub(super) fn is_known_in_use(inode: u64) -> bool {
    let kept = KEPT.lock();
    kept.count(inode) > 0 && kept.is_in_use(inode, &open_inodes())
}

/// Keeps `file` open if it is SQLite's, and gives whether the program has it open too.
pub(super) fn keep_if_sqlite(file: Arc<File>) -> bool {
    let mut start = [0; 16];
    let is_sqlite = file.read_exact_at(&mut start, 0).is_ok() && HEADERS.iter().any(|header| start.starts_with(header));
    let Some(Ok(metadata)) = is_sqlite.then(|| file.metadata()) else { return false };

    let mut kept = KEPT.lock();
    kept.files.push((metadata.ino(), file));
    kept.has_sweeper = kept.has_sweeper || std::thread::Builder::new().spawn(sweep_until_empty).is_ok();
    let open = open_inodes();
    let is_in_use = kept.is_in_use(metadata.ino(), &open);
    kept.sweep(&open);
    is_in_use
}

fn sweep_until_empty() {
    loop {
        std::thread::sleep(SWEEP_EVERY);
        let mut kept = KEPT.lock();
        kept.sweep(&open_inodes());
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

    fn is_in_use(&self, inode: u64, open: &[u64]) -> bool {
        open.iter().filter(|open| **open == inode).count() > self.count(inode)
    }

    /// Closes what neither a guest nor the program still uses.
    fn sweep(&mut self, open: &[u64]) {
        let in_use: Vec<u64> =
            self.files.iter().map(|(inode, _)| *inode).filter(|inode| self.is_in_use(*inode, open)).collect();
        self.files.retain(|(inode, file)| in_use.contains(inode) || Arc::strong_count(file) > 1);
    }
}

/// The inode behind each of this process's descriptors of a file.
fn open_inodes() -> Vec<u64> {
    let descriptors = fs::read_dir("/dev/fd").into_iter().flatten().flatten();
    let files = descriptors.flat_map(|descriptor| fs::metadata(descriptor.path())).filter(fs::Metadata::is_file);
    files.map(|file| file.ino()).collect()
}
