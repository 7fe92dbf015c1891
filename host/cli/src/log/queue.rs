//! A server's way to stderr. A client may pipe stderr and never read it, so only one thread ever waits for it.

use std::io::{self, Write};
use std::sync::LazyLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::Duration;

/// Lines that come while this much is unwritten are dropped.
const MAX_UNWRITTEN_BYTES: usize = 1 << 20;
const FLUSH_TIMEOUT: Duration = Duration::from_secs(1);

static UNWRITTEN_BYTES: AtomicUsize = AtomicUsize::new(0);
static DROPPED_LINES: AtomicUsize = AtomicUsize::new(0);
static QUEUE: LazyLock<Sender<Entry>> = LazyLock::new(|| {
    let (queue, entries) = mpsc::channel();
    thread::spawn(|| write_all(entries));
    queue
});

enum Entry {
    Line(Vec<u8>),
    /// Dropped once the lines before it are written.
    Flush(Sender<()>),
}

/// Takes each write as one line.
pub(super) struct Writer;

impl Write for Writer {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        if UNWRITTEN_BYTES.load(SeqCst) < MAX_UNWRITTEN_BYTES {
            UNWRITTEN_BYTES.fetch_add(line.len(), SeqCst);
            let _ = QUEUE.send(Entry::Line(line.to_vec()));
        } else {
            DROPPED_LINES.fetch_add(1, SeqCst);
        }
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Gives the queued lines a moment to be written, before the process ends.
pub(crate) fn flush() {
    let (marker, reached) = mpsc::channel();
    let _ = QUEUE.send(Entry::Flush(marker));
    let _ = reached.recv_timeout(FLUSH_TIMEOUT);
}

fn write_all(entries: Receiver<Entry>) {
    for entry in entries {
        match entry {
            Entry::Line(line) => {
                let _ = io::stderr().write_all(&line);
                if UNWRITTEN_BYTES.fetch_sub(line.len(), SeqCst) == line.len()
                    && let dropped @ 1.. = DROPPED_LINES.swap(0, SeqCst)
                {
                    tracing::warn!("dropped {dropped} log lines while stderr was not being read");
                }
            }
            Entry::Flush(marker) => drop(marker),
        }
    }
}
