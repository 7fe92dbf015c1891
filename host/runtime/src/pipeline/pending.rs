//! A call that has not ended yet, and the bookkeeping that ends it.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use toolcell_core::limits::Budget;
use toolcell_core::redact::Redactor;
use toolcell_core::repair::{self, Accepted};
use toolcell_core::text::{one_line, shorten};
use toolcell_core::{
    ApprovalRequest, Approver, Arguments, Decision, ErrorKind, Repair, ToolCall, ToolError, ToolOutput, ToolResult,
    Usage,
};

use super::hooks::HookCall;
use super::sizes;
use crate::audit::{Finished, Record};
use crate::call::CallState;
use crate::catalog::{Catalog, Runner, Tool};
use crate::large::{IsLarge, offload};
use crate::schemas::Schemas;
use crate::store::Meter;

/// A name of any length may arrive, and it is repeated in the result and the logs.
const MAX_NAME_CHARS: usize = 128;
const MAX_LOGGED_CHARS: usize = 300;
/// A call that ends at its deadline still gets this long to have its line written.
const MIN_AUDIT_WAIT: Duration = Duration::from_millis(500);

/// If it is dropped before [`Self::end`], the call is recorded as cancelled.
pub(super) struct PendingCall {
    pub(super) call: Arc<CallState>,
    pub(super) catalog: Arc<Catalog>,
    pub(super) record: Record,
    /// The call as the hooks left it.
    pub(super) hooked: Option<HookCall>,
    /// Scrubs all that must not leave this call.
    pub(super) redactor: Redactor,
    repairs: Vec<Repair>,
    /// What its parent has left.
    max_fuel: u64,
    began: Duration,
    is_idempotent: bool,
    /// The client will make the call again, with its user's answer.
    is_deferred: bool,
    has_ended: bool,
}

impl PendingCall {
    /// Gives the request's arguments back, so that they are never copied.
    pub(super) fn begin(
        catalog: Arc<Catalog>,
        mut request: ToolCall,
        parent: Option<Arc<CallState>>,
        max_fuel: u64,
    ) -> (Self, Arguments) {
        if request.name.len() > MAX_NAME_CHARS {
            request.name = shorten(&request.name, MAX_NAME_CHARS).into_owned();
        }
        let arguments = std::mem::replace(&mut request.arguments, Value::Null.into());
        let call = CallState::traced(request, parent);
        let pending = Self {
            redactor: call.redactor_with(catalog.policy.secrets_of(call.caller())).into_owned(),
            record: Record::begin(catalog.resources.audit.clone(), &call, catalog.policy.redactor()),
            began: call.parent.as_ref().map_or(Duration::ZERO, |_| call.outer_deadline.elapsed()),
            repairs: Vec::new(),
            hooked: None,
            is_idempotent: false,
            is_deferred: false,
            has_ended: false,
            call,
            catalog,
            max_fuel,
        };
        (pending, arguments)
    }

    /// Goes on under a later catalog, whose config may have another audit log. Only a root call may.
    pub(super) fn switch_to(&mut self, catalog: Arc<Catalog>) {
        self.record = Record::begin(catalog.resources.audit.clone(), &self.call, catalog.policy.redactor());
        self.redactor = self.call.redactor_with(catalog.policy.secrets_of(self.call.caller())).into_owned();
        self.record.backdate(self.call.outer_deadline.elapsed());
        self.catalog = catalog;
    }

    pub(super) fn found(&mut self, tool: &Tool) {
        if let Runner::Component { component, .. } = &tool.runner {
            self.record.component(component.source.name(), &component.program.hash);
        }
        self.is_idempotent = tool.spec.hints.idempotent == Some(true);
        if tool.spec.can_change() {
            self.call.count_changes();
        }
    }

    /// Records `arguments` as they came, which stands if the call is refused before they are accepted.
    pub(super) async fn record_as_sent(&mut self, arguments: Arguments) -> Result<Arguments, ToolError> {
        let Some(audit) = self.catalog.resources.audit.clone() else { return Ok(arguments) };
        let (limit, is_large, redactor) =
            (self.catalog.policy.budget.input, arguments.is_large(), self.redactor.clone());
        let (recorded, arguments) =
            offload(is_large, move || Ok((audit.as_sent(&arguments, limit, &redactor), arguments))).await?;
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
        let (call, schemas) = (self.call.clone(), schemas.clone());
        let audit = self.catalog.resources.audit.clone().map(|audit| (audit, self.redactor.clone()));
        let (recorded, Accepted { value, repairs }) = offload(arguments.is_large(), move || {
            sizes::check_input(&call.request.name, &arguments, limit)?;
            let accepted = repair::accept(&call.request.name, arguments, &schemas.input, may_repair)?;
            Ok((audit.and_then(|(audit, redactor)| audit.as_json(&accepted.value, u64::MAX, &redactor)), accepted))
        })
        .await?;
        self.record.arguments(recorded);
        self.repairs.extend(repairs);
        Ok(value)
    }

    /// `usual` with the call's own limits, and no more fuel than its parent has left.
    pub(super) fn budget(&self, usual: &Budget) -> Budget {
        let own = usual.with(&self.call.request.limits);
        Budget { fuel: own.fuel.min(self.max_fuel), ..own }
    }

