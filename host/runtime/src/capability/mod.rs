//! Everything that a guest can ask of the host. Each capability is a module with its own types, and this file only
//! lists them, in three stages:
//!
//! 1. [`link`], once for an engine, makes it importable.
//! 2. [`Grants::configure`], once for a component, checks what the operator granted.
//! 3. [`Imports::prepare`], for each call that uses an import, sets up its state. With no grant that must not allocate.

mod calls;
mod env;
mod events;
mod files;
mod http;
mod logging;
mod memory;
mod section;
mod sql;
mod state;
mod stdio;

use std::sync::Arc;

use toolcell_core::ToolError;
use toolcell_core::config::{ComponentConfig, Config, ConfigError};
use wasmtime::component::{HasSelf, Linker, ResourceTable};
use wasmtime_wasi::filesystem::Dir;
use wasmtime_wasi::{WasiCtx, WasiCtxView, WasiView};
use wasmtime_wasi_http::{WasiHttpCtxView, WasiHttpView};

pub(crate) use self::files::HostPaths;
pub(crate) use self::http::HttpStub;
pub use self::http::propagate_traces;
use self::memory::MemoryMeter;
pub(crate) use self::memory::{MAX_CORE_INSTANCES, MAX_MEMORIES, MAX_TABLES, Shortage};
use self::section::Section;
#[cfg(feature = "sqlite")]
pub(crate) use self::sql::serve_sqlite_if_child;
use crate::admission::Admission;
use crate::bindings;
use crate::call::CallState;
use crate::child::Launcher;
use crate::store::Stores;

pub(crate) const MAX_HOST_RESOURCES: usize = 512;
const MAX_RANDOM_BYTES: u64 = 64 << 10;

pub(crate) fn link(engine: &wasmtime::Engine) -> wasmtime::Result<Linker<Capabilities>> {
    let mut linker = Linker::<Capabilities>::new(engine);
    wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;
    wasmtime_wasi_http::p2::add_only_http_to_linker_async(&mut linker)?;

    calls::link(&mut linker, |all| &mut all.imports().calls)?;
    env::link(&mut linker, |all| &all.grants.env)?;
    files::link(&mut linker, |all| all.imports().files())?;
    logging::link(&mut linker, |all| &mut all.imports().events)?;
    bindings::events::add_to_linker::<_, HasSelf<_>>(&mut linker, |all| &mut all.imports().events)?;
    bindings::sql::add_to_linker::<_, HasSelf<_>>(&mut linker, |all| &mut all.imports().sql)?;
    bindings::state::add_to_linker::<_, HasSelf<_>>(&mut linker, |all| &mut all.imports().state)?;
    Ok(linker)
}

/// The pools and clients that all components share under one config.
pub(crate) struct Services {
    pub(crate) stores: Stores,
    paths: HostPaths,
    http: http::Service,
    sql: sql::Service,
}

impl Services {
    /// With no `launcher`, SQLite runs in this process.
    pub(crate) fn open(
        config: &Config,
        mut paths: HostPaths,
        stores: Stores,
        http_stub: Option<HttpStub>,
        launcher: Option<&Launcher>,
    ) -> Result<Self, ConfigError> {
        let (http, sql) = (http::Service::open(config, http_stub)?, sql::Service::open(config, launcher)?);
        paths.store.clone_from(&stores.file);
        paths.databases = sql.files().map(ToOwned::to_owned).collect();
        paths.sqlite = sql.sqlite_files().map(ToOwned::to_owned).collect();
        Ok(Self { stores, paths, http, sql })
    }
}

/// What the operator granted one component. The default is nothing.
#[derive(Default)]
pub(crate) struct Grants {
    calls: Arc<calls::Grant>,
    env: env::Grant,
    files: Arc<files::Grant>,
    http: Arc<http::Grant>,
    sql: Arc<sql::Grant>,
    state: Arc<state::Grant>,
}

impl Grants {
    pub(crate) fn configure(
        config: &Config,
        name: &str,
        own: &ComponentConfig,
        services: &Services,
    ) -> Result<Self, ConfigError> {
        let section = || Section { name: name.to_owned(), limits: own.limits };
        Ok(Self {
            calls: calls::Grant { section: section(), patterns: own.calls.clone() }.into(),
            env: env::Grant::configure(config, name, own)?,
            files: files::Grant::configure(config, section(), own, &services.paths)?.into(),
            http: http::Grant::configure(config, section(), &services.http)?.into(),
            sql: sql::Grant::configure(config, section(), own, &services.sql)?.into(),
            state: state::Grant::configure(config, section(), own, &services.stores)?.into(),
        })
    }

