//! The host's own threads, which take over any guest that does not finish at once.

use std::future::poll_fn;
use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, Instant};

use tokio::runtime::{Builder, Handle, Runtime};
use tokio::sync::Semaphore;
use tokio::task::JoinError;
use tokio_util::task::AbortOnDropHandle;

/// Computing time after which a call gives way to newer ones.
const LONG: Duration = Duration::from_millis(20);
/// The loader's scans wake the blocking threads in turn, so under tokio's ten seconds fifty of them would never end.
const KEEP_IDLE_THREAD: Duration = Duration::from_millis(300);

pub(crate) struct Workers {
    runtime: Option<Runtime>,
    pub(crate) handle: Handle,
    /// One for each thread. Long calls wait for these, so a new call never waits behind more than one of them.
    long_permits: Arc<Semaphore>,
}

impl Workers {
    pub(super) fn start(threads: usize) -> io::Result<Self> {
        // A poll here can take a whole tick, so look at timers and sockets far more often than tokio would.
        let runtime = Builder::new_multi_thread()
            .worker_threads(threads)
            .thread_name("toolcell-worker")
            .thread_keep_alive(KEEP_IDLE_THREAD)
            .event_interval(2)
            .global_queue_interval(2)
            .enable_all()
            .build()?;
        Ok(Self {
            handle: runtime.handle().clone(),
            runtime: Some(runtime),
            long_permits: Arc::new(Semaphore::new(threads)),
        })
    }

    /// Runs `guest` on this thread until it first yields, and on the workers from then on. Dropping the returned
    /// future stops it.
    pub(crate) async fn run<F>(&self, mut guest: Pin<Box<F>>) -> Result<F::Output, JoinError>
    where
        F: Future<Output: Send> + Send + 'static,
    {
        let first = poll_fn(|cx| {
            // Timers and pooled connections then belong to the engine, not to whichever runtime called first.
            let _context = self.handle.enter();
            Poll::Ready(guest.as_mut().poll(cx))
        });
        match first.await {
            Poll::Ready(output) => Ok(output),
            Poll::Pending => self.spawn(yield_to_newer_calls(guest, self.long_permits.clone())).await,
        }
    }

    pub(crate) fn spawn<F>(&self, task: F) -> AbortOnDropHandle<F::Output>
    where
        F: Future<Output: Send> + Send + 'static,
    {
        AbortOnDropHandle::new(self.handle.spawn(task))
    }
}

async fn yield_to_newer_calls<F: Future>(mut guest: Pin<Box<F>>, long_permits: Arc<Semaphore>) -> F::Output {
    let mut computed = Duration::ZERO;
    loop {
        let mut permit = if computed > LONG { long_permits.acquire().await.ok() } else { None };
        let mut polled = false;
        // Polls the guest once, and ends when it is woken again. The permit is not held while it waits.
        let step = poll_fn(|cx| {
            if std::mem::replace(&mut polled, true) {
                return Poll::Ready(None);
            }
            let start = Instant::now();
            let poll = guest.as_mut().poll(cx);
            computed += start.elapsed();
            permit.take();
            poll.map(Some)
        });
        if let Some(output) = step.await {
            return output;
        }
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        // An ordinary drop would block, which is not allowed where the last host is likely to be dropped.
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}