    /// Asks the call's own approver, or else the host's. Gives the meter to charge, if the approval is good only once.
    pub(super) async fn get_approval(
        &mut self,
        asking: &Tool,
        arguments: &Value,
        hosts: Option<&Approver>,
    ) -> Result<Option<Meter>, ToolError> {
        let HookCall { tool, arguments, caller, id, nested } = HookCall::new(&self.call, arguments.clone());
        let refusal = |message| {
            ToolError::of_kind(ErrorKind::Denied, message).suggestion("Do not repeat the call. Tell the user.")
        };
        let Some(approver) = self.call.request.approver.as_ref().or(hosts) else {
            self.catalog.explain_no_approver(asking, &mut self.call.log());
            return Err(refusal(format!("{tool} needs approval, and there is nobody to ask.")));
        };
        let mut request = ApprovalRequest::new(&tool, arguments);
        (request.caller, request.id, request.nested) = (caller, id, nested);
        let _pause = self.call.outer_deadline.pause();
        match approver.decide(request).await {
            Decision::Approve => Ok(None),
            Decision::ApproveOnce(id) => Ok(Some(Meter::approval(id))),
            Decision::Defer => {
                self.record.discard();
                self.is_deferred = true;
                Err(ToolError::of_kind(ErrorKind::Cancelled, format!("The call of {tool} waits for approval.")))
            }
            Decision::Deny(Some(reason)) => Err(refusal(format!("The call of {tool} was not approved: {reason}"))),
            _ => Err(refusal(format!("The call of {tool} was not approved."))),
        }
    }

    pub(super) fn result(&self, outcome: Result<ToolOutput, ToolError>) -> ToolResult {
        let name = &self.call.request.name;
        let mut result = match outcome {
            Ok(output) => ToolResult::success(name, output),
            Err(mut error) => {
                if !self.is_idempotent {
                    self.call.warn_of_changes(&mut error);
                }
                // Before it is shortened, which could cut a secret in two.
                self.redactor.error(&mut error);
                ToolResult::failure(name, error)
            }
        };
        result.call_id = Some(self.call.id.to_hex());
        result.repairs.clone_from(&self.repairs);
        self.measure(&mut result.usage);
        result
    }

    /// Logs and records the call. A result that cannot be recorded is withheld.
    pub(super) async fn end(mut self, mut result: ToolResult) -> ToolResult {
        let failure = result.error.as_ref().map(|error| error.kind);
        // A hook may have made a result of its own.
        result.call_id.get_or_insert_with(|| self.call.id.to_hex());
        let Some(line) = self.close(result.error.as_ref(), &mut result.usage) else { return result };
        let time_left = match self.call.has_started() {
            true => self.call.deadline().remaining(),
            false => self.budget(&self.catalog.policy.budget).timeout.min(self.call.deadline().remaining()),
        };
        match line.write(time_left.max(MIN_AUDIT_WAIT)).await {
            // A timeout has no output to withhold, so it stands. Its line is still queued.
            Err(unrecorded) if failure != Some(ErrorKind::Timeout) => self.result(Err(unrecorded)),
            _ => result,
        }
    }

    fn measure(&self, usage: &mut Usage) {
        usage.wall_ms = self.call.outer_deadline.elapsed().saturating_sub(self.began).as_micros() as f64 / 1e3;
        let log = self.call.log();
        (usage.fuel, usage.peak_memory_bytes) = (log.fuel, log.peak_memory);
    }

    /// Measures and logs the call, and gives its audit line if there is a log.
    fn close(&mut self, failure: Option<&ToolError>, usage: &mut Usage) -> Option<Finished> {
        self.has_ended = true;
        self.measure(usage);
        let (outcome, log) = (failure.map_or("ok", |error| error.kind.as_str()), self.call.log());
        self.call.span.record("outcome", outcome);
        log.report(&self.call.request.name, &self.redactor);
        // A hook's own error has not been scrubbed.
        let message = failure.map(|error| self.redactor.scrubbed(&error.message));
        if let Some(message) = message.as_ref().filter(|_| !self.is_deferred) {
            self.log_failure(outcome, message);
        }
        self.record.finish(outcome, message.as_deref(), *usage, &log, &self.redactor)
    }

    fn log_failure(&self, outcome: &str, message: &str) {
        let CallState { id, request, .. } = &*self.call;
        tracing::info!(
            target: "toolcell::failure",
            "call {id} of {}{} ended as {outcome}: {}",
            one_line(&self.catalog.policy.redactor().scrubbed(&request.name)),
            request.caller.as_ref().map_or_else(String::new, |caller| format!(" by {}", one_line(caller))),
            one_line(&shorten(message, MAX_LOGGED_CHARS)),
        );
    }
}

impl Drop for PendingCall {
    fn drop(&mut self) {
        if !self.has_ended {
            let cause = match self.call.outer_deadline.remaining().is_zero() {
                true => self.call.outer_deadline.error(),
                false => ToolError::of_kind(ErrorKind::Cancelled, "The call was stopped before it ended."),
            };
            self.close(Some(&cause), &mut Usage::default()).into_iter().for_each(Finished::write_blocking);
        }
    }
}
