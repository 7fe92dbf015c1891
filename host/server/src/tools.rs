//! The toolbox as the transports see it: measured, held to the memory limits, drained on shutdown, and watched for changes.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures::{FutureExt, Stream, StreamExt, stream};
use parking_lot::Mutex;
use rmcp::transport::common::server_side_http::session_id;
use tokio::sync::OnceCell;
use tokio::time::{sleep, timeout};
use toolcell_core::text::{one_line, parsed_size, shorten};
use toolcell_core::{
    Approver, Arguments, BoxFuture, Caller, Decision, ErrorKind, Status, ToolCall, ToolError, ToolResult, ToolSpec,
    Toolbox,
};
use tracing::Instrument;

use crate::identity::Identity;
use crate::large::{LARGE_BYTES, offload, offload_polls};
use crate::memory::Memory;
use crate::metrics::Metrics;
use crate::settings::Settings;
use crate::shutdown::Shutdown;
use crate::timeout::timeout_if_pending;

/// Changes this close together are announced as one.
const DEBOUNCE: Duration = Duration::from_millis(50);
/// How long a toolbox has to end a call itself at shutdown, before the call is dropped.
const CANCEL_TIME: Duration = Duration::from_millis(500);

pub(crate) struct Tools {
    inner: Arc<dyn Toolbox>,
    shutdown: Shutdown,
    pub(crate) metrics: Metrics,
    pub(crate) memory: Memory,
    /// How long a call waits for memory.
    memory_timeout: Duration,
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
    pub(crate) fn new(inner: Arc<dyn Toolbox>, shutdown: Shutdown, settings: &Settings) -> Self {
        Self {
            inner,
            shutdown,
            metrics: Metrics::new(),
            index: Mutex::default(),
            list_timeout: settings.list_timeout,
            memory: Memory::new(settings.max_request_size),
            memory_timeout: settings.client_timeout,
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
        index.specs.get(name).cloned().or_else(|| self.tool_behind(name, &serde_json::Value::Null.into()).map(Arc::new))
    }

    /// Whether the files that were there at the start have loaded. One that is dropped in later does not undo that.
    pub(crate) fn has_loaded(&self) -> bool {
        let idle = self.status().loading == 0;
        self.has_loaded.fetch_or(idle, Ordering::Relaxed) || idle
    }

    /// The caller's tools. Only the first list waits for files that are loading.
    pub(crate) async fn list(&self, caller: &Identity) -> Vec<ToolSpec> {
        self.wait_for_first_list().await;
        self.visible_to(caller)
    }

    pub(crate) fn visible_to(&self, identity: &Identity) -> Vec<ToolSpec> {
        identity.caller().map_or_else(|| self.inner.tools_for(None), |caller| self.inner.tools_of(caller))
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
    pub(crate) fn changes(self: &Arc<Self>, caller: Identity) -> impl Stream<Item = ()> + Send + use<> {
        let starting = !self.first_list.initialized() && self.status().loading > 0;
        let start = (self.clone(), self.list_version(&caller), caller, starting);
        let changes = stream::unfold(start, |(tools, mut seen, caller, starting)| async move {
            // What loads while the first list waits is in that list, so it is not announced.
            if starting && tools.wait_for_first_list().await {
                seen = tools.list_version(&caller);
            }
            let known = seen.fingerprint;
            while seen.fingerprint == known {
                tools.changed(seen.revision).await;
                sleep(DEBOUNCE).await;
                seen = tools.list_version(&caller);
            }
            Some(((), (tools, seen, caller, false)))
        });
        changes.take_until(self.shutdown.closed.clone().cancelled_owned())
    }

    fn list_version(&self, caller: &Identity) -> ListVersion {
        let revision = self.status().revision;
        let mut hasher = DefaultHasher::new();
        serde_json::to_vec(&self.visible_to(caller)).ok().hash(&mut hasher);
        ListVersion { revision, fingerprint: hasher.finish() }
    }

    async fn run(&self, mut call: ToolCall) -> Result<ToolResult, ToolError> {
        let expired = &self.shutdown.expired;
        let shutting_down = || ToolError::of_kind(ErrorKind::Cancelled, "The server is shutting down.");
        let (mut size, mut is_large) = (0, false);
        if let Arguments::Text(text) = &mut call.arguments {
            let taken = std::mem::take(text);
            is_large = taken.len() > LARGE_BYTES;
            (size, *text) = offload(is_large, || (parsed_size(taken.as_bytes()), taken)).await;
        }
        let admission = pin!(self.memory.admit_call(size));
        let admitted = expired.run_until_cancelled(timeout_if_pending(self.memory_timeout, admission)).await;
        let _memory = admitted.ok_or_else(|| shutting_down().retryable())?.map_err(|_| {
            ToolError::of_kind(ErrorKind::Overloaded, "The server is busy with large arguments and results.")
                .suggestion("Try the same call again in a moment.")
                .retry_after(Duration::from_secs(1))
        })?;

        // Only the host knows what a call has done, so it ends the call itself and says whether to repeat it.
        call.shutdown = Some(expired.clone());
        let run = pin!(async {
            if !is_large {
                return self.inner.execute(call).await;
            }
            // Large arguments are also copied, written for the guest and freed, at several steps of the call.
            let inner = self.inner.clone();
            let run = async move { inner.execute(call).await }.in_current_span();
            offload_polls(&AtomicBool::new(true), run).boxed().await
        });
        tokio::select! {
            biased;
            result = AssertUnwindSafe(run).catch_unwind() => {
                result.map_err(|_panic| ToolError::of_kind(ErrorKind::Internal, "The host failed in this call."))
            }
            () = expired.cancelled().then(|()| sleep(CANCEL_TIME)) => {
                Err(shutting_down().suggestion("Its changes may have been applied. Check before you repeat the call."))
            }
        }
    }

    fn record(&self, name: &str, result: Option<&ToolResult>) {
        self.metrics.record(name, result, || self.spec(name).is_some());
    }
}

impl Toolbox for Tools {
    fn tools_for(&self, caller: Option<&str>) -> Vec<ToolSpec> {
        self.inner.tools_for(caller)
    }

    fn tool_behind(&self, name: &str, arguments: &Arguments) -> Option<ToolSpec> {
        self.inner.tool_behind(name, arguments)
    }

    fn execute(&self, mut call: ToolCall) -> BoxFuture<'_, ToolResult> {
        Box::pin(async move {
            let _work = self.shutdown.work.token();
            let mut running = Running { tools: self, name: call.name.clone(), ended: false };
            let is_deferred = Arc::new(AtomicBool::new(false));
            call.approver = call.approver.map(|approver| noting_deferral(approver, is_deferred.clone()));
            let caller = call.caller.clone();
            let result = self.run(call).await.unwrap_or_else(|error| own_failure(&running.name, caller, error));
            running.ended = true;
            // The client will make this call again with its user's answer, and it is counted then.
            if !is_deferred.load(Ordering::SeqCst) {
                self.record(&result.tool, Some(&result));
            }
            result
        })
    }

    fn may_read_metrics(&self, caller: Caller<'_>) -> bool {
        self.inner.may_read_metrics(caller)
    }

    fn instructions(&self) -> Option<String> {
        self.inner.instructions()
    }

    fn status(&self) -> Status {
        self.inner.status()
    }

    fn changed(&self, seen: u64) -> BoxFuture<'_, ()> {
        self.inner.changed(seen)
    }
}

/// The result of a call that the server ended itself. It has an id and a line in the log, as the host's failures do.
fn own_failure(tool: &str, caller: Option<String>, error: ToolError) -> ToolResult {
    let id = session_id().replace('-', "");
    tracing::info!(
        target: "toolcell::failure",
        "call {id} of {}{} ended as {}: {}",
        one_line(&shorten(tool, 128)),
        caller.map_or_else(String::new, |caller| format!(" by {}", one_line(&caller))),
        error.kind,
        error.message,
    );
    let mut result = ToolResult::failure(tool, error);
    result.call_id = Some(id);
    result
}

fn noting_deferral(approver: Approver, is_deferred: Arc<AtomicBool>) -> Approver {
    Approver::new(move |request| {
        let (approver, is_deferred) = (approver.clone(), is_deferred.clone());
        async move {
            let decision = approver.decide(request).await;
            is_deferred.fetch_or(decision == Decision::Defer, Ordering::SeqCst);
            decision
        }
    })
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
