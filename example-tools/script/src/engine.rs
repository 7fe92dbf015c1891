//! QuickJS, run until the script has ended. `js/runtime.js` is the other half.

use std::mem::ManuallyDrop;

use rquickjs::{CatchResultExt, Context, Ctx, Function, Object, Persistent, Runtime, Value};
use toolcell_sdk::{Result, ToolError};

use crate::host;

/// QuickJS sees only its stack in linear memory. This is small enough for it to throw before wasmtime's own overflows.
const STACK_BYTES: usize = 96 << 10;
/// Most scripts end before they have allocated this much, and so never collect cycles.
const FIRST_COLLECTION_BYTES: usize = 16 << 20;

/// How a script ended.
pub(crate) struct Ending {
    /// The returned value, unless it was `undefined` or the script failed.
    pub(crate) json: Option<String>,
    pub(crate) error: Option<String>,
    /// The error's stack trace.
    pub(crate) stack: Option<String>,
    pub(crate) log: String,
}

pub(crate) fn run(javascript: String) -> Result<Ending> {
    // The instance is thrown away whole, which is quicker than freeing each object.
    let runtime = ManuallyDrop::new(Runtime::new()?);
    runtime.set_max_stack_size(STACK_BYTES);
    runtime.set_gc_threshold(FIRST_COLLECTION_BYTES);
    let context = ManuallyDrop::new(Context::full(&runtime)?);

    let (step, track) = context.with(|ctx| explained(&ctx, prepare(&ctx, javascript)))?;
    runtime.set_host_promise_rejection_tracker(Some(Box::new(move |ctx, promise, reason, is_handled| {
        // It can fail only for want of stack or memory, and the rejection that it was told of says so too.
        let _ = track.clone().restore(&ctx).and_then(|track| track.call::<_, ()>((promise, reason, is_handled)));
    })));
    context.with(|ctx| explained(&ctx, step.restore(&ctx).and_then(|step| run_to_end(&ctx, &step))))
}

type Callback = Persistent<Function<'static>>;

fn prepare(ctx: &Ctx<'_>, javascript: String) -> rquickjs::Result<(Callback, Callback)> {
    let runtime: Object = host::evaluate(ctx.clone(), "runtime".to_owned(), include_str!("js/runtime.js").to_owned())?
        .get::<Function>()?
        .call((host::functions(ctx)?, javascript))?;
    let callback = |name| runtime.get::<_, Function>(name).map(|function| Persistent::save(ctx, function));
    Ok((callback("step")?, callback("track")?))
}

fn run_to_end<'js>(ctx: &Ctx<'js>, step: &Function<'js>) -> rquickjs::Result<Ending> {
    loop {
        let thrown: Option<Value> = ctx.drain_jobs().err().map(|error| error.into_value(ctx)).transpose()?;
        if let Some(ending) = step.call::<_, Option<Object>>((thrown,))? {
            let (json, error) = (ending.get("json")?, ending.get("error")?);
            return Ok(Ending { json, error, stack: ending.get("stack")?, log: ending.get("log")? });
        }
    }
}

fn explained<T>(ctx: &Ctx<'_>, outcome: rquickjs::Result<T>) -> Result<T> {
    outcome.catch(ctx).map_err(|error| ToolError::new(format!("The script stopped its engine: {error}")))
}
