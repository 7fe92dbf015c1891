//! The toolbox as the transports see it: measured, drained on shutdown, and watched for changes.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures::{FutureExt, Stream, StreamExt, stream};
use parking_lot::Mutex;
use tokio::sync::OnceCell;
use tokio::time::{sleep, timeout};
use toolcell_core::{BoxFuture, ErrorKind, Status, ToolCall, ToolError, ToolResult, ToolSpec, Toolbox};

use crate::metrics::Metrics;
use crate::shutdown::Shutdown;

/// Changes this close together are announced as one.
const DEBOUNCE: Duration = Duration::from_millis(50);

pub(crate) struct Tools {
    inner: Arc<dyn Toolbox>,
    shutdown: Shutdown,
    pub(crate) metrics: Metrics,
    index: Mutex<Index>,
    list_timeout: Duration,
    /// Whether the wait for the first list ended with every file loaded.
    first_list: OnceCell<bool>,
    has_loaded: AtomicBool,
}

#[derive(Default)]
struct Index {
    revision: Option<u64>,
    specs: HashMap<String, Arc<ToolSpec>>,
}

struct ListVersion {
    revision: u64,
    fingerprint: u64,
}

impl Tools {
    pub(crate) fn new(inner: Arc<dyn Toolbox>, shutdown: Shutdown, list_timeout: Duration) -> Self {
        Self {
            inner,
            shutdown,
            metrics: Metrics::new(),
            index: Mutex::default(),
            list_timeout,
            first_list: OnceCell::new(),
            has_loaded: AtomicBool::new(false),
        }
    }

    /// The spec of any caller's tool, without listing them all.
    pub(crate) fn spec(&self, name: &str) -> Option<Arc<ToolSpec>> {
        let revision = Some(self.status().revision);
        let mut index = self.index.lock();
        if index.revision != revision {
            let specs = self.tools_for(None).into_iter().map(|spec| (spec.name.clone(), Arc::new(spec))).collect();
            *index = Index { revision, specs };
        }
        index.specs.get(name).cloned()
    }

    /// Whether the files that were there at the start have loaded. One that is dropped in later does not undo that.
    pub(crate) fn has_loaded(&self) -> bool {
        let idle = self.status().loading == 0;
        self.has_loaded.fetch_or(idle, Ordering::Relaxed) || idle
    }

    /// The caller's tools. Only the first list waits for files that are loading.
    pub(crate) async fn list(&self, caller: Option<&str>) -> Vec<ToolSpec> {
        self.wait_for_first_list().await;
        self.tools_for(caller)
    }

    async fn wait_for_first_list(&self) -> bool {
        let loaded = async {
            while let Status { loading: 1.., revision, .. } = self.status() {
                self.changed(revision).await;
            }
        };
        let wait = timeout(self.list_timeout, self.shutdown.expired.run_until_cancelled(loaded));
        *self.first_list.get_or_init(|| wait.map(|end| end.is_ok())).await
    }

    /// Yields whenever the caller's list has changed, from now until the server closes.
    pub(crate) fn changes(self: &Arc<Self>, caller: Option<String>) -> impl Stream<Item = ()> + Send + use<> {
        let starting = !self.first_list.initialized() && self.status().loading > 0;
        let start = (self.clone(), self.list_version(caller.as_deref()), caller, starting);
        let changes = stream::unfold(start, |(tools, mut seen, caller, starting)| async move {
            // What loads while the first list waits is in that list, so it is not announced.
            if starting && tools.wait_for_first_list().await {
                seen = tools.list_version(caller.as_deref());
            }
            let known = seen.fingerprint;
            while seen.fingerprint == known {
                tools.changed(seen.revision).await;
                sleep(DEBOUNCE).await;
                seen = tools.list_version(caller.as_deref());
            }
            Some(((), (tools, seen, caller, false)))
        });
        changes.take_until(self.shutdown.closed.clone().cancelled_owned())
    }

    fn list_version(&self, caller: Option<&str>) -> ListVersion {
        let revision = self.status().revision;
        let mut hasher = DefaultHasher::new();
        serde_json::to_vec(&self.tools_for(caller)).ok().hash(&mut hasher);
        ListVersion { revision, fingerprint: hasher.finish() }
    }

    fn record(&self, name: &str, result: Option<&ToolResult>) {
        // Clients choose the names that they call, so only a real tool's may become a label.
        self.metrics.record(self.spec(name).map_or("", |_| name), result);
    }
}

impl Toolbox for Tools {
    fn tools_for(&self, caller: Option<&str>) -> Vec<ToolSpec> {
        self.inner.tools_for(caller)
    }

    fn execute(&self, call: ToolCall) -> BoxFuture<'_, ToolResult> {
        Box::pin(async move {
            let _work = self.shutdown.work.token();
            let mut running = Running { tools: self, name: call.name.clone(), ended: false };
            let guarded = AssertUnwindSafe(async { self.inner.execute(call).await }).catch_unwind();
            let failure = |error| ToolResult::failure(&running.name, error);
            let result = match self.shutdown.expired.run_until_cancelled(guarded).await {
                Some(Ok(result)) => result,
                Some(Err(_panic)) => failure(ToolError::of_kind(ErrorKind::Internal, "The host failed in this call.")),
                None => failure(ToolError::of_kind(ErrorKind::Cancelled, "The server is shutting down.").retryable()),
            };
            running.ended = true;
            self.record(&running.name, Some(&result));
            result
        })
    }

    fn status(&self) -> Status {
        self.inner.status()
    }

    fn changed(&self, seen: u64) -> BoxFuture<'_, ()> {
        self.inner.changed(seen)
    }
}

/// Counts a call that is dropped before it ends.
struct Running<'a> {
    tools: &'a Tools,
    name: String,
    ended: bool,
}

impl Drop for Running<'_> {
    fn drop(&mut self) {
        if !self.ended {
            self.tools.record(&self.name, None);
        }
    }
}
