//! The calls that a running tool makes.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use toolcell_core::policy::permissions::ToolNames;
use toolcell_core::{BoxFuture, Caller, ErrorKind, ToolCall, ToolError, ToolResult, ToolSpec};

use super::{CallState, CallerSecrets};
use crate::failure::internal;

/// All that a running tool sees of its host. The pipeline implements it.
pub(crate) trait Tools: Send + Sync {
    fn find(&self, name: &str) -> Option<(&ToolSpec, &ToolNames)>;

    fn secrets_of(&self, caller: Option<Caller<'_>>) -> &CallerSecrets;

    /// Runs `request` beneath `parent`, on at most `fuel`.
    fn execute(&self, request: ToolCall, parent: Arc<CallState>, fuel: u64) -> BoxFuture<'_, ToolResult>;
}

impl CallState {
    /// Makes `request` as this call's caller, on at most `fuel`. One that can change something runs alone.
    pub(crate) async fn call_tool(self: &Arc<Self>, mut request: ToolCall, fuel: u64) -> ToolResult {
        let Some(tools) = self.tools() else {
            return ToolResult::failure(&request.name, internal("a call with no tools tried to call one"));
        };
        let _order = match tools.find(&request.name).is_some_and(|(spec, _)| spec.can_change()) {
            true => (Some(self.order.write().await), None),
            false => (None, Some(self.order.read().await)),
        };
        (request.caller, request.approver) = (self.request.caller.clone(), self.request.approver.clone());
        request.data = request.data.or_else(|| self.request.data.clone());
        tools.execute(request, self.clone(), fuel).await
    }

    /// Like [`Self::call_tool`], for a native or composite tool, whose usage is that of its steps.
    pub(crate) async fn step(self: &Arc<Self>, request: ToolCall) -> ToolResult {
        let fuel = self.budget().fuel.saturating_sub(self.log().fuel);
        let result = self.call_tool(request, fuel).await;
        let mut log = self.log();
        log.fuel = log.fuel.saturating_add(result.usage.fuel);
        log.peak_memory = log.peak_memory.max(result.usage.peak_memory_bytes);
        result
    }

    /// Counts this call against the caps of each call above it. None starts after its parent's deadline.
    pub(crate) fn count_as_step(&self) -> Result<(), ToolError> {
        if self.parent.is_some() && self.outer_deadline.remaining().is_zero() {
            return Err(self.outer_deadline.error());
        }
        for (depth, call) in (0..).zip(self.ancestors()).skip(1) {
            let budget = call.budget();
            let fault = if depth > budget.depth {
                format!("Tools may call tools only {} deep.", budget.depth)
            } else if call.steps.fetch_add(1, Relaxed) >= budget.steps {
                format!("One call may lead to only {} others.", budget.steps)
            } else {
                continue;
            };
            return Err(ToolError::of_kind(ErrorKind::Denied, fault).suggestion("Split the work into several calls."));
        }
        Ok(())
    }
}
