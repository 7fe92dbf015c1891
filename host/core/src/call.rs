//! A request to run a tool.

use std::any::Any;
use std::sync::Arc;

use derive_setters::Setters;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio_util::sync::CancellationToken;

use crate::{Approver, BroughtSecrets, EventSender, Limits};

/// A call's arguments, as they arrived.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Arguments {
    /// Already parsed.
    Json(Value),
    /// Text that should be JSON. The host parses it, so bad text becomes a result like any other bad argument.
    Text(String),
    /// From a model turn that was cut off. Such a call is answered with an error and never run, even if it parses.
    CutOff(String),
}

impl From<Value> for Arguments {
    fn from(value: Value) -> Self {
        Self::Json(value)
    }
}

/// One call of a tool, with whatever sets it apart from others.
#[derive(Clone, Debug, Setters)]
#[setters(generate = false, strip_option)]
#[non_exhaustive]
pub struct ToolCall {
    /// The tool's name.
    pub name: String,
    /// The arguments.
    pub arguments: Arguments,
    /// The id that the model or client gave the call. It goes to the approver and the audit log.
    #[setters(generate, into)]
    pub id: Option<String>,
    /// Whose permissions, rates and state apply. With none, the call is the operator's own.
    #[setters(generate, into)]
    pub caller: Option<String>,
    /// The caller's roles, which choose its section if it has none of its own.
    pub roles: Vec<String>,
    /// What [`Self::secret`] attached.
    #[doc(hidden)]
    pub secrets: BroughtSecrets,
    /// Limits that replace the tool's usual ones.
    pub limits: Limits,
    /// Who approves this call, in place of the host's approver.
    #[setters(generate)]
    pub approver: Option<Approver>,
    /// Where the tool's events go. [`ToolStream`](crate::ToolStream) sets this.
    pub events: Option<EventSender>,
    /// A value of your own for native tools, such as the request being served. Inner calls inherit it.
    pub data: Option<Arc<dyn Any + Send + Sync>>,
    /// Ends the call as `cancelled`. Unlike a call that is dropped, it then says whether it is safe to repeat.
    #[doc(hidden)]
    pub shutdown: Option<CancellationToken>,
}

impl ToolCall {
    /// A call with no caller, under the tool's usual limits.
    pub fn new(name: impl Into<String>, arguments: impl Into<Arguments>) -> Self {
        Self {
            name: name.into(),
            arguments: arguments.into(),
            id: None,
            caller: None,
            roles: Vec::new(),
            secrets: BroughtSecrets::default(),
            limits: Limits::default(),
            approver: None,
            events: None,
            data: None,
            shutdown: None,
        }
    }

    /// Replaces each limit that `limits` sets.
    #[must_use]
    pub fn limits(mut self, limits: Limits) -> Self {
        self.limits = limits.or(self.limits);
        self
    }

    /// Gives the caller a role, as in `[caller."role:VALUE"]`.
    #[must_use]
    pub fn role(mut self, role: impl Into<String>) -> Self {
        self.roles.push(role.into());
        self
    }

    /// Brings the caller's secret for `from_caller = "{name}"`, for this call and those that it makes. One in the
    /// config wins. A `value` of fewer than 8 characters ends the call as `denied`.
    #[must_use]
    pub fn secret(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.secrets.0.push((name.into(), value.into()));
        self
    }

    /// Attaches a value for native tools.
    #[must_use]
    pub fn data(mut self, data: impl Any + Send + Sync) -> Self {
        self.data = Some(Arc::new(data));
        self
    }
}
