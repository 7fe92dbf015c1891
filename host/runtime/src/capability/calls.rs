//! Tools that call tools.

use toolcell_core::config::snippet;
use toolcell_core::text::shorten;
use toolcell_core::{Arguments, ErrorKind, ToolCall, ToolError};
use wasmtime::StoreContextMut;
use wasmtime::component::Linker;

use crate::bindings::types::{Call, Failure, Output};
use crate::cell::Cell;
use crate::component::to_wit_output;

// Linked by hand, since generated bindings cannot reach the store's fuel.
pub(super) fn link(linker: &mut Linker<Cell>) -> wasmtime::Result<()> {
    linker.instance("toolcell:tool/calls@1.0.0")?.func_wrap_async("invoke", |store, (call,): (Call,)| {
        Box::new(async move { Ok((invoke(store, call).await?.map_err(Failure::from),)) })
    })
}

async fn invoke(mut store: StoreContextMut<'_, Cell>, call: Call) -> wasmtime::Result<Result<Output, ToolError>> {
    let Cell { scope, grants, trail, .. } = store.data();
    let Some(scope) = scope.clone().filter(|scope| scope.covers(&grants.calls, &call.name)) else {
        let name = shorten(&call.name, 64);
        let calls: Vec<_> = grants.calls.iter().chain([&call.name]).collect();
        // A guest chose the name. A pattern would grant too much, and a name of no tool would stop the next start.
        let exists = scope.as_ref().is_some_and(|scope| scope.has_tool(&call.name));
        let setting = exists.then(|| grants.setting(snippet::line("calls", calls)));
        trail.refuse(format!("a call of the tool {name:?}"), setting);
        return Ok(Err(ToolError::of_kind(ErrorKind::Denied, format!("This tool may not call {name:?}."))));
    };

    let fuel = store.get_fuel()?;
    let result = scope.call(ToolCall::new(call.name, Arguments::Text(call.arguments)), fuel).await;
    store.set_fuel(fuel.saturating_sub(result.usage.fuel))?;
    if store.data().deadline.remaining().is_zero() {
        // The deadline is the whole tree's, so this guest ends at it too, and does not race it to an answer.
        return std::future::pending().await;
    }
    if result.error.as_ref().is_some_and(|error| error.kind == ErrorKind::Denied) {
        store.data().trail.refuse(format!("its call of {}", result.tool), None);
    }
    Ok(to_wit_output(result))
}
