//! Counts all of a guest's memories and tables together, against its own limit and the host's.

use std::sync::Arc;

use wasmtime::ResourceLimiter;

use crate::engine::gate::Gate;
use crate::engine::settings::{MAX_CORE_INSTANCES, MAX_MEMORIES, MAX_TABLES};

/// Why a guest was refused memory.
#[derive(Clone, Copy)]
pub(super) enum Shortage {
    /// It asked for more than this many bytes, which is its limit.
    Own(u64),
    /// Other calls hold the rest.
    Shared,
}

pub(super) struct MemoryMeter {
    limit: u64,
    held: u64,
    shortage: Option<Shortage>,
    gate: Arc<Gate>,
}

impl MemoryMeter {
    pub(super) fn new(limit: u64, gate: Arc<Gate>) -> Self {
        Self { limit: limit.min(gate.memory_cap()), held: 0, shortage: None, gate }
    }

    /// Memories and tables never shrink, so this is also the peak.
    pub(super) fn held(&self) -> u64 {
        self.held
    }

    pub(super) fn shortage(&self) -> Option<Shortage> {
        self.shortage
    }

    /// A refusal is not a trap, since a guest may be able to do without. It is kept to explain a failure.
    fn grow(&mut self, current: usize, desired: usize, maximum: Option<usize>, unit: usize) -> bool {
        let bytes = desired.saturating_sub(current).saturating_mul(unit) as u64;
        if self.held.saturating_add(bytes) > self.limit {
            self.shortage = Some(Shortage::Own(self.limit));
        } else if maximum.is_some_and(|maximum| desired > maximum) {
            self.shortage = Some(Shortage::Own(self.held));
        } else if self.gate.take_memory(bytes) {
            self.held += bytes;
            return true;
        } else {
            self.shortage = Some(Shortage::Shared);
        }
        false
    }
}

impl ResourceLimiter for MemoryMeter {
    fn memory_growing(&mut self, current: usize, desired: usize, maximum: Option<usize>) -> wasmtime::Result<bool> {
        Ok(self.grow(current, desired, maximum, 1))
    }

    fn memory_grow_failed(&mut self, _error: wasmtime::Error) -> wasmtime::Result<()> {
        // The system had none to give, as under a cap on address space.
        self.shortage.get_or_insert(Shortage::Own(self.held));
        Ok(())
    }

    fn table_growing(&mut self, current: usize, desired: usize, maximum: Option<usize>) -> wasmtime::Result<bool> {
        Ok(self.grow(current, desired, maximum, size_of::<usize>()))
    }

    fn instances(&self) -> usize {
        MAX_CORE_INSTANCES as usize
    }

    fn tables(&self) -> usize {
        MAX_TABLES as usize
    }

    fn memories(&self) -> usize {
        MAX_MEMORIES as usize
    }
}

impl Drop for MemoryMeter {
    fn drop(&mut self) {
        self.gate.return_memory(self.held);
    }
}
