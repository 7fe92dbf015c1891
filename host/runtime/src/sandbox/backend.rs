//! The engine for one tier of code. Code runs only on an engine that is set up as its compiler was.

use wasmtime::Engine;
use wasmtime::component::Linker;

use super::settings::{self, Layout, Tier};
use crate::capability::{self, Capabilities};

pub(crate) struct Backend {
    pub(crate) wasm: Engine,
    pub(crate) tier: Tier,
    pub(crate) layout: Layout,
    pub(super) linker: Linker<Capabilities>,
}

impl Backend {
    /// One that can hold `slots` instances at once.
    pub(super) fn start(tier: Tier, layout: Layout, slots: u32) -> wasmtime::Result<Self> {
        let wasm = settings::start(tier, layout, slots)?;
        Ok(Self { linker: capability::link(&wasm)?, wasm, tier, layout })
    }
}
