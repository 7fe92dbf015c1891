//! The state of one call. The pipeline, the tool and each capability all hold the same [`CallState`].

mod changes;
mod deadline;
mod inner;
mod log;

use std::fmt;
use std::iter::successors;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, OnceLock};

use parking_lot::{Mutex, MutexGuard};
use serde::{Serialize, Serializer};
use tokio::sync::RwLock;
use toolcell_core::limits::Budget;
use toolcell_core::{ToolCall, ToolEvent};

pub(crate) use self::changes::Change;
use self::changes::Changes;
pub(crate) use self::deadline::Deadline;
pub(crate) use self::inner::Tools;
pub(crate) use self::log::{CallLog, Printed};

pub(crate) struct CallState {
    pub(crate) id: CallId,
    /// Its `arguments` are null: the pipeline passes the real ones on, so that they are not copied.
    pub(crate) request: ToolCall,
    /// The call whose tool made this one.
    pub(crate) parent: Option<Arc<CallState>>,
    /// The parent's deadline, or else one that never comes.
    pub(crate) outer_deadline: Deadline,
    started: OnceLock<Started>,
    log: Mutex<CallLog>,
    changes: Changes,
    /// Calls made beneath this one, at any depth.
    steps: AtomicU64,
    /// Orders the inner calls that run at once. The lock is fair, so they get it in the order that they asked.
    order: RwLock<()>,
}

/// What is settled when a call joins the queue.
struct Started {
    budget: Budget,
    deadline: Deadline,
    /// There are none while a guest lists its tools.
    tools: Option<Box<dyn Tools>>,
}

impl CallState {
    pub(crate) fn new(request: ToolCall, parent: Option<Arc<Self>>) -> Arc<Self> {
        Arc::new(Self {
            id: CallId(fastrand::u128(..)),
            outer_deadline: parent.as_ref().map_or_else(Deadline::never, |parent| parent.deadline().clone()),
            started: OnceLock::new(),
            log: Mutex::default(),
            changes: Changes::default(),
            steps: AtomicU64::new(0),
            order: RwLock::new(()),
            request,
            parent,
        })
    }

    /// Sets the call's limits, and starts its deadline.
    pub(crate) fn start(&self, budget: Budget, tools: Option<Box<dyn Tools>>) {
        self.started.get_or_init(|| Started { budget, deadline: self.outer_deadline.within(budget.timeout), tools });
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

    pub(crate) fn caller(&self) -> Option<&str> {
        self.request.caller.as_deref()
    }

    pub(crate) fn log(&self) -> MutexGuard<'_, CallLog> {
        self.log.lock()
    }

    /// Sends `event` to whoever streams the call, without the secrets in it.
    pub(crate) async fn emit(&self, mut event: ToolEvent) {
        let (Some(events), Some(tools)) = (&self.request.events, self.tools()) else { return };
        if let ToolEvent::Chunk { text }
        | ToolEvent::Progress { message: Some(text), .. }
        | ToolEvent::Log { message: text, .. } = &mut event
        {
            tools.redactor().text(text);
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

impl fmt::Display for CallId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

impl Serialize for CallId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
