//! Work that runs in Rust while Python fetches its messages.

use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use futures::FutureExt;
use futures::future::BoxFuture;
use parking_lot::Mutex;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use serde_json::Value;
use tokio::runtime::Runtime;
use tokio::sync::{mpsc, oneshot};
use tokio::task::AbortHandle;
use toolcell::ToolError;

use crate::notice::Callback;
use crate::{Text, from_json};

/// How soon a blocked thread notices Ctrl-C.
const SIGNAL_CHECK: Duration = Duration::from_millis(50);

/// Its kind, its JSON and, for a request, where the answer goes.
type Message = (&'static str, String, Option<Reply>);

/// The one runtime, with the id of the process that started it. It is never shut down, so it cannot hold up the exit.
static RUNTIME: OnceLock<(u32, std::io::Result<Runtime>)> = OnceLock::new();

/// Whether this process is a fork of one that had a host. It must not drop that host, whose pipes are registered in an
/// event queue that it shares with its parent.
pub(crate) fn is_fork() -> bool {
    RUNTIME.get().is_some_and(|(owner, _)| *owner != std::process::id())
}

pub(crate) fn runtime() -> PyResult<&'static Runtime> {
    let (_, runtime) = RUNTIME.get_or_init(|| (std::process::id(), Runtime::new()));
    if is_fork() {
        return Err(PyRuntimeError::new_err(
            "toolcell's threads do not survive a fork: make the first Host after forking, or start processes with \"spawn\"",
        ));
    }
    runtime.as_ref().map_err(|error| PyRuntimeError::new_err(format!("cannot start toolcell's threads: {error}")))
}

/// The Rust end of a [`Job`].
#[derive(Clone)]
pub(crate) struct Outbox(mpsc::Sender<PyResult<Message>>);

impl Outbox {
    /// Hands Python a value, and waits while it is behind.
    pub(crate) async fn give(&self, json: PyResult<String>) {
        // A reader that has left has also stopped the job.
        let _ = self.0.send(json.map(value)).await;
    }

    /// Has Python run an approver or a tool, or pick a step.
    pub(crate) async fn ask(&self, kind: &'static str, request: Value) -> Result<Value, ToolError> {
        let (reply, answer) = oneshot::channel();
        let _ = self.0.send(Ok((kind, request.to_string(), Some(Reply(Mutex::new(Some(reply))))))).await;
        let answer = tokio::select! {
            answer = answer => answer.ok(),
            () = self.0.closed() => None,
        };
        answer.unwrap_or_else(|| Err(ToolError::new("The Python function ended without an answer.")))
    }
}

fn value(json: String) -> Message {
    ("value", json, None)
}

/// The Python end of a future. Dropping it stops the future.
#[pyclass(frozen)]
pub(crate) struct Job {
    runtime: &'static Runtime,
    stage: Mutex<Stage>,
    messages: Mutex<mpsc::Receiver<PyResult<Message>>>,
}

enum Stage {
    New(BoxFuture<'static, PyResult<String>>, Outbox),
    Spawned(AbortHandle),
    Over,
}

impl Job {
    /// A job whose last value is what `work` returns.
    pub(crate) fn new<F>(work: impl FnOnce(Outbox) -> PyResult<F>) -> PyResult<Self>
    where
        F: Future<Output = PyResult<String>> + Send + 'static,
    {
        let runtime = runtime()?;
        let (sender, messages) = mpsc::channel(1);
        let outbox = Outbox(sender);
        let stage = Stage::New(work(outbox.clone())?.boxed(), outbox);
        Ok(Self { runtime, stage: Mutex::new(stage), messages: Mutex::new(messages) })
    }

    /// Starts the work if it is new. With `here`, it is first polled once on this thread: most calls need no more, and
    /// handing one to another thread would cost more than running it.
    fn start(&self, here: bool) -> Option<PyResult<String>> {
        let mut stage = self.stage.lock();
        *stage = match std::mem::replace(&mut *stage, Stage::Over) {
            Stage::New(mut work, outbox) => {
                if here && let Some(json) = self.runtime.block_on(async { (&mut work).now_or_never() }) {
                    if self.messages.lock().is_empty() {
                        return Some(json);
                    }
                    // The last value must not overtake an event.
                    work = std::future::ready(json).boxed();
                }
                Stage::Spawned(self.runtime.spawn(async move { outbox.give(work.await).await }).abort_handle())
            }
            started => started,
        };
        None
    }

    fn receive(&self) -> Option<PyResult<Message>> {
        let mut messages = self.messages.lock();
        self.runtime.block_on(async { tokio::time::timeout(SIGNAL_CHECK, messages.recv()).await }).ok().map(or_ended)
    }
}

fn or_ended(message: Option<PyResult<Message>>) -> PyResult<Message> {
    message.unwrap_or_else(|| Err(PyRuntimeError::new_err("the call has already ended")))
}

#[pymethods]
impl Job {
    /// Blocks, without the GIL, until the next message.
    fn wait(&self, py: Python<'_>) -> PyResult<Message> {
        loop {
            match py.detach(|| self.start(true).map(|json| json.map(value)).or_else(|| self.receive())) {
                Some(message) => return message,
                None => py.check_signals()?,
            }
        }
    }

    /// Polls the work once on this thread, without the GIL. Gives its value, if that was enough.
    fn try_here(&self, py: Python<'_>) -> PyResult<Option<String>> {
        py.detach(|| self.start(true)).transpose()
    }

    /// The next message if there is one. If not, `wake` is called once there may be.
    fn poll(&self, wake: Py<PyAny>) -> PyResult<Option<Message>> {
        self.start(false);
        let waker = Waker::from(Arc::new(Callback(wake)));
        match self.messages.lock().poll_recv(&mut Context::from_waker(&waker)) {
            Poll::Ready(message) => or_ended(message).map(Some),
            Poll::Pending => Ok(None),
        }
    }

    /// Stops the work, and with it any guest.
    fn cancel(&self) {
        if let Stage::Spawned(task) = std::mem::replace(&mut *self.stage.lock(), Stage::Over) {
            task.abort();
            // An abort cannot reach a chain that is blocked on its next step.
            self.messages.lock().close();
        }
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        self.cancel();
    }
}

/// Where Python puts the answer to a request.
#[pyclass(frozen)]
pub(crate) struct Reply(Mutex<Option<oneshot::Sender<Result<Value, ToolError>>>>);

impl Reply {
    fn send(&self, answer: Result<Value, ToolError>) {
        if let Some(sender) = self.0.lock().take() {
            // The call may have timed out in the meantime.
            let _ = sender.send(answer);
        }
    }
}

#[pymethods]
impl Reply {
    fn succeed(&self, value: Text<'_>) -> PyResult<()> {
        from_json(&value.to_string_lossy()).map(|value| self.send(Ok(value)))
    }

    fn fail(&self, error: Text<'_>) -> PyResult<()> {
        from_json(&error.to_string_lossy()).map(|error| self.send(Err(error)))
    }

    fn abandon(&self) {
        self.0.lock().take();
    }
}
