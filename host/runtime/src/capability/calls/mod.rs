//! Tools that call tools: one at a time through `calls`, or side by side through `parallel`.

mod grant;
mod output;
mod parallel;

use std::sync::Arc;

use toolcell_core::{Arguments, ErrorKind, ToolCall, ToolError, ToolResult};
use wasmtime::StoreContextMut;
use wasmtime::component::Linker;

pub(super) use self::grant::Grant;
use self::parallel::Parallel;
use crate::bindings::parallel::Ended;
use crate::bindings::types::{self, Call, Failure};
use crate::call::CallState;

pub(super) struct Calls {
    grant: Arc<Grant>,
    call: Arc<CallState>,
    parallel: Option<Box<Parallel>>,
}

type Get<T> = fn(&mut T) -> &mut Calls;

// Linked by hand, since generated bindings cannot reach the store's fuel.
pub(super) fn link<T: Send>(linker: &mut Linker<T>, get: Get<T>) -> wasmtime::Result<()> {
    linker.instance("toolcell:tool/calls@1.0.0")?.func_wrap_async("invoke", move |mut store, (inner,): (Call,)| {
        Box::new(async move {
            let outcome = settled(&mut store, get)?.invoke(inner).await;
            settled(&mut store, get)?;
            Ok((outcome.map_err(Failure::from),))
        })
    })?;

    let mut parallel = linker.instance("toolcell:tool/parallel@1.0.0")?;
    parallel.func_wrap_async("start", move |mut store, (inner,): (Call,)| {
        Box::new(async move { Ok((settled(&mut store, get)?.start(inner).await,)) })
    })?;
    parallel.func_wrap_async("next", move |mut store, (wait_ms,): (Option<u64>,)| {
        Box::new(async move {
            let ended = get(store.data_mut()).next(wait_ms).await?;
            settled(&mut store, get)?;
            Ok((ended.map(|(id, outcome)| Ended { id, outcome: outcome.map_err(Failure::from) }),))
        })
    })?;
    parallel.func_wrap("tools", move |mut store, (): ()| {
        let Calls { grant, call, .. } = get(store.data_mut());
        Ok((Vec::from_iter(grant.reachable(call).into_iter().map(str::to_owned)),))
    })
}

/// The guest's `Calls`, once its fuel and that of its tree are up to date.
fn settled<'a, T>(store: &'a mut StoreContextMut<'_, T>, get: Get<T>) -> wasmtime::Result<&'a mut Calls> {
    let in_store = store.get_fuel()?;
    let left = get(store.data_mut()).call.settle_fuel(in_store);
    store.set_fuel(left)?;
    Ok(get(store.data_mut()))
}

impl Calls {
    pub(super) fn new(grant: Arc<Grant>, call: Arc<CallState>) -> Self {
        Self { grant, call, parallel: None }
    }

    async fn invoke(&mut self, inner: Call) -> Result<types::Output, ToolError> {
        let request = self.request(inner);
        self.grant.check(&request.name, &self.call)?;
        receive(&self.call, self.call.call_tool(request).await).await
    }

    /// It names the tool that will run, so that `call_tool` is no way round the grant.
    fn request(&self, inner: Call) -> ToolCall {
        let mut request = ToolCall::new(inner.name, Arguments::Text(inner.arguments));
        self.call.tools().into_iter().for_each(|tools| tools.redirect(&mut request));
        request
    }
}

async fn receive(call: &CallState, result: ToolResult) -> Result<types::Output, ToolError> {
    if call.deadline().remaining().is_zero() {
        // The deadline is the whole tree's, so this guest ends at it too, and does not race it to an answer.
        return std::future::pending().await;
    }
    if result.error.as_ref().is_some_and(|error| error.kind == ErrorKind::Denied) {
        call.log().refuse(format!("its call of {}", result.tool), None);
    }
    output::to_wit_output(result)
}
