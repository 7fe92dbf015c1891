//! The one path that every call takes, whichever front end or tool it came from.

mod find;
mod hooks;
mod pending;
mod sizes;

use std::future::poll_fn;
use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;

use futures::FutureExt;
use serde_json::{Map, Value};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use toolcell_core::limits::Budget;
use toolcell_core::policy::permissions::ToolNames;
use toolcell_core::{Approver, Arguments, BoxFuture, Caller, ToolCall, ToolError, ToolOutput, ToolResult, ToolSpec};
use tracing::Instrument;

pub use self::hooks::HookCall;
pub(crate) use self::hooks::Hooks;
use self::pending::PendingCall;
use crate::admission::{Admission, Permit};
use crate::call::{CallState, CallerSecrets, Tools};
use crate::catalog::{Catalog, Runner};
use crate::compose;
use crate::failure::{internal, shutting_down};
use crate::large::{IsLarge, offload};
use crate::sandbox::Run;

/// What a chain is called in its result and in the audit log.
const CHAIN: &str = "chain";

pub(crate) struct Pipeline {
    pub(crate) catalogs: watch::Receiver<Arc<Catalog>>,
    pub(crate) admission: Arc<Admission>,
    pub(crate) approver: Option<Approver>,
    pub(crate) hooks: Hooks,
}

impl Pipeline {
    pub(crate) fn catalog(&self) -> Arc<Catalog> {
        self.catalogs.borrow().clone()
    }

    pub(crate) async fn execute(self: &Arc<Self>, mut request: ToolCall) -> ToolResult {
        let catalog = self.catalog();
        catalog.redirect(&mut request);
        self.run(PendingCall::begin(catalog, request, None, u64::MAX)).await
    }

    async fn run(self: &Arc<Self>, (mut pending, arguments): (PendingCall, Arguments)) -> ToolResult {
        // A quick call never waits, so a loop of them would otherwise hold its thread for good.
        tokio::task::coop::consume_budget().await;
        let span = pending.call.span.clone();
        let result = {
            let whole = pin!(async {
                let call = pending.call.clone();
                let outcome = {
                    let attempt = pin!(self.attempt(&call, &mut pending, arguments));
                    unless_shut_down(call.request.shutdown.as_ref(), attempt).await
                };
                let result = pending.result(outcome);
                self.hooks.after(pending.hooked.take(), result).await
            });
            AssertUnwindSafe(whole).catch_unwind().instrument(span).await
        };
        let result =
            result.unwrap_or_else(|_| pending.result(Err(internal("a hook, an approver or the host panicked"))));
        pending.end(result).await
    }

    /// The steps that few calls take are boxed, since the whole of this future is copied for every call.
    async fn attempt(
        self: &Arc<Self>,
        call: &Arc<CallState>,
        pending: &mut PendingCall,
        arguments: Arguments,
    ) -> Result<ToolOutput, ToolError> {
        let mut arguments = pending.record_as_sent(arguments).await?;
        if find::wait_for_files(pending, &call.request.name, &self.catalogs).await? {
            arguments = pending.record_as_sent(arguments).await?;
        }
        let catalog = pending.catalog.clone();
        let (policy, stores) = (&catalog.policy, &catalog.resources.services.stores);
        call.count_as_step()?;
        call.check_secrets()?;
        let tool = find::tool(&catalog, call)?;
        pending.found(tool);
        let budget = pending.budget(&tool.budget);

        let schemas = tool.schemas(budget.timeout).await?;
        let mut value = pending.accept(arguments, schemas, budget.input, policy.repairs()).await?;
        if !self.hooks.is_empty() {
            let seen = pending.hooked.insert(HookCall::new(call, value));
            Box::pin(self.hooks.before(seen)).await?;
            let changed = seen.arguments.clone().into();
            value = pending.accept(changed, schemas, u64::MAX, false).await?;
        }
        if tool.spec.can_change() {
            pending.redactor.refuse_mask(&value)?;
        }

        let mut meters = tool.meters_with(policy.meters_of(call.caller()));
        if !meters.is_empty() && (tool.spec.needs_approval || (call.parent.is_none() && self.admission.is_full())) {
            // Nobody should wait, or be asked, for a call that its rate will refuse. Other calls skip this extra check.
            Box::pin(stores.check(&meters)).await?;
        }
        if tool.spec.needs_approval {
            let approval = Box::pin(pending.get_approval(tool, &value, self.approver.as_ref())).await;
            pending.record.approved(approval.is_ok());
            meters.to_mut().extend(approval?);
        }
        let permit = self.queue(pending, budget).await?;
        pending.record.reserve(tool.spec.can_change(), call.deadline()).await?;
        if !meters.is_empty() {
            call.deadline().bound(Box::pin(stores.charge(&meters))).await??;
        }

        // While it runs the call counts as a change, since a tool that is dropped does not stop in the same instant.
        let running = tool.spec.can_change().then(|| call.begin_change());
        let outcome = match &tool.runner {
            Runner::Component { component, index, grants } => {
                let run = Run { call: call.clone(), grants: grants.clone(), permit };
                component.callable(*index, budget.timeout).await?.run(value, run).await
            }
            Runner::Native(native) => call.deadline().bound(Box::pin(native.run(value, call.clone()))).await?,
            // It holds each step to the deadline itself, so as to name the one that was stopped.
            Runner::Composite(composite) => Box::pin(composite.run(value, call)).await,
        };
        if let (Err(error), Runner::Component { component, .. }) = (&outcome, &tool.runner) {
            component.report_missing_needs(call, error, &policy.config);
        }
        // The host saw each change that a guest began. A native tool made none only if it says that a retry is safe.
        let is_accounted_for =
            !matches!(tool.runner, Runner::Native(_)) || outcome.as_ref().is_err_and(|error| error.retryable);
        if let Some(running) = running.filter(|_| is_accounted_for) {
            running.rule_out();
        }

        // Under load the next step would only open the file again.
        if let Some(settle) = stores.settle().filter(|_| call.parent.is_none() && self.admission.status().running <= 1)
        {
            _ = call.deadline().bound(settle).await;
        }

        let (is_root, is_relayed) = (call.parent.is_none(), tool.runner.may_read_scrubbed_text());
        let (mut output, schemas, redactor) = (outcome?, schemas.clone(), pending.redactor.clone());
        offload(output.is_large(), move || {
            sizes::check_output(&output, budget.output)?;
            schemas.check_output(&output)?;
            match is_root {
                true => redactor.output_with_note(&mut output, is_relayed),
                // An inner call's text is data for the tool that asked.
                false => redactor.output(&mut output),
            }
            Ok(output)
        })
        .await
    }

