//! Key-value state.

use toolcell_core::{ErrorKind, ToolError};
use toolcell_core::config::{ComponentConfig, Config, ConfigError};

use super::Services;

use crate::bindings::state::{Failure, Host};
use crate::cell::Cell;

type Reply<T> = wasmtime::Result<Result<T, Failure>>;

impl Cell {
    fn refuse_state<T>(&self) -> Reply<T> {
        self.trail.refuse("state", self.grants.setting(r#"state = "1MiB""#));
        Ok(Err(ToolError::of_kind(ErrorKind::Denied, "This tool has no state.").into()))
    }
}

impl Host for Cell {
    async fn get(&mut self, _: String) -> Reply<Option<Vec<u8>>> {
        self.refuse_state()
    }

    async fn set(&mut self, _: String, _: Vec<u8>, _: Option<u64>) -> Reply<()> {
        self.refuse_state()
    }

    async fn delete(&mut self, _: String) -> Reply<bool> {
        self.refuse_state()
    }

    async fn keys(&mut self, _: String) -> Reply<Vec<String>> {
        self.refuse_state()
    }

    async fn swap(&mut self, _: String, _: Option<Vec<u8>>, _: Option<Vec<u8>>, _: Option<u64>) -> Reply<bool> {
        self.refuse_state()
    }
}

#[derive(Default)]
pub(super) struct Grant;

impl Grant {
    pub(super) fn configure(_: &Config, _: &str, _: &ComponentConfig, _: &Services) -> Result<Self, ConfigError> {
        Ok(Self)
    }
}
