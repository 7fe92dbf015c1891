//! The thread that writes the audit log, so that a held lock, a slow disk or a full pipe stops no other work.

use std::collections::VecDeque;
use std::io::{self, IoSlice};
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, mpsc};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::file::{self, LockedFile};
use super::marker::{Marker, Markers};
use crate::call::CallId;

/// When one write has taken this long, calls are refused at once and do not pile up behind it.
const STALLED_AFTER: Duration = Duration::from_secs(5);
/// How long a thread that cannot await gives the writer.
const BLOCKING_WAIT: Duration = Duration::from_millis(200);
/// How long the writer lets lines gather after a write, if no call wakes it sooner.
const MAX_GATHERING: Duration = Duration::from_millis(1);
const MAX_BATCH: usize = 1_024;
/// While calls come so fast that they share a check of the file, it stands this long for those that change nothing.
const CHECK_STANDS: Duration = Duration::from_millis(10);

pub(super) struct AuditLog {
    pub(super) path: PathBuf,
    requests: mpsc::Sender<Request>,
    writer: Thread,
    shared: Arc<Shared>,
    blocking_wait: Duration,
}

#[derive(Default)]
struct Shared {
    health: Mutex<Health>,
    /// A call has undertaken to wake the writer for the lines that are queued.
    is_wake_promised: AtomicBool,
}

#[derive(Default)]
struct Health {
    busy_since: Option<Instant>,
    checked_until: Option<Instant>,
    is_down: bool,
}

enum Request {
    Reserve(Reservation),
    Append(Entry, Option<OnWritten>),
    /// Its reply is dropped once the requests before it have been served.
    Flush(mpsc::Sender<()>),
}

type Reservation = (Option<(CallId, Vec<u8>)>, oneshot::Sender<Option<Marker>>);
type OnWritten = Box<dyn FnOnce() + Send>;

/// The line of a call that has ended.
pub(super) struct Entry {
    pub(super) line: Vec<u8>,
    /// The tool may have run, so the line is kept until it can be written.
    pub(super) has_run: bool,
    pub(super) _marker: Option<Marker>,
}

impl AuditLog {
    pub(super) fn open(path: &Path) -> io::Result<Self> {
        let mut writer = Writer {
            path: path.to_owned(),
            unwritten: VecDeque::new(),
            markers: Markers::default(),
            shared: Arc::default(),
        };
        // While another process holds the lock, this is left to the first write.
        if let Some(mut file) = LockedFile::try_open(path)? {
            writer.markers.recover(path, &mut file)?;
        }
        let (requests, received) = mpsc::channel();
        let shared = writer.shared.clone();
        let writer = thread::Builder::new().name("toolcell-audit".into()).spawn(move || writer.run(&received))?;
        Ok(Self {
            path: path.to_owned(),
            requests,
            writer: writer.thread().clone(),
            shared,
            blocking_wait: BLOCKING_WAIT,
        })
    }

    /// Checks that a line can be written, and gives `None` if not. `if_killed` is the line to write at the next start,
    /// should this process die before the call ends.
    pub(super) async fn reserve(&self, if_killed: Option<(CallId, Vec<u8>)>) -> Option<Option<Marker>> {
        if if_killed.is_none() && self.shared.health.lock().checked_until.is_some_and(|end| Instant::now() < end) {
            return Some(None);
        }
        if self.is_stalled() {
            return None;
        }
        let (reply, reserved) = oneshot::channel();
        self.requests.send(Request::Reserve((if_killed, reply))).ok()?;
        self.wake_after_other_calls().await;
        reserved.await.ok()
    }

    /// Queues `entry` at once. The future says whether it was written.
    pub(super) fn append(&self, entry: Entry) -> impl Future<Output = bool> {
        let (reply, written) = oneshot::channel();
        self.queue(entry, Some(Box::new(move || _ = reply.send(()))));
        let if_dropped = FlushOnDrop(self);
        async move {
            self.wake_after_other_calls().await;
            let is_written = written.await.is_ok();
            std::mem::forget(if_dropped);
            is_written
        }
    }

    /// For a call that was dropped.
    pub(super) fn append_blocking(&self, entry: Entry) {
        self.queue(entry, None);
        self.flush();
    }

    /// Waits a moment for the queued lines, since the process may be about to exit.
    fn flush(&self) {
        let (reply, served) = mpsc::channel();
        let wait = self.blocking_wait.saturating_sub(self.busy_for());
        let _ = self.requests.send(Request::Flush(reply));
        self.writer.unpark();
        let _ = served.recv_timeout(wait);
    }

    fn queue(&self, entry: Entry, on_written: Option<OnWritten>) {
        if entry.has_run || !self.is_stalled() {
            let _ = self.requests.send(Request::Append(entry, on_written));
        }
    }

