//! Mounted folders.

use wasmtime::component::Linker;
use toolcell_core::config::{ComponentConfig, Config, ConfigError};

use super::Services;
use super::Grants;
use toolcell_core::{ToolError, limits::Budget};

use crate::cell::Cell;

pub(super) fn link(_linker: &mut Linker<Cell>) -> wasmtime::Result<()> {
    Ok(())
}

#[derive(Default)]
pub(super) struct Grant;

impl Grant {
    pub(super) fn configure(_: &Config, _: &str, _: &ComponentConfig, _: &Services) -> Result<Self, ConfigError> {
        Ok(Self)
    }
}

pub(super) struct Access;

impl Access {
    pub(super) fn new(_: &Grants, _: &mut wasmtime_wasi::WasiCtxBuilder, _: &Budget) -> Result<Self, ToolError> {
        Ok(Self)
    }
}
