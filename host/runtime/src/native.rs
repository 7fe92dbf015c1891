//! Tools written in the embedder's own Rust.

use std::any::Any;
use std::collections::HashSet;
use std::fmt;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures::FutureExt;
use serde_json::Value;
use toolcell_core::{BoxFuture, ErrorKind, ToolCall, ToolError, ToolEvent, ToolOutput, ToolResult, ToolSpec, names};

use crate::call::CallState;
use crate::error::Error;
use crate::schemas::Schemas;

pub(crate) type Handler =
    Box<dyn Fn(Value, CallContext) -> BoxFuture<'static, Result<ToolOutput, ToolError>> + Send + Sync>;

pub(crate) struct Native {
    pub(crate) spec: ToolSpec,
    pub(crate) schemas: Arc<Schemas>,
    handler: Handler,
}

impl Native {
    pub(crate) fn compile_all(natives: Vec<(ToolSpec, Handler)>) -> Result<Vec<Arc<Self>>, Error> {
        let mut seen = HashSet::new();
        let compile = |(spec, handler): (ToolSpec, Handler)| {
            let schemas = match (names::is_valid(&spec.name), seen.insert(spec.name.clone())) {
                (false, _) => Err(names::RULE.to_owned()),
                (_, false) => Err("it is added twice".to_owned()),
                _ => Schemas::compile(&spec).map_err(|error| error.to_string()),
            };
            let schemas = schemas.map_err(|cause| Error::Native { name: spec.name.clone(), cause })?;
            Ok(Arc::new(Self { spec, schemas: Arc::new(schemas), handler }))
        };
        natives.into_iter().map(compile).collect()
    }

    pub(crate) async fn run(&self, arguments: Value, call: Arc<CallState>) -> Result<ToolOutput, ToolError> {
        let running = async { (self.handler)(arguments, CallContext(call)).await };
        AssertUnwindSafe(running).catch_unwind().await.unwrap_or_else(|panic| {
            let said = panic.downcast_ref::<String>().map(String::as_str).or_else(|| panic.downcast_ref().copied());
            Err(ToolError::of_kind(ErrorKind::Trap, format!("The tool crashed: {}", said.unwrap_or("it panicked"))))
        })
    }
}

/// What a native tool can know and do while it runs.
#[derive(Clone)]
pub struct CallContext(pub(crate) Arc<CallState>);

impl CallContext {
    /// Who is calling.
    pub fn caller(&self) -> Option<&str> {
        self.0.request.caller.as_deref()
    }

    /// What [`ToolCall::data`] attached, if it is a `T`.
    pub fn data<T: Any>(&self) -> Option<&T> {
        self.0.request.data.as_deref()?.downcast_ref()
    }

    /// Sends an event to whoever streams the call, and waits while they are behind.
    pub async fn emit(&self, event: ToolEvent) {
        self.0.emit(event).await;
    }

    /// Calls another tool as the same caller, within this call's deadline and fuel.
    ///
    /// Calls that you await together keep the order of a model's turn: one that can change something runs alone.
    pub async fn call(&self, name: &str, arguments: Value) -> ToolResult {
        self.0.step(ToolCall::new(name, arguments)).await
    }
}

impl fmt::Debug for CallContext {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CallContext").field("caller", &self.caller()).finish_non_exhaustive()
    }
}
