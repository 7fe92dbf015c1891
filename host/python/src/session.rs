//! A host as one Python call sees it.

use pyo3::prelude::*;
use serde_json::{Value, json};
use tokio::runtime::Handle;
use toolcell::{
    ApprovalRequest, Approver, Arguments, BoxFuture, Decision, ErrorKind, Limits, ToolCall, ToolError, ToolResult,
    ToolSpec, Toolbox,
};

use crate::from_json;
use crate::job::Outbox;

/// The caller, the limits as JSON, whether Python has an approver, and the caller's secrets.
pub(crate) type Terms = (Option<String>, Option<String>, bool, Option<Vec<(String, String)>>);

/// Puts each call under the same terms, and sends its requests to the thread or event loop that made it.
pub(crate) struct Session {
    host: toolcell::Host,
    outbox: Outbox,
    caller: Option<String>,
    limits: Limits,
    approves: bool,
    secrets: Vec<(String, String)>,
}

impl Session {
    pub(crate) fn new(
        host: toolcell::Host,
        outbox: Outbox,
        (caller, limits, approves, secrets): Terms,
    ) -> PyResult<Self> {
        let limits = limits.as_deref().map(from_json).transpose()?.unwrap_or_default();
        Ok(Self { host, outbox, caller, limits, approves, secrets: secrets.unwrap_or_default() })
    }

    fn with_terms(&self, call: ToolCall) -> ToolCall {
        let mut call = call.limits(self.limits).data(self.outbox.clone());
        call.caller.clone_from(&self.caller);
        call.secrets.0.extend_from_slice(&self.secrets);
        if self.approves {
            let outbox = self.outbox.clone();
            call.approver = Some(Approver::new(move |request| approve(outbox.clone(), request)));
        }
        call
    }

    pub(crate) async fn chain(&self, first: ToolCall) -> ToolResult {
        // Picking a step blocks until Python answers, so the chain must first leave Python's own thread.
        tokio::task::yield_now().await;
        let pick = |result: &ToolResult| {
            let asking = self.outbox.ask("step", json!(result));
            let step = tokio::task::block_in_place(|| Handle::current().block_on(asking)).ok()?;
            let (tool, arguments): (String, String) = serde_json::from_value(step).ok()?;
            Some(ToolCall::new(tool, Arguments::Text(arguments)))
        };
        self.host.chain(self.with_terms(first), pick).await
    }
}

impl Toolbox for Session {
    fn tools_for(&self, caller: Option<&str>) -> Vec<ToolSpec> {
        self.host.tools_for(caller)
    }

    fn tool_behind(&self, name: &str, arguments: &Arguments) -> Option<ToolSpec> {
        self.host.tool_behind(name, arguments)
    }

    fn execute(&self, call: ToolCall) -> BoxFuture<'_, ToolResult> {
        Box::pin(self.host.execute(self.with_terms(call)))
    }

    fn instructions(&self) -> Option<String> {
        self.host.instructions()
    }
}

/// Only `True` approves, so that a mistake in an approver refuses.
pub(crate) async fn approve(outbox: Outbox, request: ApprovalRequest) -> Decision {
    let ApprovalRequest { tool, arguments, caller, id, nested, .. } = request;
    let request = json!({"tool": tool, "arguments": arguments, "caller": caller, "id": id, "nested": nested});
    match outbox.ask("approval", request).await {
        Ok(Value::Bool(true)) => Decision::Approve,
        Ok(Value::String(reason)) => Decision::Deny(Some(reason)),
        Ok(_) => Decision::Deny(None),
        Err(_) => Decision::Deny(Some("The approver failed.".to_owned())),
    }
}

/// Runs the Python function that stands behind `tool`.
pub(crate) async fn run_function(tool: String, arguments: Value, outbox: Option<Outbox>) -> Result<Value, ToolError> {
    let outbox = outbox.ok_or_else(|| ToolError::of_kind(ErrorKind::Internal, "The call did not come from Python."))?;
    outbox.ask("tool", json!({"tool": tool, "arguments": arguments})).await
}
