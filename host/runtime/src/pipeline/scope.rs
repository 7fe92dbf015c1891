//! What a running tool has of its call: the way to its reader, and to other tools.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use tokio::sync::RwLock;
use toolcell_core::limits::Budget;
use toolcell_core::{Approver, BoxFuture, ErrorKind, EventSender, ToolCall, ToolError, ToolEvent, ToolResult};

use super::Passage;
use crate::Host;
use crate::audit::CallId;
use crate::catalog::Catalog;
use crate::cell::{Deadline, Trail, timed_out};

#[derive(Clone)]
pub(crate) struct Scope(Arc<Frame>);

struct Frame {
    host: Host,
    /// A whole tree of calls sees the tools and the policy that its root began with.
    catalog: Arc<Catalog>,
    parent: Option<Scope>,
    id: CallId,
    caller: Option<String>,
    approver: Option<Approver>,
    events: Option<EventSender>,
    data: Option<Arc<dyn Any + Send + Sync>>,
    budget: Budget,
    deadline: Deadline,
    trail: Trail,
    /// Calls made beneath this one, at any depth.
    steps: AtomicU64,
    /// Orders the calls that a native tool makes at once. It is fair, so they get it in the order that they asked.
    order: RwLock<()>,
}

/// The call that another is made from.
pub(crate) struct Parent<'a> {
    pub(super) scope: &'a Scope,
    /// What it has left.
    pub(super) fuel: u64,
}

impl Scope {
    pub(super) fn new(passage: &Passage<'_>, budget: Budget, deadline: Deadline) -> Self {
        Self(Arc::new(Frame {
            host: passage.host.clone(),
            catalog: passage.catalog.clone(),
            parent: passage.parent.as_ref().map(|parent| parent.scope.clone()),
            id: passage.id,
            caller: passage.call.caller.clone(),
            approver: passage.call.approver.clone(),
            events: passage.call.events.clone(),
            data: passage.call.data.clone(),
            trail: passage.trail.clone(),
            steps: AtomicU64::new(0),
            order: RwLock::new(()),
            budget,
            deadline,
        }))
    }

    pub(crate) fn caller(&self) -> Option<&str> {
        self.0.caller.as_deref()
    }

    pub(crate) fn data<T: Any>(&self) -> Option<&T> {
        self.0.data.as_deref()?.downcast_ref()
    }

    pub(crate) fn budget(&self) -> &Budget {
        &self.0.budget
    }

    pub(super) fn catalog(&self) -> &Arc<Catalog> {
        &self.0.catalog
    }

    pub(super) fn id(&self) -> CallId {
        self.0.id
    }

    pub(super) fn deadline(&self) -> &Deadline {
        &self.0.deadline
    }

    pub(super) fn trail(&self) -> &Trail {
        &self.0.trail
    }

    /// The outcome of `work`, unless the deadline comes first.
    pub(crate) async fn bound<T>(&self, work: impl Future<Output = Result<T, ToolError>>) -> Result<T, ToolError> {
        self.0.deadline.bound(work).await.unwrap_or_else(|| Err(timed_out(&self.0.deadline)))
    }

    pub(crate) fn is_streamed(&self) -> bool {
        self.0.events.is_some()
    }

    pub(crate) async fn emit(&self, mut event: ToolEvent) {
        let Some(events) = &self.0.events else { return };
        if let ToolEvent::Chunk { text }
        | ToolEvent::Progress { message: Some(text), .. }
        | ToolEvent::Log { message: text, .. } = &mut event
        {
            self.0.catalog.policy.redactor.text(text);
        }
        events.send(event).await;
    }

    pub(crate) fn has_tool(&self, name: &str) -> bool {
        self.0.catalog.get(name).is_some()
    }

    /// Whether a `calls` grant of `patterns` covers the tool `name`.
    pub(crate) fn covers(&self, patterns: &[String], name: &str) -> bool {
        patterns.iter().any(|pattern| match self.0.catalog.get(name) {
            Some(tool) => tool.names.is_allowed_by(pattern),
            None => toolcell_core::names::matches(pattern, name),
        })
    }

    /// Makes `call` as this call's caller, on at most `fuel`.
    pub(crate) fn call(&self, mut call: ToolCall, fuel: u64) -> BoxFuture<'_, ToolResult> {
        (call.caller, call.approver) = (self.0.caller.clone(), self.0.approver.clone());
        call.data = call.data.or_else(|| self.0.data.clone());
        Box::pin(super::execute(&self.0.host, call, Some(Parent { scope: self, fuel })))
    }

    /// Like [`Self::call`], for a tool that burns no fuel of its own.
    pub(crate) async fn step(&self, call: ToolCall) -> ToolResult {
        let _place = match self.0.catalog.get(&call.name).is_some_and(|tool| tool.spec.can_change()) {
            true => (Some(self.0.order.write().await), None),
            false => (None, Some(self.0.order.read().await)),
        };
        let result = self.call(call, self.0.budget.fuel.saturating_sub(self.0.trail.usage().0)).await;
        self.0.trail.add_usage(result.usage.fuel, result.usage.peak_memory_bytes);
        result
    }

    /// Counts one more call against the caps of this call and of each above it. None starts after the deadline.
    pub(super) fn count_step(&self) -> Result<(), ToolError> {
        if self.0.deadline.remaining().is_zero() {
            return Err(timed_out(&self.0.deadline));
        }
        let ancestors = std::iter::successors(Some(self), |scope| scope.0.parent.as_ref());
        for (depth, Scope(frame)) in (1..).zip(ancestors) {
            let fault = if depth > frame.budget.depth {
                format!("Tools may call tools only {} deep.", frame.budget.depth)
            } else if frame.steps.fetch_add(1, Relaxed) >= frame.budget.steps {
                format!("One call may lead to only {} others.", frame.budget.steps)
            } else {
                continue;
            };
            return Err(ToolError::of_kind(ErrorKind::Denied, fault).suggestion("Split the work into several calls."));
        }
        Ok(())
    }
}
