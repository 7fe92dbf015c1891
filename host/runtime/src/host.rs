//! What an embedder holds.

use std::fmt;
use std::sync::Arc;

use serde_json::Value;
use tokio_util::task::AbortOnDropHandle;
use toolcell_core::{
    Arguments, BoxFuture, Caller, SignIn, Status, ToolCall, ToolResult, ToolSpec, ToolStream, Toolbox,
};

use crate::component::ComponentInfo;
use crate::error::LoadError;
use crate::pipeline::Pipeline;

/// A set of sandboxed tools under one policy. Clones are cheap and refer to the same host.
#[derive(Clone)]
pub struct Host {
    pub(crate) pipeline: Arc<Pipeline>,
    /// Finishes loading, and then watches for changes if it was asked to.
    pub(crate) _loader: Arc<AbortOnDropHandle<()>>,
}

impl Host {
    /// The tools to list for a model, sorted by name: every enabled one, unless the config sets `discovery = "search"`.
    pub fn tools(&self) -> Vec<ToolSpec> {
        self.tools_for(None)
    }

    /// Those of [`Self::tools`] that `caller` may use.
    pub fn tools_for(&self, caller: Option<&str>) -> Vec<ToolSpec> {
        self.list(caller.map(Caller::from))
    }

    fn list(&self, caller: Option<Caller<'_>>) -> Vec<ToolSpec> {
        self.pipeline.catalog().listed_for(caller)
    }

    /// Like [`Self::tools_for`], with the tools that only `find_tools` would show.
    pub fn all_tools_for(&self, caller: Option<&str>) -> Vec<ToolSpec> {
        let (catalog, caller) = (self.pipeline.catalog(), caller.map(Caller::from));
        catalog.visible_to(caller).map(|tool| catalog.spec_for(tool, caller)).collect()
    }

    /// Calls a tool as the operator, under its usual limits.
    pub async fn call(&self, name: &str, arguments: Value) -> ToolResult {
        self.pipeline.execute(ToolCall::new(name, arguments)).await
    }

    /// Runs a call, which may name a caller, limits of its own or an approver.
    pub async fn execute(&self, call: ToolCall) -> ToolResult {
        self.pipeline.execute(call).await
    }

    /// Runs a call as a stream of the tool's events, the last of which holds the result.
    pub fn stream(&self, call: ToolCall) -> ToolStream {
        ToolStream::new(self.clone(), call)
    }

    /// Runs `first`, and then whichever call `next` makes of each result, until it gives `None` or a call fails.
    ///
    /// Every step has the caller and approver of `first`, and all share one deadline and one fuel budget: the host's,
    /// or else those of `first`. The structured result is `{"steps": [{"tool", "value"}, …], "final_result"}`.
    pub async fn chain(&self, first: ToolCall, next: impl FnMut(&ToolResult) -> Option<ToolCall> + Send) -> ToolResult {
        self.pipeline.chain(first, next).await
    }

    /// The components that are loaded, sorted by name.
    pub fn components(&self) -> Vec<ComponentInfo> {
        self.pipeline.catalog().loaded.components.iter().map(|component| component.info()).collect()
    }

    /// The files that could not be loaded. While the host watches, the config may be among them, and an earlier version
    /// of one may still be serving.
    pub fn load_errors(&self) -> Vec<LoadError> {
        self.pipeline.catalog().loaded.errors.clone()
    }
}

impl Toolbox for Host {
    fn tools_for(&self, caller: Option<&str>) -> Vec<ToolSpec> {
        self.tools_for(caller)
    }

    fn execute(&self, call: ToolCall) -> BoxFuture<'_, ToolResult> {
        Box::pin(self.execute(call))
    }

    fn tool_behind(&self, name: &str, arguments: &Arguments) -> Option<ToolSpec> {
        self.pipeline.catalog().tool_behind(name, arguments).map(|tool| tool.spec.clone())
    }

    fn authenticate(&self, token: &str) -> Option<String> {
        self.pipeline.catalog().policy.credentials.tokens.owner(token).map(str::to_owned)
    }

    fn tools_of(&self, caller: Caller<'_>) -> Vec<ToolSpec> {
        self.list(Some(caller))
    }

    fn sign_in(&self) -> Option<Arc<SignIn>> {
        self.pipeline.catalog().policy.sign_in.clone()
    }

    fn may_read_metrics(&self, caller: Caller<'_>) -> bool {
        self.pipeline.catalog().policy.may_read_metrics(caller)
    }

    fn instructions(&self) -> Option<String> {
        self.pipeline.catalog().policy.config.instructions.clone()
    }

    fn status(&self) -> Status {
        let mut status = self.pipeline.admission.status();
        let catalog = self.pipeline.catalogs.borrow();
        status.has_search = catalog.has_search();
        status.revision = catalog.revision;
        status.loading = catalog.loaded.loading;
        status.has_tokens = catalog.policy.has_tokens;
        status
    }

    fn changed(&self, seen: u64) -> BoxFuture<'_, ()> {
        Box::pin(async move {
            if self.pipeline.catalogs.clone().wait_for(|catalog| catalog.revision != seen).await.is_err() {
                std::future::pending().await
            }
        })
    }
}

impl fmt::Debug for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let catalog = self.pipeline.catalog();
        let tools: Vec<_> = catalog.visible_to(None).map(|tool| &tool.spec.name).collect();
        f.debug_struct("Host").field("tools", &tools).finish_non_exhaustive()
    }
}
