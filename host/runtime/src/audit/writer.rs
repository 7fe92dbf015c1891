//! The thread that writes the audit log, so that a held lock, a slow disk or a full pipe stops no other work.

use std::collections::VecDeque;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};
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

pub(super) struct AuditLog {
    pub(super) path: PathBuf,
    requests: mpsc::Sender<Request>,
    health: Arc<Mutex<Health>>,
}

#[derive(Default)]
struct Health {
    busy_since: Option<Instant>,
    is_down: bool,
}

enum Request {
    Reserve(Option<(CallId, Vec<u8>)>, oneshot::Sender<Option<Marker>>),
    Append(Entry, Box<dyn FnOnce() + Send>),
}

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
            health: Arc::default(),
        };
        // While another process holds the lock, this is left to the first write.
        if let Some(mut file) = LockedFile::try_open(path)? {
            writer.markers.recover(path, &mut file)?;
        }
        let (requests, received) = mpsc::channel();
        let health = writer.health.clone();
        std::thread::Builder::new().name("toolcell-audit".into()).spawn(move || writer.run(&received))?;
        Ok(Self { path: path.to_owned(), requests, health })
    }

    /// Checks that a line can be written, and gives `None` if not. `if_killed` is the line to write at the next start,
    /// should this process die before the call ends.
    pub(super) async fn reserve(&self, if_killed: Option<(CallId, Vec<u8>)>) -> Option<Option<Marker>> {
        let (reply, reserved) = oneshot::channel();
        if self.is_stalled() {
            return None;
        }
        self.requests.send(Request::Reserve(if_killed, reply)).ok()?;
        reserved.await.ok()
    }

    /// Queues `entry` at once. The future says whether it was written.
    pub(super) fn append(&self, entry: Entry) -> impl Future<Output = bool> + use<> {
        let (reply, written) = oneshot::channel();
        self.queue(entry, move || _ = reply.send(()));
        async { written.await.is_ok() }
    }

    /// For a call that was dropped. It waits a moment, since the process may be about to exit.
    pub(super) fn append_blocking(&self, entry: Entry) {
        let (reply, written) = mpsc::channel();
        let wait = BLOCKING_WAIT.saturating_sub(self.busy_for());
        self.queue(entry, move || _ = reply.send(()));
        let _ = written.recv_timeout(wait);
    }

    fn queue(&self, entry: Entry, on_written: impl FnOnce() + Send + 'static) {
        if entry.has_run || !self.is_stalled() {
            let _ = self.requests.send(Request::Append(entry, Box::new(on_written)));
        }
    }

    fn busy_for(&self) -> Duration {
        self.health.lock().busy_since.map_or(Duration::ZERO, |since| since.elapsed())
    }

    fn is_stalled(&self) -> bool {
        let is_stalled = self.busy_for() > STALLED_AFTER;
        if is_stalled {
            let cause = io::Error::other("another process holds its lock, or its disk or reader has stalled");
            report(&self.health, &self.path, Some(&cause));
        }
        is_stalled
    }
}

struct Writer {
    path: PathBuf,
    /// Lines of calls that had begun when the file failed. No more begin until these are written.
    unwritten: VecDeque<Entry>,
    markers: Markers,
    health: Arc<Mutex<Health>>,
}

impl Writer {
    /// A request fails by dropping its reply.
    fn run(mut self, requests: &mpsc::Receiver<Request>) {
        for request in requests {
            match request {
                Request::Reserve(if_killed, reply) => {
                    let reserved = self.with_file(|file, markers| {
                        file::claim_space(file)?;
                        if_killed.map_or(Ok(None), |(id, line)| markers.create(file, id, &line))
                    });
                    if let Ok(marker) = reserved {
                        let _ = reply.send(marker);
                    }
                }
                Request::Append(entry, on_written) => match self.with_file(|file, _| file.write_line(&entry.line)) {
                    Ok(()) => {
                        drop(entry);
                        on_written();
                    }
                    Err(_) if entry.has_run => self.unwritten.push_back(entry),
                    Err(_) => {}
                },
            }
        }
        if !self.unwritten.is_empty() && self.with_file(|_, _| Ok(())).is_err() {
            // Their markers stay on disk, so the next start still records these calls.
            std::mem::forget(self.unwritten);
        }
    }

    /// The file is opened anew each time, so that a rotated log needs no signal.
    fn with_file<T>(&mut self, work: impl FnOnce(&mut LockedFile, &mut Markers) -> io::Result<T>) -> io::Result<T> {
        self.health.lock().busy_since = Some(Instant::now());
        let outcome = LockedFile::open(&self.path).and_then(|mut file| {
            self.markers.recover(&self.path, &mut file)?;
            while let Some(entry) = self.unwritten.front() {
                file.write_line(&entry.line)?;
                self.unwritten.pop_front();
            }
            work(&mut file, &mut self.markers)
        });
        self.health.lock().busy_since = None;
        report(&self.health, &self.path, outcome.as_ref().err());
        outcome
    }
}

/// Logs the start and the end of an outage.
fn report(health: &Mutex<Health>, path: &Path, failure: Option<&io::Error>) {
    let was_down = std::mem::replace(&mut health.lock().is_down, failure.is_some());
    let path = path.display();
    match (was_down, failure) {
        (false, Some(error)) => {
            tracing::error!("calls are refused, as the audit log {path} cannot be written: {error}")
        }
        (true, None) => tracing::warn!("the audit log {path} can be written again"),
        _ => {}
    }
}
