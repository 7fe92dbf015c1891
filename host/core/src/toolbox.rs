//! What the model loop and the server need from a host.

use std::sync::Arc;

use crate::{Arguments, BoxFuture, Caller, SignIn, ToolCall, ToolResult, ToolSpec};

/// A set of tools that can be listed and called. `Host` is one; implement it to wrap a host or to stand in for one.
pub trait Toolbox: Send + Sync + 'static {
    /// The tools that `caller` may use, sorted by name.
    fn tools_for(&self, caller: Option<&str>) -> Vec<ToolSpec>;

    /// Like [`Self::tools_for`], for a caller who may have roles.
    fn tools_of(&self, caller: Caller<'_>) -> Vec<ToolSpec> {
        self.tools_for(Some(caller.name))
    }

    /// Runs a call. It always ends in a result, and dropping the future cancels it.
    fn execute(&self, call: ToolCall) -> BoxFuture<'_, ToolResult>;

    /// For a toolbox with tool search: the tool that a call of `name` would run, whoever makes it. That tool may not be
    /// listed, or be the one that `call_tool` names. Without an answer, such a call runs alone in its turn.
    fn tool_behind(&self, _name: &str, _arguments: &Arguments) -> Option<ToolSpec> {
        None
    }

    /// The caller whose bearer token this is. Implementations compare in constant time.
    fn authenticate(&self, _token: &str) -> Option<String> {
        None
    }

    /// Whose JWTs are accepted beside those tokens.
    fn sign_in(&self) -> Option<Arc<SignIn>> {
        None
    }

    /// Whether `caller` may read a server's metrics, where tokens are needed.
    fn may_read_metrics(&self, _caller: Caller<'_>) -> bool {
        false
    }

    /// What a model should know about these tools as a whole. MCP clients are given it when they connect.
    fn instructions(&self) -> Option<String> {
        None
    }

    /// How things stand now.
    fn status(&self) -> Status {
        Status::default()
    }

    /// Ends once [`Status::revision`] is no longer `seen`.
    fn changed(&self, _seen: u64) -> BoxFuture<'_, ()> {
        Box::pin(std::future::pending())
    }
}

/// A snapshot of a [`Toolbox`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Status {
    /// Rises whenever the tools, the policy or `loading` may have changed.
    pub revision: u64,
    /// Files that are still being loaded.
    pub loading: usize,
    /// Some tools are not listed, and a model reaches them through `find_tools` and `call_tool`.
    pub has_search: bool,
    /// Calls that are running.
    pub running: usize,
    /// Calls that wait in the queue.
    pub queued: usize,
    /// Calls that may run at once, or 0 if that is not known.
    #[doc(hidden)]
    pub concurrency: usize,
    /// Some caller has a bearer token, or callers can sign in.
    pub has_tokens: bool,
}

impl<T: Toolbox + ?Sized> Toolbox for Arc<T> {
    fn tools_for(&self, caller: Option<&str>) -> Vec<ToolSpec> {
        (**self).tools_for(caller)
    }

    fn execute(&self, call: ToolCall) -> BoxFuture<'_, ToolResult> {
        (**self).execute(call)
    }

    fn tool_behind(&self, name: &str, arguments: &Arguments) -> Option<ToolSpec> {
        (**self).tool_behind(name, arguments)
    }

    fn authenticate(&self, token: &str) -> Option<String> {
        (**self).authenticate(token)
    }

    fn tools_of(&self, caller: Caller<'_>) -> Vec<ToolSpec> {
        (**self).tools_of(caller)
    }

    fn sign_in(&self) -> Option<Arc<SignIn>> {
        (**self).sign_in()
    }

    fn may_read_metrics(&self, caller: Caller<'_>) -> bool {
        (**self).may_read_metrics(caller)
    }

    fn instructions(&self) -> Option<String> {
        (**self).instructions()
    }

    fn status(&self) -> Status {
        (**self).status()
    }

    fn changed(&self, seen: u64) -> BoxFuture<'_, ()> {
        (**self).changed(seen)
    }
}
