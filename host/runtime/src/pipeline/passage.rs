//! One call on its way through the pipeline.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use toolcell_core::limits::Budget;
use toolcell_core::policy::meter::Meter;
use toolcell_core::repair::{self, Accepted};
use toolcell_core::text::shorten;
use toolcell_core::{
    ApprovalRequest, Arguments, Decision, ErrorKind, Repair, ToolCall, ToolError, ToolOutput, ToolResult, Usage,
};
use tracing::Span;

use super::{HookCall, Parent, Scope, sizes};
use crate::Host;
use crate::audit::{CallId, Ending, Record, RecordedArguments};
use crate::catalog::{Catalog, Tool};
use crate::cell::{Deadline, Trail, timed_out};
use crate::component::Schemas;
use crate::engine::gate::Permit;
use crate::large::{IsLarge, offload};

/// A name of any length may arrive, and it is repeated in the result and the logs.
const MAX_NAME_CHARS: usize = 128;
/// A call that ends at its deadline still gets this long to have its line written.
const MIN_AUDIT_WAIT: Duration = Duration::from_millis(500);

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
    own_deadline: Option<Deadline>,
    began: Duration,
    is_idempotent: bool,
    has_ended: bool,
}

impl<'a> Passage<'a> {
    pub(super) fn begin(host: &'a Host, catalog: Arc<Catalog>, mut call: ToolCall, parent: Option<Parent<'a>>) -> Self {
        if call.name.len() > MAX_NAME_CHARS {
            call.name = shorten(&call.name, MAX_NAME_CHARS).into_owned();
        }
        let id = CallId::random();
        let outer = parent.as_ref().map_or_else(Deadline::never, |parent| parent.scope.deadline().clone());
        let outcome = tracing::field::Empty;
        Self {
            span: tracing::info_span!("call", tool = call.name, caller = call.caller, %id, outcome),
            record: Record::begin(&catalog.policy, id, parent.as_ref().map(|parent| parent.scope.id()), &call),
            began: outer.elapsed(),
            trail: Trail::default(),
            repairs: Vec::new(),
            hooked: None,
            own_deadline: None,
            is_idempotent: false,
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
    pub(super) fn adopt(&mut self, catalog: Arc<Catalog>) {
        self.record = Record::begin(&catalog.policy, self.id, None, &self.call);
        self.record.backdate(self.outer.elapsed());
        self.catalog = catalog;
    }

    pub(super) fn found(&mut self, tool: &Tool) {
        self.record.found(tool);
        self.is_idempotent = tool.spec.hints.idempotent == Some(true);
        if tool.spec.can_change() {
            let outer = self.parent.as_ref().map(|parent| parent.scope.trail().changes()).unwrap_or_default();
            self.trail.count_changes_in(outer.child());
        }
    }

    /// Records `arguments` as they came, which stands if the call is refused before they are accepted.
    pub(super) async fn record_as_sent(&mut self, arguments: Arguments) -> Result<Arguments, ToolError> {
        if self.catalog.policy.audit.is_none() {
            return Ok(arguments);
        }
        let (policy, is_large) = (self.catalog.policy.clone(), arguments.is_large());
        let record = move || Ok((RecordedArguments::as_sent(&policy, &arguments), arguments));
        let (recorded, arguments) = offload(is_large, record).await?;
        self.record.arguments(recorded);
        Ok(arguments)
    }

    /// Parses, repairs, validates and records `arguments`.
    pub(super) async fn accept(
        &mut self,
        arguments: Arguments,
        schemas: &Arc<Schemas>,
        limit: u64,
        may_repair: bool,
    ) -> Result<Value, ToolError> {
        let (name, schemas, policy) = (self.call.name.clone(), schemas.clone(), self.catalog.policy.clone());
        let (recorded, Accepted { value, repairs }) = offload(arguments.is_large(), move || {
            sizes::check_input(&name, &arguments, limit)?;
            let accepted = repair::accept(&name, arguments, &schemas.input, may_repair)?;
            Ok((RecordedArguments::as_accepted(&policy, &accepted.value), accepted))
        })
        .await?;
        self.record.arguments(recorded);
        self.repairs.extend(repairs);
        Ok(value)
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

    /// Gives the meter to charge, if the approval is good only once.
    pub(super) async fn get_approval(&mut self, asking: &Tool, arguments: &Value) -> Result<Option<Meter>, ToolError> {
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
            Decision::Approve => Ok(None),
            Decision::ApproveOnce(id) => Ok(Some(Meter::approval(id))),
            Decision::Defer => {
                self.record.discard();
                Err(ToolError::of_kind(ErrorKind::Cancelled, format!("The call of {tool} waits for approval.")))
            }
            Decision::Deny(Some(reason)) => Err(refusal(format!("The call of {tool} was not approved: {reason}"))),
            _ => Err(refusal(format!("The call of {tool} was not approved."))),
        }
    }

    pub(super) fn would_queue(&self) -> bool {
        self.parent.is_none() && self.host.0.engine.0.gate.is_full()
    }

    /// Starts the deadline and waits for a turn. A call made by a tool runs on its parent's turn, so that a full queue
    /// of parents cannot wait on their own children.
    pub(super) async fn queue(&mut self, budget: Budget) -> Result<(Scope, Option<Permit>), ToolError> {
        let deadline = self.outer.within(budget.timeout);
        self.own_deadline = Some(deadline.clone());
        let permit = match self.parent {
            Some(_) => None,
            None => Some(deadline.bound(self.host.0.engine.0.gate.enter()).await.ok_or_else(|| timed_out(&deadline))??),
        };
        Ok((Scope::new(self, budget, deadline), permit))
    }

    pub(super) fn result(&self, outcome: Result<ToolOutput, ToolError>) -> ToolResult {
        let mut result = match outcome {
            Ok(output) => ToolResult::success(&self.call.name, output),
            Err(mut error) => {
                if !self.is_idempotent {
                    self.trail.changes().qualify(&mut error);
                }
                // Before it is shortened, which could cut a secret in two.
                self.catalog.policy.redactor.error(&mut error);
                ToolResult::failure(&self.call.name, error)
            }
        };
        result.repairs.clone_from(&self.repairs);
        self.measure(&mut result.usage);
        result
    }

    /// Logs and records the call. A result that cannot be recorded is withheld.
    pub(super) async fn end(mut self, mut result: ToolResult) -> ToolResult {
        self.measure(&mut result.usage);
        let failure = result.error.as_ref().map(|error| error.kind);
        let ending = Ending { outcome: self.close(failure), usage: result.usage, trail: &self.trail };
        let time_left = || {
            let usual = || self.outer.within(self.catalog.policy.budget.with(&self.call.limits).timeout);
            self.own_deadline.clone().unwrap_or_else(usual).remaining().max(MIN_AUDIT_WAIT)
        };
        match self.record.write(ending, time_left).await {
            // A timeout holds nothing of the tool's, and its line is written later.
            Err(unrecorded) if failure != Some(ErrorKind::Timeout) => self.result(Err(unrecorded)),
            _ => result,
        }
    }

    fn measure(&self, usage: &mut Usage) {
        usage.wall_ms = self.outer.elapsed().saturating_sub(self.began).as_micros() as f64 / 1e3;
        (usage.fuel, usage.peak_memory_bytes) = self.trail.usage();
    }

    /// Logs the call, and gives the name of its outcome.
    fn close(&mut self, failure: Option<ErrorKind>) -> &'static str {
        self.has_ended = true;
        let outcome = failure.map_or("ok", ErrorKind::as_str);
        self.span.record("outcome", outcome);
        self.trail.log(&self.call.name, &self.catalog.policy.redactor);
        outcome
    }
}

impl Drop for Passage<'_> {
    fn drop(&mut self) {
        if !self.has_ended {
            let mut usage = Usage::default();
            self.measure(&mut usage);
            let cause = if self.outer.remaining().is_zero() { ErrorKind::Timeout } else { ErrorKind::Cancelled };
            let outcome = self.close(Some(cause));
            self.record.write_blocking(Ending { outcome, usage, trail: &self.trail });
        }
    }
}
