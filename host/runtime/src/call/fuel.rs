//! The one budget of fuel that a tree shares, even when its guests run side by side.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::CallState;

#[derive(Default)]
pub(super) struct Fuel {
    /// By this call and all those beneath it, as far as they have reported.
    burnt: AtomicU64,
    /// How much of what the guest's store lacks of its budget is in `burnt`.
    counted: AtomicU64,
}

impl CallState {
    /// Counts what the guest has burnt since the last count against this call and each above it, given what it has
    /// `in_store`. Gives the total for this call.
    pub(crate) fn count_fuel(&self, in_store: u64) -> u64 {
        let used = self.budget().fuel.saturating_sub(in_store);
        let new = used.saturating_sub(self.fuel.counted.swap(used, Relaxed));
        self.ancestors().for_each(|call| _ = call.fuel.burnt.fetch_add(new, Relaxed));
        self.fuel.burnt.load(Relaxed)
    }

    /// What the guest's store must be set to, once it has paid for the calls beneath it.
    pub(crate) fn settle_fuel(&self, in_store: u64) -> u64 {
        let paid = self.count_fuel(in_store).min(self.budget().fuel);
        self.fuel.counted.store(paid, Relaxed);
        self.budget().fuel - paid
    }

    /// The least that this call or any above it has left.
    pub(crate) fn fuel_left(&self) -> u64 {
        let left = |call: &Self| call.budget().fuel.saturating_sub(call.fuel.burnt.load(Relaxed));
        self.ancestors().map(left).min().unwrap_or_default()
    }
}
