//! Appending whole lines to a file that other processes may append to, rotate or fill.

use std::collections::VecDeque;
use std::fs::{File, OpenOptions};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use crate::sync::lock;

const LINE_START: &[u8] = br#"{"version":"#;
const BLOCK_BYTES: u64 = 64 << 10;

pub(crate) struct AuditFile {
    path: PathBuf,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Lines of calls that had begun when the file failed. No more begin until these are written.
    owed: VecDeque<Vec<u8>>,
    is_down: bool,
}

impl AuditFile {
    pub(crate) fn create(path: &Path) -> io::Result<Self> {
        open(path)?;
        Ok(Self { path: path.to_owned(), state: Mutex::default() })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// Checks that a line can be written.
    pub(super) fn reserve(&self) -> io::Result<()> {
        self.with_file(&mut lock(&self.state), |file| {
            // A device that takes nothing says so even now.
            let _nothing = file.write(&[])?;
            allocate_ahead(file)
        })
    }

    /// Writes `line`. If that fails and it `must_last`, it is written as soon as the file works again.
    pub(super) fn append(&self, line: Vec<u8>, must_last: bool) -> io::Result<()> {
        let mut state = lock(&self.state);
        let written = self.with_file(&mut state, |file| file.write_all(&line));
        if written.is_err() && must_last {
            state.owed.push_back(line);
        }
        written
    }

    /// The file is opened anew each time, so that a rotated log needs no signal.
    fn with_file(&self, state: &mut State, work: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
        let outcome = open(&self.path).and_then(|mut file| {
            while let Some(line) = state.owed.front() {
                file.write_all(line)?;
                state.owed.pop_front();
            }
            work(&mut file)
        });
        let path = self.path.display();
        match (std::mem::replace(&mut state.is_down, outcome.is_err()), &outcome) {
            (false, Err(error)) => {
                tracing::error!("calls are refused, as the audit log {path} cannot be written: {error}")
            }
            (true, Ok(())) => tracing::warn!("the audit log {path} can be written again"),
            _ => {}
        }
        outcome
    }
}

/// The file, locked against other writers and ready for a new line.
fn open(path: &Path) -> io::Result<File> {
    let mut file = open_to_append(path)?;
    file.lock()?;
    end_last_line(&mut file)?;
    Ok(file)
}

#[cfg(unix)]
fn open_to_append(path: &Path) -> io::Result<File> {
    use std::os::unix::fs::{FileTypeExt, OpenOptionsExt};

    use rustix::fs::{Mode, OFlags};

    if !path.metadata().is_ok_and(|found| found.file_type().is_fifo()) {
        return OpenOptions::new().mode(0o600).read(true).append(true).create(true).open(path);
    }
    // Opened to be read as well, a pipe with no other reader would take each line and lose it. This way it fails.
    let pipe = rustix::fs::open(path, OFlags::WRONLY | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty())?;
    rustix::fs::fcntl_setfl(&pipe, OFlags::empty())?;
    Ok(pipe.into())
}

#[cfg(not(unix))]
fn open_to_append(path: &Path) -> io::Result<File> {
    OpenOptions::new().read(true).append(true).create(true).open(path)
}

/// Removes what a killed process or a full disk left of a line. Text that is not ours is ended instead.
fn end_last_line(file: &mut File) -> io::Result<()> {
    let found = file.metadata()?;
    let len = found.len();
    if !found.is_file() || len == 0 || read_at(file, len - 1, 1)? == b"\n" {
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
#[cfg(target_os = "linux")]
fn allocate_ahead(file: &File) -> io::Result<()> {
    use rustix::fs::{FallocateFlags, fallocate};
    use rustix::io::Errno;

    match fallocate(file, FallocateFlags::KEEP_SIZE, file.metadata()?.len(), BLOCK_BYTES) {
        Err(full @ (Errno::NOSPC | Errno::DQUOT)) => Err(full.into()),
        // Pipes and some file systems cannot do this, and can be written all the same.
        _ => Ok(()),
    }
}

#[cfg(not(target_os = "linux"))]
fn allocate_ahead(_file: &File) -> io::Result<()> {
    Ok(())
}