    /// Whether a guest can change something with these, other than by calling a tool.
    pub(crate) fn allows_changes(&self) -> bool {
        self.files.allows_changes()
            || self.http.allows_changes()
            || self.sql.allows_changes()
            || self.state.allows_changes()
    }

    pub(crate) fn has_calls(&self) -> bool {
        !self.calls.patterns.is_empty()
    }

    pub(crate) fn has_secrets(&self) -> bool {
        self.http.has_secrets()
    }

    /// The values that must never leave the host.
    pub(crate) fn secret_values(&self) -> impl Iterator<Item = &str> {
        self.http.secret_values()
    }
}

/// The host's side of one running guest, which wasmtime keeps in its store.
pub(crate) struct Capabilities {
    pub(crate) call: Arc<CallState>,
    pub(crate) memory: MemoryMeter,
    grants: Arc<Grants>,
    /// Opened at once, so that a missing one ends the call before the guest runs. They then move to `imports`.
    folders: Vec<Dir>,
    /// Made when the guest first calls one, since a tool that only computes never does.
    imports: Option<Box<Imports>>,
}

/// One call's state in each capability.
struct Imports {
    wasi: WasiCtx,
    table: ResourceTable,
    calls: calls::Calls,
    events: events::Events,
    files: files::Files,
    http: http::Http,
    sql: sql::Sql,
    state: state::State,
}

impl Capabilities {
    pub(crate) fn new(grants: Arc<Grants>, call: Arc<CallState>, admission: Arc<Admission>) -> Result<Self, ToolError> {
        let folders = files::open_folders(&grants.files)?;
        let memory = MemoryMeter::new(call.budget().memory, call.is_one_of_many(), admission);
        Ok(Self { memory, call, grants, folders, imports: None })
    }

    fn imports(&mut self) -> &mut Imports {
        let Self { call, grants, folders, imports, .. } = self;
        imports.get_or_insert_with(|| Imports::prepare(grants, call, std::mem::take(folders)))
    }

    /// Gives a command its arguments and its stdin, and keeps its stdout whole, as its result.
    pub(crate) fn start_command(&mut self, arguments: &[String], stdin: String) -> stdio::Output {
        let mut wasi = WasiCtx::builder();
        let stdout = stdio::prepare_command(wasi.envs(&self.grants.env.0).args(arguments), &self.call, stdin);
        std::mem::swap(self.imports().wasi.cli(), wasi.build().cli());
        stdout
    }
}

impl Imports {
    fn prepare(grants: &Grants, call: &Arc<CallState>, folders: Vec<Dir>) -> Box<Self> {
        let mut wasi = WasiCtx::builder();
        wasi.max_random_size(MAX_RANDOM_BYTES).envs(&grants.env.0);
        stdio::prepare(&mut wasi, call);
        let mut table = ResourceTable::new();
        table.set_max_capacity(MAX_HOST_RESOURCES);
        Box::new(Self {
            calls: calls::Calls::new(grants.calls.clone(), call.clone()),
            events: events::Events { call: call.clone() },
            files: files::Files::prepare(grants.files.clone(), call.clone(), folders),
            http: http::Http::prepare(grants.http.clone(), call.clone()),
            sql: sql::Sql { grant: grants.sql.clone(), call: call.clone() },
            state: state::State { grant: grants.state.clone(), call: call.clone() },
            wasi: wasi.build(),
            table,
        })
    }

    fn files(&mut self) -> files::FilesView<'_> {
        self.files.view(&mut self.wasi, &mut self.table)
    }
}

impl WasiView for Capabilities {
    fn ctx(&mut self) -> WasiCtxView<'_> {
        let Imports { wasi, table, .. } = self.imports();
        WasiCtxView { ctx: wasi, table }
    }
}

impl WasiHttpView for Capabilities {
    fn http(&mut self) -> WasiHttpCtxView<'_> {
        let Imports { http, table, .. } = self.imports();
        http.view(table)
    }
}
