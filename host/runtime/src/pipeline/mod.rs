//! The one path that every call takes, whichever front end or tool it came from.

mod find;
mod hooks;
mod passage;
mod scope;
mod sizes;

use std::panic::AssertUnwindSafe;

use futures::FutureExt;
use futures::future::OptionFuture;
use serde_json::{Map, Value};
use tokio_util::sync::CancellationToken;
use toolcell_core::{Arguments, ErrorKind, ToolCall, ToolError, ToolOutput, ToolResult};
use tracing::Instrument;

pub use self::hooks::HookCall;
pub(crate) use self::hooks::Hooks;
use self::passage::Passage;
use self::scope::Parent;
pub(crate) use self::scope::Scope;
use crate::catalog::Runner;
use crate::cell::{Changes, Job, internal};
use crate::large::{IsLarge, offload};
use crate::{Host, compose};

/// What a chain is called in its result and in the audit log.
const CHAIN: &str = "chain";

pub(crate) async fn execute(host: &Host, mut call: ToolCall, parent: Option<Parent<'_>>) -> ToolResult {
    // A quick call never waits, so a loop of them would otherwise hold its thread for good.
    tokio::task::coop::consume_budget().await;
    let catalog = parent.as_ref().map_or_else(|| host.catalog(), |parent| parent.scope.catalog().clone());
    let arguments = std::mem::replace(&mut call.arguments, Value::Null.into());
    let mut passage = Passage::begin(host, catalog, call, parent);
    let span = passage.span.clone();
    let whole = async {
        let shutdown = OptionFuture::from(passage.call.shutdown.take().map(CancellationToken::cancelled_owned));
        let outcome = tokio::select! {
            biased;
            Some(()) = shutdown => {
                Err(ToolError::of_kind(ErrorKind::Cancelled, "The server is shutting down.").retryable())
            }
            outcome = attempt(&mut passage, arguments) => outcome,
        };
        let result = passage.result(outcome);
        host.0.hooks.after(passage.hooked.take(), result).await
    };
    let result = AssertUnwindSafe(whole).catch_unwind().instrument(span).await;
    let result = result.unwrap_or_else(|_| passage.result(Err(internal("a hook, an approver or the host panicked"))));
    passage.end(result).await
}

async fn attempt(passage: &mut Passage<'_>, arguments: Arguments) -> Result<ToolOutput, ToolError> {
    let mut arguments = passage.record_as_sent(arguments).await?;
    if passage.catalog.stock.loading > 0 {
        let name = passage.call.name.clone();
        if find::wait_for_files(passage, &name).await? {
            arguments = passage.record_as_sent(arguments).await?;
        }
    }
    let (host, catalog) = (passage.host, passage.catalog.clone());
    let (engine, policy) = (&host.0.engine, &catalog.policy);
    passage.count_step()?;
    let tool = find::tool(&catalog, &passage.call, &passage.trail)?;
    passage.found(tool);
    let budget = passage.budget(&tool.budget);

    let schemas = tool.schemas(engine).await?;
    let mut value = passage.accept(arguments, schemas, budget.input, policy.repairs()).await?;
    if !host.0.hooks.is_empty() {
        let seen = passage.hooked.insert(passage.describe(value));
        host.0.hooks.before(seen).await?;
        let changed = seen.arguments.clone().into();
        value = passage.accept(changed, schemas, u64::MAX, false).await?;
    }

    if tool.spec.can_change() {
        policy.redactor.refuse_mask(&value)?;
    }

    let asks = tool.spec.needs_approval;
    let mut meters = tool.meters_with(policy.meters_of(passage.call.caller.as_deref()));
    if !meters.is_empty() && (asks || passage.would_queue()) {
        // Nobody should wait, or be asked, for a call that is then refused. Any other call finds out when it is charged.
        policy.services.stores.check(&meters).await?;
    }
    if asks {
        let approval = passage.get_approval(tool, &value).await;
        passage.record.approved(approval.is_ok());
        meters.to_mut().extend(approval?);
    }
    let (scope, permit) = passage.queue(budget).await?;
    passage.record.reserve(tool.spec.can_change(), scope.deadline()).await?;
    scope.bound(policy.services.stores.charge(&meters)).await?;

    // While it runs the call counts as a change, since a tool that is dropped does not stop in the same instant.
    let running = tool.spec.can_change().then(|| passage.trail.begin_change());
    let outcome = match &tool.runner {
        Runner::Component { component, index, grants } => {
            let (deadline, trail) = (scope.deadline().clone(), scope.trail().clone());
            let job = Job { budget, deadline, trail, grants: grants.clone(), scope: Some(scope), permit };
            component.callable(engine, *index).await?.run(engine, value, job).await
        }
        Runner::Native(native) => scope.bound(native.run(value, scope.clone()).map(Ok)).await?,
        // It holds each step to the deadline itself, so as to name the one that was stopped.
        Runner::Composite(composite) => composite.run(value, &scope).await,
    };
    // The host saw each change that a guest began. Of a native tool it has only the tool's word.
    let is_accounted_for =
        !matches!(tool.runner, Runner::Native(_)) || outcome.as_ref().is_err_and(|error| error.retryable);
    if let Some(running) = running.filter(|_| is_accounted_for) {
        running.rule_out();
    }

    let (is_root, is_relayed) = (passage.parent.is_none(), tool.runner.may_read_scrubbed_text());
    let (mut output, schemas, policy) = (outcome?, schemas.clone(), policy.clone());
    offload(output.is_large(), move || {
        sizes::check_output(&output, budget.output)?;
        schemas.check_output(&output)?;
        match is_root {
            true => policy.redactor.output_with_note(&mut output, is_relayed),
            // An inner call's text is data for the tool that asked.
            false => policy.redactor.output(&mut output),
        }
        Ok(output)
    })
    .await
}

pub(crate) async fn chain(
    host: &Host,
    first: ToolCall,
    next: impl FnMut(&ToolResult) -> Option<ToolCall> + Send,
) -> ToolResult {
    let mut whole = first.clone();
    whole.name = CHAIN.to_owned();
    let mut passage = Passage::begin(host, host.catalog(), whole, None);
    passage.trail.count_changes_in(Changes::default().child());
    let span = passage.span.clone();
    let run = async {
        find::wait_for_files(&mut passage, &first.name).await?;
        passage.record_as_sent(Value::Object(Map::new()).into()).await?;
        let (scope, _permit) = passage.queue(passage.budget(&passage.catalog.policy.budget)).await?;
        passage.record.reserve(true, scope.deadline()).await?;
        // Each step's result has been redacted.
        compose::chain(&scope, first, next).await
    };
    let outcome = AssertUnwindSafe(run).catch_unwind().instrument(span).await;
    let result = passage.result(outcome.unwrap_or_else(|_| Err(internal("a chain's closure panicked"))));
    passage.end(result).await
}
