//! Runs a guest: each call on an instance that no other has touched, under its own budget.

use std::pin::pin;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use serde_json::Value;
use toolcell_core::limits::Budget;
use toolcell_core::{ToolCall, ToolError};
use wasmtime::component::{Component, Instance, InstancePre, Linker};
use wasmtime::{AsContext, Module, Store, UpdateDeadline};

use super::backend::Backend;
use super::runtime::Sandbox;
use super::spare::{Slot, Spare};
use super::trap;
use crate::admission::Permit;
use crate::call::CallState;
use crate::capability::{Capabilities, Grants};
use crate::failure::internal;

/// Ticks before a guest first gives up its thread. The first may come at once, so two is one whole tick.
const FIRST_SLICE: u64 = 2;
/// A tight loop keeps its fuel in a register, so an inner call is made to write it back for its tree to count.
const FUEL_BETWEEN_COUNTS: u64 = 10_000_000;
const MAX_GUEST_HANDLES: usize = 10_000;
/// A spare is made this long after a call, so as not to hold up that call's reply.
const SPARE_DELAY: Duration = Duration::from_micros(500);
/// No call waits for a spare or answers for it, so its start-up must be short.
const MAX_SPARE_FUEL: u64 = 10_000_000;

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

/// A component with all that it imports.
pub(crate) struct Linked {
    sandbox: Arc<Sandbox>,
    ready: InstancePre<Capabilities>,
    /// By the names of their imports. Linking them is most of a short call, so only a guest that has some gets a spare.
    libraries: Vec<(String, Module)>,
    spare: Arc<Slot>,
    is_making_spare: AtomicBool,
    starts_without_imports: OnceLock<bool>,
}

impl Linked {
    pub(crate) fn new(
        sandbox: Arc<Sandbox>,
        backend: &Backend,
        component: &Component,
        libraries: Vec<(String, Module)>,
    ) -> wasmtime::Result<Self> {
        let ready = match libraries.is_empty() {
            true => backend.linker.instantiate_pre(component)?,
            false => with_libraries(backend.linker.clone(), &libraries)?.instantiate_pre(component)?,
        };
        let (spare, is_making_spare, starts_without_imports) = Default::default();
        Ok(Self { sandbox, ready, libraries, spare, is_making_spare, starts_without_imports })
    }

    pub(crate) fn component(&self) -> &Component {
        self.ready.component()
    }

    /// Runs `entry` on a fresh instance.
    pub(crate) async fn run<E: GuestEntry>(
        self: &Arc<Self>,
        Run { call, grants, permit }: Run,
        entry: E,
    ) -> Result<E::Output, ToolError> {
        let this = self.clone();
        // Pinned where they are made, here and below, since copying these large futures costs a quick call a tenth of its time.
        let guest = Box::pin(async move {
            let (_permit, _ticking) = (permit, this.sandbox.ticker.run());
            let (mut store, instance) = this.store_for(&call, grants, entry.inflation())?;
            // Instantiation runs guest code too.
            let ending = {
                let work = pin!(async {
                    let instance = match instance {
                        Some(spare) => spare,
                        None => this.ready.instantiate_async(&mut store).await?,
                    };
                    entry.run(&mut store, instance).await
                });
                call.deadline().bound(work).await
            };
            record_usage(&store);
            let answer = ending?;
            // A guest that lists its tools may never be called.
            if !this.libraries.is_empty() && answer.is_ok() && call.tools().is_some() {
                this.make_spare_soon(*call.budget(), store.data().memory.held());
            }
            let answer = answer.unwrap_or_else(|trap| Err(trap::describe(&trap, &call)));
            answer.map_err(|error| trap::classify_failure(error, store.data()))
        });
        self.sandbox.workers.run(guest).await.unwrap_or_else(|error| Err(internal(error)))
    }

    /// A store with the call's grants and limits, and the spare instance in it if there was one.
    fn store_for(
        &self,
        call: &Arc<CallState>,
        grants: Arc<Grants>,
        inflation: u64,
    ) -> Result<(Store<Capabilities>, Option<Instance>), ToolError> {
        let budget = call.budget();
        let mut capabilities = Capabilities::new(grants, call.clone(), self.sandbox.admission.clone())?;
        let spare = if self.libraries.is_empty() { None } else { self.spare.take_within(budget) };
        let (mut store, instance, burned) = match spare {
            Some(spare) => {
                let Spare { mut store, instance, fuel } = *spare;
                tracing::debug!("running on an instance that was made ahead");
                capabilities.memory.take_over(&mut store.data_mut().memory);
                *store.data_mut() = capabilities;
                (store, Some(instance), fuel)
            }
            None => (self.new_store(capabilities), None, 0),
        };
        store.set_fuel(budget.fuel - burned).map_err(internal)?;
        if call.parent.is_some() {
            store.fuel_async_yield_interval(Some(FUEL_BETWEEN_COUNTS)).map_err(internal)?;
        }
        // This bounds what the host copies out of the guest at one time, as an answer or as an import's arguments.
        let copied = budget.output.saturating_mul(inflation).max(budget.input).saturating_add(1 << 20);
        store.set_hostcall_fuel(usize::try_from(copied).unwrap_or(usize::MAX));
        store.set_epoch_deadline(FIRST_SLICE);
        Ok((store, instance))
    }

