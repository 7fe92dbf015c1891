//! One run of a guest: a fresh instance, under a budget.

mod changes;
mod deadline;
mod failure;
mod memory;
mod stdio;
mod trail;

use std::sync::Arc;

use toolcell_core::ToolError;
use toolcell_core::limits::Budget;
use wasmtime::component::{Instance, InstancePre, ResourceTable};
use wasmtime::{Store, UpdateDeadline};
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};

pub(crate) use self::changes::{Change, Changes};
pub(crate) use self::deadline::Deadline;
pub(crate) use self::failure::{internal, timed_out, too_large};
use self::memory::MemoryMeter;
use self::stdio::Capture;
pub(crate) use self::trail::Trail;
use crate::Engine;
use crate::capability::{Access, Grants};
use crate::engine::gate::Permit;
use crate::pipeline::Scope;

/// Ticks before a guest first gives up its thread. The first may come at once, so two is one whole tick.
const FIRST_SLICE: u64 = 2;
const MAX_HOST_RESOURCES: usize = 512;
const MAX_GUEST_HANDLES: usize = 10_000;
const MAX_RANDOM_BYTES: u64 = 64 << 10;

/// The host's side of a running guest.
pub(crate) struct Cell {
    pub(crate) wasi: WasiCtx,
    pub(crate) table: ResourceTable,
    pub(crate) budget: Budget,
    pub(crate) deadline: Deadline,
    pub(crate) trail: Trail,
    pub(crate) grants: Arc<Grants>,
    pub(crate) access: Access,
    /// The call that it runs for. There is none while a guest lists its tools.
    pub(crate) scope: Option<Scope>,
    memory: MemoryMeter,
}

impl Cell {
    pub(crate) fn caller(&self) -> Option<&str> {
        self.scope.as_ref()?.caller()
    }
}

impl WasiView for Cell {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        WasiCtxView { ctx: &mut self.wasi, table: &mut self.table }
    }
}

/// What a guest is given for one run.
pub(crate) struct Job {
    pub(crate) budget: Budget,
    pub(crate) deadline: Deadline,
    pub(crate) trail: Trail,
    pub(crate) grants: Arc<Grants>,
    pub(crate) scope: Option<Scope>,
    /// Held until the instance is gone, which on cancellation is later than the call's end.
    pub(crate) permit: Option<Permit>,
}

/// What to do with an instance.
pub(crate) trait Errand: Send + 'static {
    type Output: Send;

    /// How many bytes the host may spend to hold each byte of the guest's answer.
    fn inflation(&self) -> u64 {
        2
    }

    /// The outer error is a trap, and the inner one is the guest's own answer.
    fn run(
        self,
        store: &mut Store<Cell>,
        instance: Instance,
    ) -> impl Future<Output = wasmtime::Result<Result<Self::Output, ToolError>>> + Send;
}

/// Runs `errand` on a fresh instance of `code`.
pub(crate) async fn run<E: Errand>(
    engine: &Engine,
    code: InstancePre<Cell>,
    mut job: Job,
    errand: E,
) -> Result<E::Output, ToolError> {
    let shared = engine.clone();
    let guest = async move {
        let (_permit, _ticking) = (job.permit.take(), shared.0.ticker.run());
        let deadline = job.deadline.clone();
        let mut store = new_store(&shared, job, errand.inflation())?;
        // Instantiation runs guest code too.
        let work = async {
            let instance = code.instantiate_async(&mut store).await?;
            errand.run(&mut store, instance).await
        };
        let ending = deadline.bound(work).await;
        record_usage(store.data(), store.get_fuel());
        failure::judge(ending, store.data())
    };
    engine.0.workers.run(guest).await.unwrap_or_else(|error| Err(internal(error)))
}

fn new_store(engine: &Engine, job: Job, inflation: u64) -> Result<Store<Cell>, ToolError> {
    let Job { budget, deadline, trail, grants, scope, .. } = job;
    let mut wasi = WasiCtx::builder();
    wasi.stdout(Capture::stdout(&trail)).stderr(Capture::stderr(&trail)).max_random_size(MAX_RANDOM_BYTES);
    let access = grants.prepare(&mut wasi, &budget, &trail)?;
    let mut table = ResourceTable::new();
    table.set_max_capacity(MAX_HOST_RESOURCES);
    let memory = MemoryMeter::new(budget.memory, engine.0.gate.clone());
    let cell = Cell { wasi: wasi.build(), table, budget, deadline, trail, grants, access, scope, memory };

    let mut store = Store::new(&engine.0.wasm, cell);
    store.limiter(|cell| &mut cell.memory);
    store.set_fuel(budget.fuel).map_err(internal)?;
    store.set_max_component_handles(MAX_GUEST_HANDLES);
    // This bounds what the host copies out of the guest at one time, as an answer or as an import's arguments.
    let copied = budget.output.saturating_mul(inflation).max(budget.input).saturating_add(1 << 20);
    store.set_hostcall_fuel(usize::try_from(copied).unwrap_or(usize::MAX));
    store.set_epoch_deadline(FIRST_SLICE);
    store.epoch_deadline_callback(|store| {
        record_usage(store.data(), store.get_fuel());
        Ok(UpdateDeadline::YieldCustom(1, Box::pin(tokio::task::yield_now())))
    });
    Ok(store)
}

fn record_usage(cell: &Cell, fuel_left: wasmtime::Result<u64>) {
    cell.trail.record_usage(cell.budget.fuel.saturating_sub(fuel_left.unwrap_or(0)), cell.memory.held());
}
