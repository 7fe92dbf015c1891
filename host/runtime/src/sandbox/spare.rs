//! Instances that are made ahead of their calls, for guests that take long to instantiate.
//!
//! A spare has been granted nothing and has run nothing but its start-up, which is known to call no import. So it is in
//! the very state that an instance made for the call would be in, and the call's own grants and limits are put on it
//! before it runs.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use toolcell_core::limits::Budget;
use wasmtime::Store;
use wasmtime::component::Instance;

use crate::capability::Capabilities;

/// Each holds a slot of the instance pool, so only the guests that were called last have one.
const MAX_SPARES: usize = 16;

pub(super) struct Spare {
    pub(super) store: Store<Capabilities>,
    pub(super) instance: Instance,
    /// What its start-up burned, which its call pays for.
    pub(super) fuel: u64,
}

/// Holds one guest's spare, and drops it with that guest's code.
#[derive(Default)]
pub(super) struct Slot(Mutex<Option<Box<Spare>>>);

impl Slot {
    /// The spare, unless its start-up took more than `budget` allows. Such a call starts its own, to end at its limit.
    pub(super) fn take_within(&self, budget: &Budget) -> Option<Box<Spare>> {
        self.0.lock().take_if(|spare| spare.fuel < budget.fuel && spare.store.data().memory.held() <= budget.memory)
    }

    pub(super) fn is_filled(&self) -> bool {
        self.0.lock().is_some()
    }
}

/// The slots that may be filled, oldest first.
#[derive(Default)]
pub(super) struct Spares(Mutex<VecDeque<Weak<Slot>>>);

impl Spares {
    pub(super) fn keep(&self, slot: &Arc<Slot>, spare: Spare) {
        let mut slots = self.0.lock();
        *slot.0.lock() = Some(Box::new(spare));
        slots.retain(|other| other.strong_count() > 0 && other.as_ptr() != Arc::as_ptr(slot));
        slots.push_back(Arc::downgrade(slot));
        let excess = slots.len().saturating_sub(MAX_SPARES);
        slots.drain(..excess).for_each(|slot| empty(&slot));
    }

    /// Drops every spare, and so gives back its memory.
    pub(super) fn clear(&self) {
        self.0.lock().drain(..).for_each(|slot| empty(&slot));
    }
}

fn empty(slot: &Weak<Slot>) {
    if let Some(_spare) = slot.upgrade().and_then(|slot| slot.0.lock().take()) {
        tracing::debug!("dropped an instance that was made ahead");
    }
}
