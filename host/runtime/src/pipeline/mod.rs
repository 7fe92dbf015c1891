//! The one path that every call takes, whichever front end or tool it came from.

mod find;
mod hooks;
mod passage;
mod scope;
mod sizes;

use std::panic::AssertUnwindSafe;

use futures::FutureExt;
use serde_json::{Map, Value};
use toolcell_core::repair::{self, Accepted};
use toolcell_core::{Arguments, ToolCall, ToolError, ToolOutput, ToolResult};
use tracing::Instrument;

pub use self::hooks::HookCall;
pub(crate) use self::hooks::Hooks;
use self::passage::Passage;
use self::scope::Parent;
pub(crate) use self::scope::Scope;
use crate::catalog::Runner;
use crate::cell::{Job, internal};
use crate::{Host, compose};

/// What a chain is called in its result and in the audit log.
const CHAIN: &str = "chain";

pub(crate) async fn execute(host: &Host, mut call: ToolCall, parent: Option<Parent<'_>>) -> ToolResult {
    // A quick call never waits, so a loop of them would otherwise hold its thread for good.
    tokio::task::coop::consume_budget().await;
    let catalog = parent.as_ref().map_or_else(|| host.catalog(), |parent| parent.scope.catalog().clone());
    let arguments = std::mem::replace(&mut call.arguments, Value::Null.into());
    let mut passage = Passage::begin(host, catalog, call, &arguments, parent);
    let span = passage.span.clone();
    let whole = async {
        let outcome = attempt(&mut passage, arguments).await;
        let result = passage.result(outcome);
        host.0.hooks.after(passage.hooked.take(), result).await
    };
    let result = AssertUnwindSafe(whole).catch_unwind().instrument(span).await;
    let result = result.unwrap_or_else(|_| passage.result(Err(internal("a hook, an approver or the host panicked"))));
    passage.end(result)
}

async fn attempt(passage: &mut Passage<'_>, arguments: Arguments) -> Result<ToolOutput, ToolError> {
    if passage.catalog.stock.loading > 0 {
        let name = passage.call.name.clone();
        find::wait_for_files(passage, &name, &arguments).await?;
    }
    let (host, catalog) = (passage.host, passage.catalog.clone());
    let (engine, policy) = (&host.0.engine, &*catalog.policy);
    passage.count_step()?;
    let tool = find::tool(&catalog, &passage.call, &passage.trail)?;
    let name = &tool.spec.name;
    passage.record.found(tool);
    let budget = passage.budget(&tool.budget);

    sizes::check_input(name, &arguments, budget.input)?;
    let schemas = tool.schemas(engine).await?;
    let Accepted { mut value, repairs } = repair::accept(name, arguments, &schemas.input, policy.repairs())?;
    passage.repairs = repairs;
    if !host.0.hooks.is_empty() {
        let seen = passage.hooked.insert(passage.describe(value));
        host.0.hooks.before(seen).await?;
        value = repair::accept(name, seen.arguments.clone().into(), &schemas.input, false)?.value;
    }
    passage.record.arguments(&value);

    let meters = tool.meters_with(policy.meters_of(passage.call.caller.as_deref()));
    if !meters.is_empty() && (tool.asks || passage.would_queue()) {
        // Nobody should be kept waiting, or asked, only for the call to be refused. Otherwise the charge says the same.
        policy.services.stores.check(&meters).await?;
    }
    if tool.asks {
        let approval = passage.get_approval(tool, &value).await;
        passage.record.approved(approval.is_ok());
        approval?;
    }
    let (scope, permit) = passage.queue(budget).await?;
    passage.record.reserve()?;
    scope.bound(policy.services.stores.charge(&meters)).await?;

    let output = match &tool.runner {
        Runner::Component { component, index, grants } => {
            let (deadline, trail) = (scope.deadline().clone(), scope.trail().clone());
            let job = Job { budget, deadline, trail, grants: grants.clone(), scope: Some(scope), permit };
            component.callable(engine, *index).await?.run(engine, value, job).await
        }
        Runner::Native(native) => scope.bound(native.run(value, scope.clone())).await,
        // It holds each step to the deadline itself, so as to name the one that was stopped.
        Runner::Composite(composite) => composite.run(value, &scope).await,
    }?;
    sizes::check_output(&output, budget.output)?;
    schemas.check_output(&output)?;
    Ok(output)
}

pub(crate) async fn chain(
    host: &Host,
    first: ToolCall,
    next: impl FnMut(&ToolResult) -> Option<ToolCall> + Send,
) -> ToolResult {
    let mut whole = first.clone();
    whole.name = CHAIN.to_owned();
    let no_arguments = Arguments::Json(Value::Object(Map::new()));
    let mut passage = Passage::begin(host, host.catalog(), whole, &no_arguments, None);
    let span = passage.span.clone();
    let run = async {
        find::wait_for_files(&mut passage, &first.name, &no_arguments).await?;
        let (scope, _permit) = passage.queue(passage.budget(&passage.catalog.policy.budget)).await?;
        passage.record.reserve()?;
        compose::chain(&scope, first, next).await
    };
    let outcome = AssertUnwindSafe(run).catch_unwind().instrument(span).await;
    let result = passage.result(outcome.unwrap_or_else(|_| Err(internal("a chain's closure panicked"))));
    passage.end(result)
}
