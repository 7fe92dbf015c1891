//! The embedder's own code, before and after each call.

use serde_json::Value;
use toolcell_core::{BoxFuture, ErrorKind, ToolCall, ToolError, ToolResult};

use crate::call::CallState;

/// A call as a hook sees it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct HookCall {
    /// The tool's name.
    pub tool: String,
    /// The arguments, repaired and validated.
    pub arguments: Value,
    /// Who is calling.
    pub caller: Option<String>,
    /// The id that the model or client gave the call.
    pub id: Option<String>,
    /// The call comes from another tool.
    pub nested: bool,
}

impl HookCall {
    pub(super) fn new(call: &CallState, arguments: Value) -> Self {
        let ToolCall { name, caller, id, .. } = &call.request;
        Self { tool: name.clone(), arguments, caller: caller.clone(), id: id.clone(), nested: call.parent.is_some() }
    }
}

type Before = Box<dyn Fn(HookCall) -> BoxFuture<'static, Result<Value, ToolError>> + Send + Sync>;
type After = Box<dyn Fn(HookCall, ToolResult) -> BoxFuture<'static, ToolResult> + Send + Sync>;

#[derive(Default)]
pub(crate) struct Hooks {
    pub(crate) before: Vec<Before>,
    pub(crate) after: Vec<After>,
}

impl Hooks {
    pub(super) fn is_empty(&self) -> bool {
        self.before.is_empty() && self.after.is_empty()
    }

    pub(super) async fn before(&self, call: &mut HookCall) -> Result<(), ToolError> {
        for hook in &self.before {
            call.arguments = hook(call.clone()).await.map_err(|mut error| {
                // No tool has run, so the default kind would mislead.
                if error.kind == ErrorKind::ToolError {
                    error.kind = ErrorKind::Denied;
                }
                error
            })?;
        }
        Ok(())
    }

    pub(super) async fn after(&self, call: Option<HookCall>, mut result: ToolResult) -> ToolResult {
        if let Some(call) = call {
            for hook in &self.after {
                result = hook(call.clone(), result).await;
            }
        }
        result
    }
}
