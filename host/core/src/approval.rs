//! Asking a person, or a program, before a tool runs.

use std::fmt;
use std::sync::Arc;

use serde_json::Value;

use crate::BoxFuture;

/// A call that waits for approval.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ApprovalRequest {
    /// The tool's name.
    pub tool: String,
    /// The arguments exactly as the tool will get them.
    pub arguments: Value,
    /// Who is calling.
    pub caller: Option<String>,
    /// The id that the model or client gave the call.
    pub id: Option<String>,
    /// The call comes from another tool, which has already started to run.
    pub nested: bool,
}

impl ApprovalRequest {
    /// A request with no caller and no id.
    pub fn new(tool: impl Into<String>, arguments: Value) -> Self {
        Self { tool: tool.into(), arguments, caller: None, id: None, nested: false }
    }
}

/// An approver's answer. `true` and `false` convert into one.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Decision {
    /// Run the call.
    Approve,
    /// Refuse it, with a reason for the model if there is one.
    Deny(Option<String>),
    /// Run the call, unless one has run under this id in the last hour, on any host that shares the store.
    #[doc(hidden)]
    ApproveOnce(String),
    /// End the call with no audit line. The client is sent the question, and makes the call again with the answer.
    #[doc(hidden)]
    Defer,
}

impl From<bool> for Decision {
    fn from(approved: bool) -> Self {
        if approved { Self::Approve } else { Self::Deny(None) }
    }
}

/// Decides on calls of tools that have `approval = "ask"`. The time that it takes counts against no deadline.
#[derive(Clone)]
pub struct Approver(Arc<dyn Fn(ApprovalRequest) -> BoxFuture<'static, Decision> + Send + Sync>);

impl Approver {
    /// Wraps an async function that gives a [`Decision`] or a `bool`.
    pub fn new<F, D>(decide: impl Fn(ApprovalRequest) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output = D> + Send + 'static,
        D: Into<Decision>,
    {
        Self(Arc::new(move |request| {
            let decision = decide(request);
            Box::pin(async { decision.await.into() })
        }))
    }

    /// Asks for a decision on `request`.
    pub async fn decide(&self, request: ApprovalRequest) -> Decision {
        (self.0)(request).await
    }
}

impl fmt::Debug for Approver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Approver")
    }
}
