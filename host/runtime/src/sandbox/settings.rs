//! How wasmtime is set up.

use std::num::NonZeroUsize;

use wasmtime::{Config, Enabled, Engine, InstanceAllocationStrategy, PoolingAllocationConfig};

use crate::capability::{MAX_CORE_INSTANCES, MAX_MEMORIES, MAX_TABLES};

const MAX_TABLE_ELEMENTS: usize = 1 << 18;

/// How guest memory is laid out. Compiled code suits only the layout that it was compiled for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Layout {
    /// Each memory has 4 GiB of address space, so its accesses need no bounds checks.
    Roomy,
    /// Each memory takes little more address space than it uses.
    Compact,
}

/// An engine that can hold `slots` instances at once, as fast as this machine allows.
pub(super) fn start(slots: u32) -> wasmtime::Result<(Engine, Layout)> {
    let mut pooled = config(Layout::Roomy);
    pooled.allocation_strategy(InstanceAllocationStrategy::Pooling(pool(slots)));
    Engine::new(&pooled).map(|engine| (engine, Layout::Roomy)).or_else(|error| {
        tracing::debug!("no room for an instance pool, so calls will be slower: {error:#}");
        Ok((Engine::new(&config(Layout::Compact))?, Layout::Compact))
    })
}

pub(crate) fn config(layout: Layout) -> Config {
    let mut config = Config::new();
    config
        .consume_fuel(true)
        .epoch_interruption(true)
        .concurrency_support(false)
        .wasm_memory64(false)
        .generate_address_map(false)
        .wasm_backtrace_max_frames(NonZeroUsize::new(12));
    if layout == Layout::Compact {
        config.memory_reservation(0).memory_reservation_for_growth(16 << 20).memory_guard_size(64 << 10);
    }
    config
}

fn pool(slots: u32) -> PoolingAllocationConfig {
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(slots)
        .total_stacks(slots)
        .total_memories(slots)
        .total_tables(slots.saturating_mul(4))
        .total_core_instances(slots.saturating_mul(MAX_CORE_INSTANCES))
        .max_core_instances_per_component(MAX_CORE_INSTANCES)
        .max_memories_per_component(MAX_MEMORIES)
        .max_memories_per_module(MAX_MEMORIES)
        .max_tables_per_component(MAX_TABLES)
        .max_tables_per_module(MAX_TABLES)
        .table_elements(MAX_TABLE_ELEMENTS)
        .max_core_instance_size(8 << 20)
        .max_component_instance_size(16 << 20)
        .table_keep_resident(64 << 10);
    // Resetting a slot by writing beats faulting its pages in again, but only a kernel that can list the dirty pages
    // makes that pay beyond the first few.
    let scans = PoolingAllocationConfig::is_pagemap_scan_available();
    pool.pagemap_scan(Enabled::Auto).linear_memory_keep_resident(if scans { 2 << 20 } else { 64 << 10 });
    pool
}
