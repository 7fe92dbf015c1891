//! One call on its way through the pipeline.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use toolcell_core::limits::Budget;
use toolcell_core::text::shorten;
use toolcell_core::{
    ApprovalRequest, Arguments, Decision, ErrorKind, Repair, ToolCall, ToolError, ToolOutput, ToolResult, Usage,
};
use tracing::Span;

use super::{HookCall, Parent, Scope};
use crate::Host;
use crate::audit::{CallId, Record};
use crate::catalog::{Catalog, Tool};
use crate::cell::{Deadline, Trail, timed_out};
use crate::engine::gate::Permit;

/// A name of any length may arrive, and it is repeated in the result and the logs.
const MAX_NAME_CHARS: usize = 128;

pub(super) struct Passage<'a> {
    pub(super) host: &'a Host,
    pub(super) catalog: Arc<Catalog>,
    /// Its arguments have been taken out.
    pub(super) call: ToolCall,
    pub(super) parent: Option<Parent<'a>>,
    pub(super) id: CallId,
    pub(super) trail: Trail,
    pub(super) record: Record,
    pub(super) repairs: Vec<Repair>,
    /// The call as the hooks left it.
    pub(super) hooked: Option<HookCall>,
    pub(super) span: Span,
    /// The parent's deadline, if there is one. This call's own begins at the queue.
    outer: Deadline,
    began: Duration,
    has_ended: bool,
}

impl<'a> Passage<'a> {
    pub(super) fn begin(
        host: &'a Host,
        catalog: Arc<Catalog>,
        mut call: ToolCall,
        arguments: &Arguments,
        parent: Option<Parent<'a>>,
    ) -> Self {
        if call.name.len() > MAX_NAME_CHARS {
            call.name = shorten(&call.name, MAX_NAME_CHARS).into_owned();
        }
        let id = CallId::random();
        let outer = parent.as_ref().map_or_else(Deadline::never, |parent| parent.scope.deadline().clone());
        let outcome = tracing::field::Empty;
        Self {
            span: tracing::info_span!("call", tool = call.name, caller = call.caller, %id, outcome),
            record: Record::begin(
                &catalog.policy,
                id,
                parent.as_ref().map(|parent| parent.scope.id()),
                &call,
                arguments,
            ),
            began: outer.elapsed(),
            trail: Trail::default(),
            repairs: Vec::new(),
            hooked: None,
            has_ended: false,
            host,
            catalog,
            call,
            parent,
            id,
            outer,
        }
    }

    /// Goes on under a later catalog, whose config may have another audit log. Only a root call may.
    pub(super) fn adopt(&mut self, catalog: Arc<Catalog>, arguments: &Arguments) {
        self.record = Record::begin(&catalog.policy, self.id, None, &self.call, arguments);
        self.record.backdate(self.outer.elapsed());
        self.catalog = catalog;
    }

    pub(super) fn count_step(&self) -> Result<(), ToolError> {
        self.parent.as_ref().map_or(Ok(()), |parent| parent.scope.count_step())
    }

    /// `usual` with the call's own limits, and no more fuel than its parent has left.
    pub(super) fn budget(&self, usual: &Budget) -> Budget {
        let own = usual.with(&self.call.limits);
        Budget { fuel: self.parent.as_ref().map_or(own.fuel, |parent| parent.fuel.min(own.fuel)), ..own }
    }

    pub(super) fn describe(&self, arguments: Value) -> HookCall {
        let ToolCall { name, caller, id, .. } = &self.call;
        HookCall {
            tool: name.clone(),
            arguments,
            caller: caller.clone(),
            id: id.clone(),
            nested: self.parent.is_some(),
        }
    }

    pub(super) async fn get_approval(&self, asking: &Tool, arguments: &Value) -> Result<(), ToolError> {
        let HookCall { tool, arguments, caller, id, nested } = self.describe(arguments.clone());
        let refusal = |message| {
            ToolError::of_kind(ErrorKind::Denied, message).suggestion("Do not repeat the call. Tell the user.")
        };
        let Some(approver) = self.call.approver.as_ref().or(self.host.0.approver.as_ref()) else {
            self.catalog.explain_no_approver(asking, &self.trail);
            return Err(refusal(format!("{tool} needs approval, and there is nobody to ask.")));
        };
        let mut request = ApprovalRequest::new(&tool, arguments);
        (request.caller, request.id, request.nested) = (caller, id, nested);
        let _pause = self.outer.pause();
        match approver.decide(request).await {
            Decision::Approve => Ok(()),
            Decision::Deny(Some(reason)) => Err(refusal(format!("The call of {tool} was not approved: {reason}"))),
            _ => Err(refusal(format!("The call of {tool} was not approved."))),
        }
    }

    pub(super) fn would_queue(&self) -> bool {
        self.parent.is_none() && self.host.0.engine.0.gate.is_full()
    }

    /// Starts the deadline and waits for a turn. A call made by a tool runs on its parent's turn, so that a full queue
    /// of parents cannot wait on their own children.
    pub(super) async fn queue(&self, budget: Budget) -> Result<(Scope, Option<Permit>), ToolError> {
        let deadline = self.outer.within(budget.timeout);
        let permit = match self.parent {
            Some(_) => None,
            None => Some(deadline.bound(self.host.0.engine.0.gate.enter()).await.ok_or_else(|| timed_out(&deadline))??),
        };
        Ok((Scope::new(self, budget, deadline), permit))
    }

    pub(super) fn result(&self, outcome: Result<ToolOutput, ToolError>) -> ToolResult {
        let redactor = &self.catalog.policy.redactor;
        let mut result = match outcome {
            Ok(mut output) => {
                redactor.output(&mut output);
                ToolResult::success(&self.call.name, output)
            }
            Err(mut error) => {
                // Before it is shortened, which could cut a secret in two.
                redactor.error(&mut error);
                ToolResult::failure(&self.call.name, error)
            }
        };
        result.repairs.clone_from(&self.repairs);
        self.measure(&mut result.usage);
        result
    }

    /// Logs and records the call. A result that cannot be recorded is withheld.
    pub(super) fn end(mut self, mut result: ToolResult) -> ToolResult {
        self.measure(&mut result.usage);
        match self.close(result.error.as_ref().map(|error| error.kind), &result.usage) {
            Ok(()) => result,
            Err(unrecorded) => self.result(Err(unrecorded)),
        }
    }

    fn measure(&self, usage: &mut Usage) {
        usage.wall_ms = self.outer.elapsed().saturating_sub(self.began).as_micros() as f64 / 1e3;
        (usage.fuel, usage.peak_memory_bytes) = self.trail.usage();
    }

    fn close(&mut self, failure: Option<ErrorKind>, usage: &Usage) -> Result<(), ToolError> {
        self.has_ended = true;
        let outcome = failure.map_or("ok", ErrorKind::as_str);
        self.span.record("outcome", outcome);
        self.trail.log(&self.call.name, &self.catalog.policy.redactor);
        self.record.write(outcome, usage, &self.trail)
    }
}

impl Drop for Passage<'_> {
    fn drop(&mut self) {
        if !self.has_ended {
            let mut usage = Usage::default();
            self.measure(&mut usage);
            let cause = if self.outer.remaining().is_zero() { ErrorKind::Timeout } else { ErrorKind::Cancelled };
            // Nobody is left to refuse, and the log keeps the line until it can be written.
            let _ = self.close(Some(cause), &usage);
        }
    }
}
