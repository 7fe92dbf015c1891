//! The state of one call. The pipeline, the tool and each capability all hold the same [`CallState`].

mod changes;
mod deadline;
mod fuel;
mod inner;
mod log;
mod parallel;
mod secrets;

use std::fmt;
use std::iter::successors;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, OnceLock};

use parking_lot::{Mutex, MutexGuard};
use serde::{Serialize, Serializer};
use tokio::sync::RwLock;
use toolcell_core::limits::Budget;
use toolcell_core::{Caller, ToolCall, ToolEvent};
use tracing::Span;
use tracing::field::Empty;

pub(crate) use self::changes::Change;
use self::changes::Changes;
pub(crate) use self::deadline::Deadline;
use self::fuel::Fuel;
pub(crate) use self::inner::{Tools, too_many_steps};
pub(crate) use self::log::{CallLog, Printed, SentRequest};
use self::parallel::LazyParallel;
use self::secrets::Brought;
pub(crate) use self::secrets::{CallerSecrets, MIN_SECRET_CHARS};

pub(crate) struct CallState {
    pub(crate) id: CallId,
    /// Its `arguments` are null: the pipeline passes the real ones on, so that they are not copied.
    pub(crate) request: ToolCall,
    /// The call whose tool made this one.
    pub(crate) parent: Option<Arc<CallState>>,
    /// The parent's deadline, or else one that never comes.
    pub(crate) outer_deadline: Deadline,
    pub(crate) span: Span,
    brought: Option<Arc<Brought>>,
    started: OnceLock<Started>,
    log: Mutex<CallLog>,
    changes: Changes,
    fuel: Fuel,
    parallel: LazyParallel,
    /// Calls made beneath this one, at any depth.
    steps: AtomicU64,
    /// Orders the inner calls that run at once. The lock is fair, so they get it in the order that they asked.
    order: RwLock<()>,
    /// As the permit of a root call has it.
    is_one_of_many: AtomicBool,
}

/// What is settled when a call joins the queue.
struct Started {
    budget: Budget,
    deadline: Deadline,
    /// There are none while a guest lists its tools.
    tools: Option<Box<dyn Tools>>,
}

impl CallState {
    /// A call that has no span, such as the one in which a guest lists its tools.
    pub(crate) fn new(request: ToolCall, parent: Option<Arc<Self>>) -> Arc<Self> {
        Self::with_span(CallId::random(), Span::none(), request, parent)
    }

    pub(crate) fn traced(request: ToolCall, parent: Option<Arc<Self>>) -> Arc<Self> {
        let id = CallId::random();
        // A guest changes threads, so the current span need not be its call's.
        let span = tracing::info_span!(
            parent: parent.as_ref().map_or_else(|| Span::current().id(), |parent| parent.span.id()),
            "call",
            tool = request.name,
            caller = request.caller.as_deref(),
            id = %id,
            outcome = Empty,
        );
        Self::with_span(id, span, request, parent)
    }

    /// An inner call has the roles and secrets of its `parent`.
    fn with_span(id: CallId, span: Span, mut request: ToolCall, parent: Option<Arc<Self>>) -> Arc<Self> {
        let secrets = std::mem::take(&mut request.secrets);
        let brought = match &parent {
            Some(parent) => {
                request.roles.clone_from(&parent.request.roles);
                parent.brought.clone()
            }
            None => (!secrets.0.is_empty()).then(|| Arc::new(Brought::new(secrets))),
        };
        Arc::new(Self {
            id,
            span,
            brought,
            outer_deadline: parent.as_ref().map_or_else(Deadline::never, |parent| parent.deadline().clone()),
            started: OnceLock::new(),
            log: Mutex::default(),
            changes: Changes::default(),
            fuel: Fuel::default(),
            parallel: LazyParallel::new(),
            steps: AtomicU64::new(0),
            order: RwLock::new(()),
            is_one_of_many: AtomicBool::new(false),
            request,
            parent,
        })
    }

    /// Sets the call's limits, and starts its deadline.
    pub(crate) fn start(&self, budget: Budget, tools: Option<Box<dyn Tools>>) {
        self.started.get_or_init(|| Started { budget, deadline: self.outer_deadline.within(budget.timeout), tools });
    }

    pub(crate) fn set_one_of_many(&self, is_one_of_many: bool) {
        self.is_one_of_many.store(is_one_of_many, Relaxed);
    }

    /// Whether its caller ran many other calls when its tree was admitted.
    pub(crate) fn is_one_of_many(&self) -> bool {
        self.ancestors().any(|call| call.is_one_of_many.load(Relaxed))
    }

    pub(crate) fn has_started(&self) -> bool {
        self.started.get().is_some()
    }

    pub(crate) fn budget(&self) -> &Budget {
        self.started.get().map_or(&Budget::DEFAULT, |started| &started.budget)
    }

    pub(crate) fn deadline(&self) -> &Deadline {
        self.started.get().map_or(&self.outer_deadline, |started| &started.deadline)
    }

    pub(crate) fn tools(&self) -> Option<&dyn Tools> {
        self.started.get()?.tools.as_deref()
    }

    pub(crate) fn caller(&self) -> Option<Caller<'_>> {
        self.request.caller.as_deref().map(|name| Caller::new(name, &self.request.roles))
    }

    pub(crate) fn log(&self) -> MutexGuard<'_, CallLog> {
        self.log.lock()
    }

    /// Sends `event` to whoever streams the call, without the secrets in it.
    pub(crate) async fn emit(&self, mut event: ToolEvent) {
        let (Some(events), Some(_)) = (&self.request.events, self.tools()) else { return };
        if let ToolEvent::Chunk { text }
        | ToolEvent::Progress { message: Some(text), .. }
        | ToolEvent::Log { message: text, .. } = &mut event
        {
            self.redactor().text(text);
        }
        events.send(event).await;
    }

    /// This call, its parent, and so on up to the root.
    fn ancestors(&self) -> impl Iterator<Item = &Self> {
        successors(Some(self), |call| call.parent.as_deref())
    }
}

#[derive(Clone, Copy)]
pub(crate) struct CallId(u128);

impl CallId {
    fn random() -> Self {
        Self(fastrand::u128(..))
    }

    /// Every result has this, so it avoids the cost of a formatter.
    pub(crate) fn to_hex(self) -> String {
        let mut digits = vec![0; 32];
        hex::encode_to_slice(self.0.to_be_bytes(), &mut digits).unwrap_or_default();
        String::from_utf8(digits).unwrap_or_default()
    }
}

impl fmt::Display for CallId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.to_hex())
    }
}

impl Serialize for CallId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