    /// Lets the other calls that are ready on this thread go first, so that they all share one write.
    async fn wake_after_other_calls(&self) {
        if !self.shared.is_wake_promised.swap(true, SeqCst) {
            tokio::task::yield_now().await;
            // If the writer has taken the lines meanwhile, waking it would only cut its next batch short.
            if self.shared.is_wake_promised.load(SeqCst) {
                self.writer.unpark();
            }
        }
    }

    fn busy_for(&self) -> Duration {
        self.shared.health.lock().busy_since.map_or(Duration::ZERO, |since| since.elapsed())
    }

    fn is_stalled(&self) -> bool {
        let is_stalled = self.busy_for() > STALLED_AFTER;
        if is_stalled {
            let cause = io::Error::other("another process holds its lock, or its disk or reader has stalled");
            report(&self.shared.health, &self.path, Some(&cause));
        }
        is_stalled
    }
}

struct FlushOnDrop<'a>(&'a AuditLog);

impl Drop for FlushOnDrop<'_> {
    fn drop(&mut self) {
        self.0.flush();
    }
}

struct Writer {
    path: PathBuf,
    /// Between batches, the lines of calls that had begun when the file failed. No more begin until these are written.
    unwritten: VecDeque<(Entry, Option<OnWritten>)>,
    markers: Markers,
    shared: Arc<Shared>,
}

impl Writer {
    fn run(mut self, requests: &mpsc::Receiver<Request>) {
        while let Ok(first) = requests.recv() {
            self.shared.is_wake_promised.store(false, SeqCst);
            self.serve(std::iter::once(first).chain(requests.try_iter()).take(MAX_BATCH));
            thread::park_timeout(MAX_GATHERING);
        }
        if !self.unwritten.is_empty() {
            self.serve(std::iter::empty());
            // Their markers stay on disk, so the next start still records these calls.
            std::mem::forget(self.unwritten);
        }
    }

    /// A request fails by dropping its reply.
    fn serve(&mut self, batch: impl Iterator<Item = Request>) {
        let (mut reservations, mut flushes) = (Vec::new(), Vec::new());
        for request in batch {
            match request {
                Request::Reserve(reservation) => reservations.push(reservation),
                Request::Append(entry, on_written) => self.unwritten.push_back((entry, on_written)),
                Request::Flush(reply) => flushes.push(reply),
            }
        }
        let is_shared_check = !reservations.is_empty() && reservations.len() + self.unwritten.len() > 1;
        let (began, mut replies) = (Instant::now(), Vec::new());
        self.shared.health.lock().busy_since = Some(began);
        let outcome = self.write(reservations, &mut replies);
        {
            let mut health = self.shared.health.lock();
            health.busy_since = None;
            health.checked_until = if is_shared_check { Some(began + CHECK_STANDS) } else { health.checked_until };
        }
        report(&self.shared.health, &self.path, outcome.as_ref().err());
        self.unwritten.retain_mut(|(entry, on_written)| {
            *on_written = None;
            entry.has_run
        });
        replies.into_iter().for_each(|reply| reply());
    }

    /// The file is opened anew each time, so that a rotated log needs no signal. `replies` are for when it is closed.
    fn write(&mut self, reservations: Vec<Reservation>, replies: &mut Vec<OnWritten>) -> io::Result<()> {
        let mut file = LockedFile::open(&self.path)?;
        self.markers.recover(&self.path, &mut file)?;

        let mut lines: Vec<_> = self.unwritten.iter().map(|(entry, _)| IoSlice::new(&entry.line)).collect();
        let mut left = &mut lines[..];
        let outcome = file.write_lines(&mut left);
        let written = self.unwritten.len() - left.len();
        replies.extend(self.unwritten.drain(..written).filter_map(|(_, on_written)| on_written));
        outcome?;

        if !reservations.is_empty() {
            file::claim_space(&mut file)?;
        }
        for (if_killed, reply) in reservations {
            let marker = if_killed.map_or(Ok(None), |(id, line)| self.markers.create(&file, id, &line))?;
            replies.push(Box::new(move || _ = reply.send(marker)));
        }
        Ok(())
    }
}

/// Logs the start and the end of an outage.
fn report(health: &Mutex<Health>, path: &Path, failure: Option<&io::Error>) {
    let was_down = {
        let mut health = health.lock();
        health.checked_until.take_if(|_| failure.is_some());
        std::mem::replace(&mut health.is_down, failure.is_some())
    };
    let path = path.display();
    match (was_down, failure) {
        (false, Some(error)) => {
            tracing::error!("calls are refused, as the audit log {path} cannot be written: {error}")
        }
        (true, None) => tracing::warn!("the audit log {path} can be written again"),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_written_by_the_time_that_its_call_is_dropped() {
        let folder = tempfile::tempdir().unwrap();
        let mut log = AuditLog::open(&folder.path().join("audit.jsonl")).unwrap();
        log.blocking_wait = Duration::MAX;
        for lines in 1..=20 {
            drop(log.append(Entry { line: b"{}\n".into(), has_run: true, _marker: None }));
            assert_eq!(std::fs::read_to_string(&log.path).unwrap().lines().count(), lines);
        }
    }
}
