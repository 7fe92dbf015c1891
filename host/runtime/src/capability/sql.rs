//! Granted databases.

use toolcell_core::{ErrorKind, ToolError};
use toolcell_core::config::{ComponentConfig, Config, ConfigError};

use super::Services;

use crate::bindings::sql::{Database, Failure, Host, Table, Value};
use crate::cell::Cell;

impl Host for Cell {
    async fn databases(&mut self) -> wasmtime::Result<Vec<Database>> {
        Ok(Vec::new())
    }

    async fn query(&mut self, database: String, _: String, _: Vec<Value>, _: Option<u32>) -> wasmtime::Result<Result<Table, Failure>> {
        self.trail.refuse(format!("the database {database:?}"), None);
        Ok(Err(ToolError::of_kind(ErrorKind::Denied, "This tool has no databases.").into()))
    }
}

#[derive(Default)]
pub(super) struct Grant;

impl Grant {
    pub(super) fn configure(_: &Config, _: &str, _: &ComponentConfig, _: &Services) -> Result<Self, ConfigError> {
        Ok(Self)
    }
}

#[derive(Default)]
pub(super) struct Access;

pub(super) struct Service;

impl Service {
    pub(super) fn open(_: &Config) -> Result<Self, ConfigError> {
        Ok(Self)
    }
}
