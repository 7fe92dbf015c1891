//! Appending whole lines to a file that other processes may append to, rotate or fill.

use std::fs::{File, OpenOptions, TryLockError};
use std::io::{self, BufRead, BufReader, IoSlice, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::time::Duration;

const LINE_START: &[u8] = br#"{"version":"#;
const BLOCK_BYTES: u64 = 64 << 10;

/// The log, locked against other writers and ready for a new line.
pub(super) struct LockedFile {
    file: File,
    is_regular: bool,
}

impl LockedFile {
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        let file = open_to_append(path)?;
        file.lock()?;
        Self::from_locked(file)
    }

    /// `None` if another writer holds the lock.
    pub(super) fn try_open(path: &Path) -> io::Result<Option<Self>> {
        let file = open_to_append(path)?;
        match file.try_lock() {
            Ok(()) => Self::from_locked(file).map(Some),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error),
        }
    }

    fn from_locked(file: File) -> io::Result<Self> {
        let mut locked = Self { file, is_regular: false };
        let found = locked.file.metadata()?;
        if found.is_file() {
            locked.is_regular = true;
            end_last_line(&mut locked.file, found.len())?;
        }
        Ok(locked)
    }

    pub(super) fn len(&self) -> io::Result<u64> {
        Ok(self.file.metadata()?.len())
    }

    pub(super) fn write_line(&mut self, line: &[u8]) -> io::Result<()> {
        self.write_lines(&mut &mut [IoSlice::new(line)][..])
    }

    /// Leaves in `lines` those that were not written whole.
    pub(super) fn write_lines(&mut self, lines: &mut &mut [IoSlice<'_>]) -> io::Result<()> {
        if cfg!(windows) && self.is_regular {
            self.file.seek(SeekFrom::End(0))?;
        }
        while !lines.is_empty() {
            // A pipe keeps only a short write apart from those of its other writers.
            let at_once = if self.is_regular { lines.len() } else { 1 };
            match self.file.write_vectored(&lines[..at_once]) {
                Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
                Ok(written) => IoSlice::advance_slices(lines, written),
                // A socket that the parent process gave us may be in non-blocking mode.
                Err(error) if matches!(error.kind(), io::ErrorKind::WouldBlock | io::ErrorKind::Interrupted) => {
                    std::thread::sleep(Duration::from_millis(5));
                }
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// Whether a line from `offset` on contains `text`.
    pub(super) fn has_line_with(&mut self, text: &str, offset: u64) -> io::Result<bool> {
        self.file.seek(SeekFrom::Start(offset))?;
        for line in BufReader::new(&self.file).split(b'\n') {
            if String::from_utf8_lossy(&line?).contains(text) {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

impl Drop for LockedFile {
    fn drop(&mut self) {
        // Closing is not enough: a process that was forked meanwhile has a copy of the descriptor, and so of the lock.
        let _ = self.file.unlock();
    }
}

/// Options under which a new file is readable by its owner only.
pub(super) fn private_file() -> OpenOptions {
    #[cfg_attr(not(unix), expect(unused_mut, reason = "only Unix has modes"))]
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options
}

fn open_to_append(path: &Path) -> io::Result<File> {
    #[cfg(unix)]
    if let Some(stream) = open_stream(path)? {
        return Ok(stream);
    }
    // Windows cannot shorten a file that is open to append. There, the lock and a seek put each line at the end.
    private_file().read(true).write(true).append(!cfg!(windows)).create(true).truncate(false).open(path)
}

/// The pipe or the socket at `path`, if it is one.
#[cfg(unix)]
fn open_stream(path: &Path) -> io::Result<Option<File>> {
    use std::os::fd::AsFd;

    use rustix::fs::{FileType, Mode, OFlags, fstat, stat};

    let Ok(found) = stat(path) else { return Ok(None) };
    match FileType::from_raw_mode(found.st_mode) {
        FileType::Fifo => {
            // Opened to be read as well, a pipe with no other reader would take each line and lose it. This way it fails.
            let pipe = rustix::fs::open(path, OFlags::WRONLY | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty())?;
            rustix::fs::fcntl_setfl(&pipe, OFlags::empty())?;
            Ok(Some(pipe.into()))
        }
        // A socket cannot be opened by name, and stderr is one under Node.js and systemd.
        FileType::Socket => {
            let (stderr, stdout) = (io::stderr(), io::stdout());
            let is_it = |own: rustix::fs::Stat| (own.st_dev, own.st_ino) == (found.st_dev, found.st_ino);
            let own = [stderr.as_fd(), stdout.as_fd()].into_iter().find(|own| fstat(own).is_ok_and(is_it));
            own.map(|own| own.try_clone_to_owned().map(File::from)).transpose()
        }
        _ => Ok(None),
    }
}

/// Removes what a killed process or a full disk left of a line. Text that is not ours is ended instead.
fn end_last_line(file: &mut File, len: u64) -> io::Result<()> {
    if len == 0 || read_at(file, len - 1, 1)? == b"\n" {
        return Ok(());
    }
    let mut start = len;
    while start > 0 {
        let from = start.saturating_sub(BLOCK_BYTES);
        let newline = read_at(file, from, start - from)?.iter().rposition(|byte| *byte == b'\n');
        start = newline.map_or(from, |at| from + at as u64 + 1);
        if newline.is_some() {
            break;
        }
    }
    let rest = read_at(file, start, len - start)?;
    let is_ours = rest.starts_with(LINE_START) || LINE_START.starts_with(&rest);
    if is_ours && serde_json::from_slice::<serde::de::IgnoredAny>(&rest).is_err() {
        tracing::warn!("the audit log ended in {} bytes of an unfinished line, which were removed", rest.len());
        return file.set_len(start);
    }
    file.write_all(b"\n")
}

fn read_at(file: &mut File, offset: u64, len: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(offset))?;
    file.take(len).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Claims room past the file's end, so that a full disk shows before a tool runs and not after.
pub(super) fn claim_space(LockedFile { file, .. }: &mut LockedFile) -> io::Result<()> {
    // A device such as /dev/full refuses even an empty write.
    let _written = file.write(&[])?;
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{FallocateFlags, fallocate};
        use rustix::io::Errno;

        // Pipes and some file systems cannot do this, and can be written all the same.
        let claimed = fallocate(&*file, FallocateFlags::KEEP_SIZE, file.metadata()?.len(), BLOCK_BYTES);
        if let Err(full @ (Errno::NOSPC | Errno::DQUOT)) = claimed {
            return Err(full.into());
        }
    }
    Ok(())
}