    /// Starts the deadline and waits for a permit. A call made by a tool runs on its parent's, so that a full queue of
    /// parents cannot wait on their own children.
    async fn queue(self: &Arc<Self>, pending: &PendingCall, budget: Budget) -> Result<Option<Permit>, ToolError> {
        let call = &pending.call;
        call.start(budget, Some(Box::new(InnerCalls { pipeline: self.clone(), catalog: pending.catalog.clone() })));
        if call.parent.is_some() {
            return Ok(None);
        }
        let (host, caller) = (Arc::as_ptr(self).addr(), call.request.caller.as_deref());
        let permit = call.deadline().bound(self.admission.enter(host, caller)).await??;
        call.set_one_of_many(permit.is_one_of_many);
        Ok(Some(permit))
    }

    pub(crate) async fn chain(
        self: &Arc<Self>,
        first: ToolCall,
        next: impl FnMut(&ToolResult) -> Option<ToolCall> + Send,
    ) -> ToolResult {
        let mut whole = first.clone();
        whole.name = CHAIN.to_owned();
        let (mut pending, _) = PendingCall::begin(self.catalog(), whole, None, u64::MAX);
        pending.call.count_changes();
        let span = pending.call.span.clone();
        let run = async {
            find::wait_for_files(&mut pending, &first.name, &self.catalogs).await?;
            pending.record_as_sent(Value::Object(Map::new()).into()).await?;
            let _permit = self.queue(&pending, pending.budget(&pending.catalog.policy.budget)).await?;
            pending.record.reserve(true, pending.call.deadline()).await?;
            // Each step's result has been redacted.
            compose::chain(&pending.call, first, next).await
        };
        let outcome = AssertUnwindSafe(run).catch_unwind().instrument(span).await;
        let result = pending.result(outcome.unwrap_or_else(|_| Err(internal("a chain's closure panicked"))));
        pending.end(result).await
    }
}

/// Ends `attempt` at `shutdown`. One that is ready at once never joins the token's waiters, which all calls share.
async fn unless_shut_down(
    shutdown: Option<&CancellationToken>,
    mut attempt: impl Future<Output = Result<ToolOutput, ToolError>> + Unpin,
) -> Result<ToolOutput, ToolError> {
    let Some(shutdown) = shutdown else { return attempt.await };
    let mut cancelled = pin!(shutdown.cancelled());
    // The token comes first, so that a queued call does not take the place of one that was just cancelled.
    poll_fn(|cx| match (!shutdown.is_cancelled()).then(|| attempt.poll_unpin(cx)) {
        Some(ready @ Poll::Ready(_)) => ready,
        _ => cancelled.as_mut().poll(cx).map(|()| Err(shutting_down())),
    })
    .await
}

/// Leads a tool's own calls back into the pipeline, under the catalog that the root of their tree began with.
struct InnerCalls {
    pipeline: Arc<Pipeline>,
    catalog: Arc<Catalog>,
}

impl Tools for InnerCalls {
    fn find(&self, name: &str) -> Option<(&ToolSpec, &ToolNames)> {
        self.catalog.get(name).map(|tool| (&tool.spec, &tool.names))
    }

    fn secrets_of(&self, caller: Option<Caller<'_>>) -> &CallerSecrets {
        self.catalog.policy.secrets_of(caller)
    }

    fn execute(&self, request: ToolCall, parent: Arc<CallState>, fuel: u64) -> BoxFuture<'_, ToolResult> {
        Box::pin(self.pipeline.run(PendingCall::begin(self.catalog.clone(), request, Some(parent), fuel)))
    }

    fn is_visible_to(&self, call: &CallState, name: &str) -> bool {
        self.catalog.get_for(name, call.caller()).is_some()
    }

    fn visible_to<'a>(&'a self, call: &'a CallState) -> Vec<&'a ToolNames> {
        self.catalog.visible_to(call.caller()).map(|tool| &tool.names).collect()
    }

    fn redirect(&self, request: &mut ToolCall) {
        self.catalog.redirect(request);
    }

    fn search(&self, call: Arc<CallState>, query: String, limit: usize) -> BoxFuture<'_, Result<Value, ToolError>> {
        let catalog = self.catalog.clone();
        Box::pin(offload(catalog.is_search_slow(), move || Ok(catalog.search(&query, limit, call.caller()))))
    }

    fn admission(&self) -> &Admission {
        &self.pipeline.admission
    }
}
