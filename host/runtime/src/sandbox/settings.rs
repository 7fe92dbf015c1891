//! How wasmtime is set up.

use std::num::NonZeroUsize;

use wasmtime::{Config, Enabled, Engine, InstanceAllocationStrategy, PoolingAllocationConfig, Strategy};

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

/// Which compiler makes the code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Tier {
    /// Winch, which takes a fifth of the time, for code that runs about half as fast.
    Quick,
    /// Cranelift.
    Optimised,
}

/// Winch is used only on wasmtime's tier 1 targets, where a fault in it is treated as a vulnerability.
pub(super) const HAS_QUICK_TIER: bool = cfg!(all(
    target_arch = "x86_64",
    any(all(target_os = "linux", target_env = "gnu"), target_os = "macos", all(windows, target_env = "msvc"))
));

/// An engine that can hold `slots` instances at once.
pub(super) fn start(tier: Tier, layout: Layout, slots: u32) -> wasmtime::Result<Engine> {
    let mut config = config(tier, layout);
    if layout == Layout::Roomy {
        config.allocation_strategy(InstanceAllocationStrategy::Pooling(pool(slots)));
    }
    Engine::new(&config)
}

pub(crate) fn config(tier: Tier, layout: Layout) -> Config {
    let mut config = Config::new();
    config
        .strategy(if tier == Tier::Quick { Strategy::Winch } else { Strategy::Cranelift })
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
