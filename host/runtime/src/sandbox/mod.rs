//! Runs guests: each on a fresh instance, under its call's budget.

pub(crate) mod settings;
mod ticker;
mod trap;
mod workers;

use std::pin::pin;
use std::sync::Arc;

use toolcell_core::ToolError;
use wasmtime::component::{Instance, InstancePre, Linker};
use wasmtime::{AsContext, Store, UpdateDeadline};

use self::settings::Layout;
use self::ticker::Ticker;
use self::workers::Workers;
use crate::admission::{Admission, Permit};
use crate::call::CallState;
use crate::capability::{self, Capabilities, Grants};
use crate::failure::internal;

/// Ticks before a guest first gives up its thread. The first may come at once, so two is one whole tick.
const FIRST_SLICE: u64 = 2;
const MAX_GUEST_HANDLES: usize = 10_000;

/// wasmtime, with the threads and the caps that its guests share.
pub(crate) struct Sandbox {
    pub(crate) wasm: wasmtime::Engine,
    pub(crate) layout: Layout,
    pub(crate) linker: Linker<Capabilities>,
    pub(crate) admission: Arc<Admission>,
    pub(crate) workers: Workers,
    ticker: Ticker,
}

/// What a guest runs as.
pub(crate) struct Run {
    pub(crate) call: Arc<CallState>,
    pub(crate) grants: Arc<Grants>,
    /// Held until the instance is gone, which on cancellation is later than the call's end.
    pub(crate) permit: Option<Permit>,
}

/// The function to call on a fresh instance, with its arguments.
pub(crate) trait GuestEntry: Send + 'static {
    type Output: Send;

    /// How many bytes the host may spend to hold each byte of the guest's answer.
    fn inflation(&self) -> u64 {
        2
    }

    /// The outer error is a trap, and the inner one is the guest's own answer.
    fn run(
        self,
        store: &mut Store<Capabilities>,
        instance: Instance,
    ) -> impl Future<Output = wasmtime::Result<Result<Self::Output, ToolError>>> + Send;
}

impl Sandbox {
    pub(crate) fn start(admission: Admission, threads: usize) -> wasmtime::Result<Self> {
        let (wasm, layout) = settings::start(admission.slots)?;
        Ok(Self {
            linker: capability::link(&wasm)?,
            admission: Arc::new(admission),
            ticker: Ticker::start(wasm.clone())?,
            workers: Workers::start(threads)?,
            wasm,
            layout,
        })
    }

    /// Runs `entry` on a fresh instance of `code`.
    pub(crate) async fn run<E: GuestEntry>(
        self: &Arc<Self>,
        code: InstancePre<Capabilities>,
        Run { call, grants, permit }: Run,
        entry: E,
    ) -> Result<E::Output, ToolError> {
        let sandbox = self.clone();
        // Pinned where they are made, here and below, since copying these large futures costs a quick call a tenth of its time.
        let guest = Box::pin(async move {
            let (_permit, _ticking) = (permit, sandbox.ticker.run());
            let mut store = sandbox.new_store(&call, &grants, entry.inflation())?;
            // Instantiation runs guest code too.
            let ending = {
                let work = pin!(async {
                    let instance = code.instantiate_async(&mut store).await?;
                    entry.run(&mut store, instance).await
                });
                call.deadline().bound(work).await
            };
            record_usage(&store);
            let answer = ending?.unwrap_or_else(|trap| Err(trap::describe(&trap, &call)));
            answer.map_err(|error| trap::classify_failure(error, store.data()))
        });
        self.workers.run(guest).await.unwrap_or_else(|error| Err(internal(error)))
    }

    fn new_store(
        &self,
        call: &Arc<CallState>,
        grants: &Grants,
        inflation: u64,
    ) -> Result<Store<Capabilities>, ToolError> {
        let budget = call.budget();
        let mut store = Store::new(&self.wasm, Capabilities::prepare(grants, call.clone(), self.admission.clone())?);
        store.limiter(|guest| &mut guest.memory);
        store.set_fuel(budget.fuel).map_err(internal)?;
        store.set_max_component_handles(MAX_GUEST_HANDLES);
        // This bounds what the host copies out of the guest at one time, as an answer or as an import's arguments.
        let copied = budget.output.saturating_mul(inflation).max(budget.input).saturating_add(1 << 20);
        store.set_hostcall_fuel(usize::try_from(copied).unwrap_or(usize::MAX));
        store.set_epoch_deadline(FIRST_SLICE);
        store.epoch_deadline_callback(|store| {
            record_usage(&store);
            Ok(UpdateDeadline::YieldCustom(1, Box::pin(tokio::task::yield_now())))
        });
        Ok(store)
    }
}

fn record_usage(store: impl AsContext<Data = Capabilities>) {
    let store = store.as_context();
    let Capabilities { call, memory, .. } = store.data();
    let mut log = call.log();
    (log.fuel, log.peak_memory) = (call.budget().fuel.saturating_sub(store.get_fuel().unwrap_or(0)), memory.held());
}
