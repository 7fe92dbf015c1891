//! Counts all of a guest's memories and tables together, against its own limit and the host's.

use std::sync::Arc;

use wasmtime::ResourceLimiter;

use crate::admission::Admission;

pub(crate) const MAX_MEMORIES: u32 = 32;
pub(crate) const MAX_TABLES: u32 = 32;
/// A Python guest links some forty modules.
pub(crate) const MAX_CORE_INSTANCES: u32 = 256;

/// Why a guest was refused memory.
#[derive(Clone, Copy)]
pub(crate) enum Shortage {
    /// It asked for more than this many bytes, which is its limit.
    Own(u64),
    /// Other calls hold the rest.
    Shared,
}

pub(crate) struct MemoryMeter {
    limit: u64,
    held: u64,
    is_one_of_many: bool,
    shortage: Option<Shortage>,
    admission: Arc<Admission>,
}

impl MemoryMeter {
    pub(super) fn new(limit: u64, is_one_of_many: bool, admission: Arc<Admission>) -> Self {
        Self { limit: limit.min(admission.memory_cap()), held: 0, is_one_of_many, shortage: None, admission }
    }

    /// Memories and tables never shrink, so this is also the peak.
    pub(crate) fn held(&self) -> u64 {
        self.held
    }

    /// Counts what `earlier` holds as its own, when an instance passes to this meter's call.
    pub(crate) fn take_over(&mut self, earlier: &mut Self) {
        self.held += std::mem::take(&mut earlier.held);
    }

    pub(crate) fn shortage(&self) -> Option<Shortage> {
        self.shortage
    }

    /// A refusal is not a trap, since a guest may be able to do without. It is kept to explain a failure.
    fn grow(&mut self, current: usize, desired: usize, maximum: Option<usize>, unit: usize) -> bool {
        let bytes = desired.saturating_sub(current).saturating_mul(unit) as u64;
        if self.held.saturating_add(bytes) > self.limit {
            self.shortage = Some(Shortage::Own(self.limit));
        } else if maximum.is_some_and(|maximum| desired > maximum) {
            self.shortage = Some(Shortage::Own(self.held));
        } else if self.admission.take_memory(bytes, self.is_one_of_many) {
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
        self.admission.return_memory(self.held);
    }
}
