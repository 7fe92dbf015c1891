//! The `parallel` interface. The guest keeps the calls that must wait, so the host holds only those that run.

use std::future::poll_fn;
use std::task::Poll;
use std::time::Duration;

use tokio::task::JoinSet;
use tokio::task::coop::unconstrained;
use toolcell_core::{ErrorKind, ToolError, ToolResult};
use tracing::Instrument;

use super::{Calls, receive};
use crate::bindings::types::{Call, Output};
use crate::call::too_many_steps;
use crate::failure::overloaded;

#[derive(Default)]
pub(super) struct Parallel {
    /// These are tasks, so that one which has paused the tree's clock goes on whatever the guest does.
    running: JoinSet<(u32, ToolResult)>,
    /// Whether the last to start can change something.
    is_changing: bool,
    /// A call that ended as it was started.
    ended: Option<(u32, Result<Output, ToolError>)>,
    last_id: u32,
    /// How many have gone down the pipeline.
    steps: u64,
}

impl Calls {
    pub(super) async fn start(&mut self, inner: Call) -> Option<u32> {
        let request = self.request(inner);
        let Self { grant, call, parallel } = self;
        let (state, name) = (parallel.get_or_insert_default(), &request.name);
        let can_change = call.can_change_by(name);
        if state.ended.is_some() || (!state.running.is_empty() && (can_change || state.is_changing)) {
            return None;
        }
        let place = call.take_place();
        if place.is_none() && !state.running.is_empty() {
            return None;
        }
        state.last_id = state.last_id.wrapping_add(1);
        let id = state.last_id;

        let is_known = call.tools().is_some_and(|tools| tools.is_visible_to(call, name));
        let refusal = if !is_known && !grant.covers(name, call) {
            // A slip of the model's is not something for the operator to allow.
            Some(grant.unknown(name, call))
        } else if state.steps > call.budget().steps {
            // The first call past the cap has its audit line. A loop of them must not fill the log.
            Some(too_many_steps(call.budget().steps))
        } else {
            grant.check(name, call).err().or_else(|| place.is_none().then(|| overloaded("too many nested calls")))
        };
        if let Some(error) = refusal {
            state.ended = Some((id, Err(error)));
            return Some(id);
        }

        (state.is_changing, state.steps) = (can_change, state.steps + 1);
        let (parent, grant, number) = (call.clone(), grant.clone(), call.note_start(name));
        let mut run = Box::pin(async move {
            let _place = place;
            let mut result = parent.call_tool(request).await;
            parent.note_end(number, !result.is_error());
            if let Some(error) = result.error.as_mut().filter(|it| it.kind == ErrorKind::UnknownTool && !is_known) {
                *error = grant.unknown(&result.tool, &parent);
            }
            (id, result)
        });
        // It takes its place in the order now, and a quick call ends with no change of thread.
        match unconstrained(poll_fn(|cx| Poll::Ready(run.as_mut().poll(cx)))).await {
            Poll::Ready((id, result)) => state.ended = Some((id, receive(call, result).await)),
            Poll::Pending => drop(state.running.spawn(run.in_current_span())),
        }
        Some(id)
    }

    pub(super) async fn next(
        &mut self,
        wait_ms: Option<u64>,
    ) -> wasmtime::Result<Option<(u32, Result<Output, ToolError>)>> {
        let state = self.parallel.get_or_insert_default();
        if let Some(ended) = state.ended.take() {
            return Ok(Some(ended));
        }
        let joined = match wait_ms.map(Duration::from_millis) {
            None => state.running.join_next().await,
            Some(Duration::ZERO) => state.running.try_join_next(),
            Some(wait) => tokio::select! {
                Some(joined) = state.running.join_next() => Some(joined),
                () = tokio::time::sleep(wait) => None,
            },
        };
        let Some((id, result)) = joined.transpose()? else { return Ok(None) };
        Ok(Some((id, receive(&self.call, result).await)))
    }
}
