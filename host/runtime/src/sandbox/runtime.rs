//! wasmtime, with the threads and the caps that its guests share.

use std::sync::{Arc, OnceLock};

use super::backend::Backend;
use super::settings::{HAS_QUICK_TIER, Layout, Tier};
use super::spare::Spares;
use super::ticker::Ticker;
use super::workers::Workers;
use crate::admission::Admission;

pub(crate) struct Sandbox {
    pub(crate) optimised: Arc<Backend>,
    /// Started when it is first needed, which for most hosts is never.
    quick: OnceLock<Option<Arc<Backend>>>,
    pub(crate) admission: Arc<Admission>,
    pub(crate) workers: Workers,
    pub(super) ticker: Ticker,
    pub(super) spares: Arc<Spares>,
}

impl Sandbox {
    pub(crate) fn start(mut admission: Admission, threads: usize) -> wasmtime::Result<Self> {
        // Windows would commit the pool's tables, 4 GiB of them, at the start.
        let layout = if cfg!(windows) { Layout::Compact } else { Layout::Roomy };
        let optimised = Backend::start(Tier::Optimised, layout, admission.slots).or_else(|error| {
            tracing::debug!("no room for an instance pool, so calls will be slower: {error:#}");
            Backend::start(Tier::Optimised, Layout::Compact, admission.slots)
        })?;
        let spares = Arc::new(Spares::default());
        let reclaimed = spares.clone();
        admission.reclaim = Box::new(move || reclaimed.clear());
        Ok(Self {
            admission: Arc::new(admission),
            ticker: Ticker::start(optimised.wasm.clone())?,
            workers: Workers::start(threads)?,
            optimised: Arc::new(optimised),
            quick: OnceLock::new(),
            spares,
        })
    }

    /// The backend for `tier`, if this machine can have one.
    pub(crate) fn backend(&self, tier: Tier) -> Option<&Arc<Backend>> {
        let start_quick = || {
            let quick = Backend::start(Tier::Quick, self.optimised.layout, self.admission.slots);
            let quick = quick.inspect_err(|error| tracing::debug!("there is no quick code here: {error:#}")).ok()?;
            self.ticker.add(quick.wasm.clone());
            Some(Arc::new(quick))
        };
        match tier {
            Tier::Optimised => Some(&self.optimised),
            Tier::Quick if HAS_QUICK_TIER => self.quick.get_or_init(start_quick).as_ref(),
            Tier::Quick => None,
        }
    }
}
