//! Outgoing HTTP.

use wasmtime::component::Linker;
use wasmtime_wasi_http::{Error, RequestOptions, WasiBody, WasiHttpCtx, WasiHttpCtxView, WasiHttpHooks, WasiHttpView};
use toolcell_core::config::{ComponentConfig, Config, ConfigError};

use super::Services;
use super::Grants;
use std::sync::Arc;
use toolcell_core::limits::Budget;

use crate::cell::{Cell, Trail};

type Io = Box<dyn Future<Output = Result<(), Error>> + Send>;

pub(super) fn link(linker: &mut Linker<Cell>) -> wasmtime::Result<()> {
    wasmtime_wasi_http::p2::add_only_http_to_linker_async(linker)
}

pub(super) struct Access {
    ctx: WasiHttpCtx,
    hooks: Hooks,
}

impl Access {
    pub(super) fn new(_: &Arc<Grants>, _: &Budget, trail: &Trail) -> Self {
        Self { ctx: WasiHttpCtx::new(), hooks: Hooks(trail.clone()) }
    }
}

struct Hooks(Trail);

impl WasiHttpHooks for Hooks {
    fn send_request(
        &mut self,
        request: http::Request<WasiBody>,
        _options: Option<RequestOptions>,
        _io: Io,
    ) -> Box<dyn Future<Output = Result<(http::Response<WasiBody>, Io), Error>> + Send> {
        self.0.refuse(format!("a request to {}", request.uri().host().unwrap_or_default()), None);
        Box::new(async { Err(Error::HttpRequestDenied) })
    }
}

impl WasiHttpView for Cell {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        let Access { ctx, hooks } = &mut self.access.http;
        WasiHttpCtxView { ctx, hooks, table: &mut self.table }
    }
}

#[derive(Default)]
pub(super) struct Grant;

impl Grant {
    pub(super) fn configure(_: &Config, _: &str, _: &ComponentConfig, _: &Services) -> Result<Self, ConfigError> {
        Ok(Self)
    }

    pub(super) fn secret_values(&self) -> impl Iterator<Item = &str> {
        std::iter::empty()
    }
}

/// Answers a request in place of the network.
pub(crate) type HttpStub = Arc<dyn Fn(http::Request<Vec<u8>>) -> Result<http::Response<Vec<u8>>, String> + Send + Sync>;

pub(super) struct Service;

impl Service {
    pub(super) fn open(_: &Config, _: Option<HttpStub>) -> Result<Self, ConfigError> {
        Ok(Self)
    }
}
