//! The calls that a running tool makes.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use serde_json::Value;
use toolcell_core::policy::permissions::ToolNames;
use toolcell_core::{BoxFuture, Caller, ErrorKind, ToolCall, ToolError, ToolResult, ToolSpec};

use super::{CallState, CallerSecrets};
use crate::admission::Admission;
use crate::failure::internal;

/// All that a running tool sees of its host. The pipeline implements it.
pub(crate) trait Tools: Send + Sync {
    fn find(&self, name: &str) -> Option<(&ToolSpec, &ToolNames)>;

    fn secrets_of(&self, caller: Option<Caller<'_>>) -> &CallerSecrets;

    /// Runs `request` beneath `parent`, on at most `fuel`.
    fn execute(&self, request: ToolCall, parent: Arc<CallState>, fuel: u64) -> BoxFuture<'_, ToolResult>;

    /// Whether the caller of `call` has the tool `name`.
    fn is_visible_to(&self, call: &CallState, name: &str) -> bool;

    /// The tools of the caller of `call`, sorted.
    fn visible_to<'a>(&'a self, call: &'a CallState) -> Vec<&'a ToolNames>;

    /// Makes a call of `call_tool` a call of the tool that it names.
    fn redirect(&self, request: &mut ToolCall);

    /// What `find_tools` gives the caller of `call`.
    fn search(&self, call: Arc<CallState>, query: String, limit: usize) -> BoxFuture<'_, Result<Value, ToolError>>;

    fn admission(&self) -> &Admission;
}

impl CallState {
    /// Makes `request` as this call's caller, on the fuel that is left. One that can change something runs alone.
    pub(crate) async fn call_tool(self: &Arc<Self>, mut request: ToolCall) -> ToolResult {
        let Some(tools) = self.tools() else {
            return ToolResult::failure(&request.name, internal("a call with no tools tried to call one"));
        };
        tools.redirect(&mut request);
        let _order = match self.can_change_by(&request.name) {
            true => (Some(self.order.write().await), None),
            false => (None, Some(self.order.read().await)),
        };
        (request.caller, request.approver) = (self.request.caller.clone(), self.request.approver.clone());
        request.data = request.data.or_else(|| self.request.data.clone());
        tools.execute(request, self.clone(), self.fuel_left()).await
    }

    /// Whether a call of the tool `name` can change something.
    pub(crate) fn can_change_by(&self, name: &str) -> bool {
        self.tools().and_then(|tools| tools.find(name)).is_some_and(|(spec, _)| spec.can_change())
    }

    /// Like [`Self::call_tool`], for a native or composite tool, whose usage is that of its steps.
    pub(crate) async fn step(self: &Arc<Self>, request: ToolCall) -> ToolResult {
        let result = self.call_tool(request).await;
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
            if depth > budget.depth {
                return Err(over_cap(format!("Tools may call tools only {} deep.", budget.depth)));
            }
            if call.steps.fetch_add(1, Relaxed) >= budget.steps {
                return Err(too_many_steps(budget.steps));
            }
        }
        Ok(())
    }
}

pub(crate) fn too_many_steps(limit: u64) -> ToolError {
    over_cap(format!("One call may lead to only {limit} others."))
}

fn over_cap(fault: String) -> ToolError {
    ToolError::of_kind(ErrorKind::Denied, fault).suggestion("Split the work into several calls.")
}
