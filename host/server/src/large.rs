//! Keeps work on large values off the threads that serve other requests.

use std::future::pending;
use std::io;
use std::panic::resume_unwind;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, Wake, Waker};

use serde::Serialize;
use tokio::sync::Notify;
use tokio::task::{JoinError, spawn_blocking};

/// Below this, parsing or writing a value takes about a millisecond, and a change of thread is not worth its cost.
pub(crate) const LARGE_BYTES: usize = 64 << 10;

/// Runs `work` on a thread of its own if `is_large`, and otherwise at once.
pub(crate) async fn offload<T: Send + 'static>(is_large: bool, work: impl FnOnce() -> T + Send + 'static) -> T {
    if !is_large {
        return work();
    }
    match spawn_blocking(work).await.map_err(JoinError::try_into_panic) {
        Ok(output) => output,
        Err(Ok(panic)) => resume_unwind(panic),
        // The runtime is shutting down, and is about to drop this task.
        Err(Err(_)) => pending().await,
    }
}

/// Runs a future that does large work inside its polls. Once `is_large` is set, each poll is offloaded.
pub(crate) async fn offload_polls<F>(is_large: &AtomicBool, future: F) -> F::Output
where
    F: Future<Output: Send> + Send + 'static,
{
    struct Woken(Notify);
    impl Wake for Woken {
        fn wake(self: Arc<Self>) {
            self.0.notify_one();
        }
    }

    let (mut future, woken) = (Box::pin(future), Arc::new(Woken(Notify::new())));
    loop {
        let waker = Waker::from(woken.clone());
        let poll = move || match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(output) => Ok(output),
            Poll::Pending => Err(future),
        };
        match offload(is_large.load(Ordering::SeqCst), poll).await {
            Ok(output) => return output,
            Err(unfinished) => future = unfinished,
        }
        woken.0.notified().await;
    }
}

/// Whether `value` is large as JSON. It is written only until that is known.
pub(crate) fn is_large(value: &impl Serialize) -> bool {
    write_if_small(value, io::sink()).is_none()
}

/// Writes `value` as JSON and frees it, which for a tree takes as long again.
pub(crate) async fn into_json(value: impl Serialize + Send + 'static) -> String {
    // Results and MCP's messages always have a JSON form.
    match write_if_small(&value, Vec::with_capacity(512)) {
        Some(json) => String::from_utf8(json).unwrap_or_default(),
        None => offload(true, move || serde_json::to_string(&value).unwrap_or_default()).await,
    }
}

fn write_if_small<W: io::Write>(value: &impl Serialize, output: W) -> Option<W> {
    struct Limited<W> {
        output: W,
        room: usize,
    }
    impl<W: io::Write> io::Write for Limited<W> {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.write_all(bytes).map(|()| bytes.len())
        }
        fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
            self.room = self.room.checked_sub(bytes.len()).ok_or(io::ErrorKind::FileTooLarge)?;
            self.output.write_all(bytes)
        }
        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    let mut limited = Limited { output, room: LARGE_BYTES };
    serde_json::to_writer(&mut limited, value).ok().map(|()| limited.output)
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;

    #[tokio::test]
    async fn polls_leave_the_thread_once_the_work_is_large() {
        let is_large = Arc::new(AtomicBool::new(false));
        let flag = is_large.clone();
        let (before, after) = offload_polls(&is_large, async move {
            let before = thread::current().id();
            flag.store(true, Ordering::SeqCst);
            tokio::task::yield_now().await;
            (before, thread::current().id())
        })
        .await;
        assert!(before == thread::current().id() && after != before);
    }
}
