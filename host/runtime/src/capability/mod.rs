//! Everything that a guest can ask of the host. Each ability has three stages:
//!
//! 1. [`link`], once for an engine, makes it importable.
//! 2. [`Grants::configure`], once for a component, checks and prepares what the operator granted.
//! 3. [`Grants::prepare`], for each call, sets up the state of that call. With no grant it must cost nothing.

mod calls;
mod env;
mod events;
mod files;
mod http;
mod sql;
mod state;

use std::path::PathBuf;
use std::sync::Arc;

use toolcell_core::ToolError;
use toolcell_core::config::{ComponentConfig, Config, ConfigError, snippet};
use toolcell_core::limits::{self, Budget, Limits};
use wasmtime::component::{HasSelf, Linker};
use wasmtime_wasi::WasiCtxBuilder;

pub(crate) use self::http::HttpStub;
#[cfg(feature = "sqlite")]
pub(crate) use self::sql::serve_sqlite_if_child;
use crate::bindings;
use crate::cell::{Cell, Trail};
use crate::child::Launcher;
use crate::store::Stores;

pub(crate) fn link(engine: &wasmtime::Engine) -> wasmtime::Result<Linker<Cell>> {
    let mut linker = Linker::new(engine);
    wasmtime_wasi::p2::add_to_linker_async(&mut linker)?;

    calls::link(&mut linker)?;
    env::link(&mut linker)?;
    bindings::events::add_to_linker::<_, HasSelf<_>>(&mut linker, |cell| cell)?;
    files::link(&mut linker)?;
    http::link(&mut linker)?;
    bindings::sql::add_to_linker::<_, HasSelf<_>>(&mut linker, |cell| cell)?;
    bindings::state::add_to_linker::<_, HasSelf<_>>(&mut linker, |cell| cell)?;
    Ok(linker)
}

/// What the builder knows that the config does not.
#[derive(Clone, Default)]
pub(crate) struct Surroundings {
    /// The tools directory, and any files loaded one by one.
    pub(crate) tool_paths: Vec<PathBuf>,
    pub(crate) cache_dir: Option<PathBuf>,
    pub(crate) http_stub: Option<HttpStub>,
    /// Starts SQLite's workers. With none, SQLite runs in this process.
    pub(crate) launcher: Option<Launcher>,
}

/// What all components share under one config.
pub(crate) struct Services {
    pub(crate) surroundings: Surroundings,
    pub(crate) stores: Stores,
    http: http::Service,
    sql: sql::Service,
}

impl Services {
    pub(crate) fn open(config: &Config, surroundings: Surroundings, stores: Stores) -> Result<Self, ConfigError> {
        let http = http::Service::open(config, surroundings.http_stub.clone())?;
        let sql = sql::Service::open(config, surroundings.launcher.as_ref())?;
        Ok(Self { http, sql, surroundings, stores })
    }
}

/// What the operator granted one component. The default is nothing.
#[derive(Default)]
pub(crate) struct Grants {
    /// The component's name.
    pub(crate) component: String,
    /// It has a writable mount or database, state, or an HTTP rule beyond `GET` and `HEAD`.
    pub(crate) allows_changes: bool,
    env: Vec<(String, String)>,
    calls: Vec<String>,
    /// The component's own, as the config has them.
    limits: Limits,
    files: files::Grant,
    http: http::Grant,
    sql: sql::Grant,
    state: state::Grant,
}

/// The state of one call's abilities.
pub(crate) struct Access {
    files: files::Access,
    http: http::Access,
}

impl Grants {
    pub(crate) fn nothing(component: &str) -> Self {
        Self { component: component.to_owned(), ..Self::default() }
    }

    pub(crate) fn configure(
        config: &Config,
        name: &str,
        section: &ComponentConfig,
        services: &Services,
    ) -> Result<Self, ConfigError> {
        let http = http::Grant::configure(config, name, services)?;
        let is_writable = |database: &String| config.database.get(database).is_some_and(|database| database.write);
        Ok(Self {
            component: name.to_owned(),
            allows_changes: http.allows_changes()
                || section.state.is_some()
                || section.mounts.iter().any(|mount| mount.write)
                || section.databases.iter().any(is_writable),
            env: env::configure(config, name, section)?,
            calls: section.calls.clone(),
            limits: section.limits,
            files: files::Grant::configure(config, name, section, services)?,
            http,
            sql: sql::Grant::configure(config, name, section, services)?,
            state: state::Grant::configure(config, name, section, services)?,
        })
    }

    pub(crate) fn has_calls(&self) -> bool {
        !self.calls.is_empty()
    }

    /// The values that must never leave the host.
    pub(crate) fn secret_values(&self) -> impl Iterator<Item = &str> {
        self.http.secret_values()
    }

    pub(crate) fn prepare(
        self: &Arc<Self>,
        wasi: &mut WasiCtxBuilder,
        budget: &Budget,
        trail: &Trail,
    ) -> Result<Access, ToolError> {
        wasi.envs(&self.env);
        Ok(Access { files: files::Access::new(self)?, http: http::Access::new(self, budget, trail) })
    }

    /// The `limits` line with `raised` in it. It repeats the component's other limits, so that pasting it lifts none.
    fn limits_line(&self, raised: Limits) -> String {
        limits::line_for(&raised.or(self.limits))
    }

    /// `line` with this component's section before it, as [`Trail::refuse`] takes it.
    pub(crate) fn setting(&self, line: impl std::fmt::Display) -> String {
        snippet::section("component", &self.component, line)
    }
}