    fn new_store(&self, capabilities: Capabilities) -> Store<Capabilities> {
        let mut store = Store::new(self.ready.engine(), capabilities);
        store.limiter(|guest| &mut guest.memory);
        store.set_max_component_handles(MAX_GUEST_HANDLES);
        store.epoch_deadline_callback(|store| {
            record_usage(&store);
            // Other guests of its tree may have burnt what its own store still holds.
            if store.data().call.fuel_left() == 0 {
                return Err(wasmtime::Trap::OutOfFuel.into());
            }
            Ok(UpdateDeadline::YieldCustom(1, Box::pin(tokio::task::yield_now())))
        });
        store
    }

    /// Follows a call that had `budget` and held `memory`, which is at least what a spare takes.
    fn make_spare_soon(self: &Arc<Self>, budget: Budget, memory: u64) {
        if self.starts_without_imports.get() == Some(&false) || self.is_making_spare.swap(true, SeqCst) {
            return;
        }
        let this = self.clone();
        self.sandbox.workers.handle.spawn(async move {
            tokio::time::sleep(SPARE_DELAY).await;
            // Its memory can be taken back only once it is whole, so a call that comes meanwhile must not need that.
            let has_room = this.sandbox.admission.memory_left() >= memory.saturating_add(budget.memory);
            let budget = Budget { fuel: MAX_SPARE_FUEL, ..budget };
            if has_room
                && !this.spare.is_filled()
                && this.starts_without_imports(budget).await
                && let Some(spare) = this.instantiate_ahead(&this.ready, budget).await
            {
                this.sandbox.spares.keep(&this.spare, spare);
            }
            this.is_making_spare.store(false, SeqCst);
            if this.spare.is_filled() {
                tracing::debug!("an instance is ready for the next call");
            }
        });
    }

    /// Tries start-up once with imports that all trap. With no input, it takes the same course every time.
    async fn starts_without_imports(&self, budget: Budget) -> bool {
        if let Some(known) = self.starts_without_imports.get() {
            return *known;
        }
        let trapping = with_libraries(Linker::new(self.ready.engine()), &self.libraries).and_then(|mut linker| {
            linker.define_unknown_imports_as_traps(self.component())?;
            linker.instantiate_pre(self.component())
        });
        let starts = match trapping {
            Ok(trapping) => self.instantiate_ahead(&trapping, budget).await.is_some(),
            Err(_) => false,
        };
        if !starts {
            tracing::debug!("a guest's start-up depends on its call, so no instance of it is made ahead");
        }
        *self.starts_without_imports.get_or_init(|| starts)
    }

    async fn instantiate_ahead(&self, ready: &InstancePre<Capabilities>, budget: Budget) -> Option<Spare> {
        let (_ticking, nobody) = (self.sandbox.ticker.run(), CallState::new(ToolCall::new("", Value::Null), None));
        nobody.start(budget, None);
        let admission = self.sandbox.admission.clone();
        let mut store = self.new_store(Capabilities::new(Arc::default(), nobody.clone(), admission).ok()?);
        store.set_fuel(budget.fuel).ok()?;
        store.set_epoch_deadline(FIRST_SLICE);
        let instance = nobody.deadline().bound(ready.instantiate_async(&mut store)).await.ok()?.ok()?;
        let fuel = budget.fuel - store.get_fuel().ok()?;
        // A start-up that was refused memory might have got it under another call's limit.
        store.data().memory.shortage().is_none().then_some(Spare { store, instance, fuel })
    }
}

fn with_libraries(
    mut linker: Linker<Capabilities>,
    libraries: &[(String, Module)],
) -> wasmtime::Result<Linker<Capabilities>> {
    libraries.iter().try_for_each(|(name, module)| linker.root().module(name, module))?;
    Ok(linker)
}

fn record_usage(store: impl AsContext<Data = Capabilities>) {
    let store = store.as_context();
    let Capabilities { call, memory, .. } = store.data();
    let mut log = call.log();
    (log.fuel, log.peak_memory) = (call.count_fuel(store.get_fuel().unwrap_or(0)), memory.held());
}
