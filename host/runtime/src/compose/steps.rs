//! The steps taken so far, and the result that they add up to.

use std::sync::Arc;

use serde_json::{Map, Value, json};
use toolcell_core::text::json_len;
use toolcell_core::{Content, ToolCall, ToolError, ToolOutput, ToolResult};

use crate::admission::Reservation;
use crate::call::CallState;
use crate::failure::{out_of_shared_memory, too_large};
use crate::large::tree_bytes;

pub(super) struct Steps<'a> {
    call: &'a Arc<CallState>,
    /// Each is `{tool, output_var, value}`.
    taken: Vec<Value>,
    bytes: u64,
    /// The host's memory for `taken`.
    memory: Vec<Reservation<'a>>,
    /// The last step's blocks that are not text, which its value cannot hold.
    media: Vec<Content>,
    tokens: Option<u64>,
    cost: Option<f64>,
}

impl<'a> Steps<'a> {
    pub(super) fn new(call: &'a Arc<CallState>) -> Self {
        Self { call, taken: Vec::new(), bytes: 0, memory: Vec::new(), media: Vec::new(), tokens: None, cost: None }
    }

    pub(super) fn value(&self, index: usize) -> Option<&Value> {
        self.taken.get(index)?.get("value")
    }

    /// Makes the next step's call.
    pub(super) async fn call(&self, request: ToolCall) -> Result<ToolResult, ToolError> {
        let tool = request.name.clone();
        let result = self.call.deadline().bound(self.call.step(request)).await;
        let outcome = result.and_then(|mut result| result.error.take().map_or(Ok(result), Err));
        outcome.map_err(|error| self.step_error(&tool, error))
    }

    /// `error` as the failure of the next step.
    pub(super) fn step_error(&self, tool: &str, mut error: ToolError) -> ToolError {
        let done = match self.taken.len() {
            0 => String::new(),
            1 => ", after step 1 had run".to_owned(),
            last => format!(", after steps 1 to {last} had run"),
        };
        error.message = format!("Step {} ({tool}) failed{done}: {}", self.taken.len() + 1, error.message);
        error
    }

    pub(super) fn keep(&mut self, mut result: ToolResult, output_var: Option<&str>) -> Result<(), ToolError> {
        let value = result.structured.take().unwrap_or_else(|| result.text().into());
        self.bytes += json_len(&value);
        let limit = self.call.budget().output;
        if self.bytes > limit {
            return Err(self.step_error(&result.tool, too_large(limit)));
        }
        if let Some(tools) = self.call.tools() {
            let reserved = tools.admission().reserve(tree_bytes(&value), self.call.is_one_of_many());
            self.memory.push(reserved.ok_or_else(|| self.step_error(&result.tool, out_of_shared_memory()))?);
        }
        result.content.retain(|block| block.as_text().is_none());
        self.media = result.content;
        self.tokens = self.tokens.into_iter().chain(result.usage.tokens).reduce(u64::saturating_add);
        self.cost = self.cost.into_iter().chain(result.usage.cost).reduce(|sum, cost| (sum + cost).min(f64::MAX));

        let mut step = Map::from_iter([("tool".to_owned(), result.tool.into()), ("value".to_owned(), value)]);
        step.extend(output_var.map(|name| ("output_var".to_owned(), name.into())));
        self.taken.push(step.into());
        Ok(())
    }

    pub(super) fn finish(self) -> ToolOutput {
        let last = self.taken.last().and_then(|step| step.get("value")).cloned().unwrap_or_default();
        let whole = Map::from_iter([("steps".to_owned(), self.taken.into()), ("final_result".to_owned(), last)]);
        let mut output = ToolOutput::from(Value::Object(whole));
        output.content.extend(self.media);
        (output.tokens, output.cost) = (self.tokens, self.cost);
        output
    }
}

/// The schema of what [`Steps::finish`] gives.
pub(super) fn schema() -> Value {
    let properties = json!({"tool": {"type": "string"}, "output_var": {"type": "string"}, "value": {}});
    let step = json!({"type": "object", "properties": properties, "required": ["tool", "value"]});
    json!({
        "type": "object",
        "properties": {"steps": {"type": "array", "items": step}, "final_result": {}},
        "required": ["steps", "final_result"],
    })
}
