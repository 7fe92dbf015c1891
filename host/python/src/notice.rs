//! Log lines and wake-ups, queued for the one Python thread that delivers them.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, LazyLock};
use std::task::Wake;

use parking_lot::Mutex;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use tracing::subscriber::Interest;
use tracing::{Event, Level, Metadata, Subscriber};
use tracing_subscriber::fmt::FormatFields;
use tracing_subscriber::fmt::format::{DefaultFields, Writer};
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};

static QUEUE: LazyLock<(Sender<Notice>, Mutex<Receiver<Notice>>)> = LazyLock::new(|| {
    let (sender, receiver) = channel();
    (sender, Mutex::new(receiver))
});
static LOG_LEVEL: AtomicU32 = AtomicU32::new(u32::MAX);

enum Notice {
    Log(u32, String),
    Call(Arc<Callback>),
}

impl Notice {
    fn post(self) {
        // The receiver is never dropped.
        let _ = QUEUE.0.send(self);
    }
}

/// A Python callable that any thread can have called.
pub(crate) struct Callback(pub(crate) Py<PyAny>);

impl Wake for Callback {
    fn wake(self: Arc<Self>) {
        Notice::Call(self).post();
    }
}

/// Queues `callback` behind every notice so far.
#[pyfunction]
pub(crate) fn post(callback: Py<PyAny>) {
    Arc::new(Callback(callback)).wake();
}

/// Blocks until there is a `(level, line)` to log or a callable to call.
#[pyfunction]
pub(crate) fn next_notice(py: Python<'_>) -> PyResult<Py<PyAny>> {
    match py.detach(|| QUEUE.1.lock().recv()).map_err(crate::value_error)? {
        Notice::Log(level, line) => (level, line).into_py_any(py),
        Notice::Call(callback) => Ok(callback.0.clone_ref(py)),
    }
}

/// Passes on log lines at or above this level of Python's `logging`.
#[pyfunction]
pub(crate) fn set_log_level(level: u32) {
    LOG_LEVEL.store(level, Ordering::Relaxed);
    // It fails only when it is already in place.
    let _ = tracing::subscriber::set_global_default(tracing_subscriber::registry().with(ToPython));
}

struct ToPython;

impl<S: Subscriber> Layer<S> for ToPython {
    fn register_callsite(&self, site: &'static Metadata<'static>) -> Interest {
        if site.is_event() && site.target().starts_with("toolcell") { Interest::sometimes() } else { Interest::never() }
    }

    fn enabled(&self, site: &Metadata<'_>, _: Context<'_, S>) -> bool {
        python_level(site) >= LOG_LEVEL.load(Ordering::Relaxed)
    }

    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        let mut line = String::new();
        if DefaultFields::new().format_fields(Writer::new(&mut line), event).is_ok() {
            Notice::Log(python_level(event.metadata()), line).post();
        }
    }
}

fn python_level(site: &Metadata<'_>) -> u32 {
    match *site.level() {
        Level::ERROR => 40,
        Level::WARN => 30,
        Level::INFO => 20,
        Level::DEBUG => 10,
        Level::TRACE => 5,
    }
}
