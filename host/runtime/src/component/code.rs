//! A compiled component, linked and ready to be instantiated.

use std::sync::Arc;

use tokio::sync::OnceCell;
use toolcell_core::ToolError;
use wasmtime::Module;
use wasmtime::component::Component;

use super::parts::LIBRARY_PREFIX;
use crate::error::LoadError;
use crate::sandbox::settings::Tier;
use crate::sandbox::{Backend, GuestEntry, Linked, Run, Sandbox};

#[derive(Clone)]
pub(super) struct Code(Arc<Shared>);

struct Shared {
    linked: Arc<Linked>,
    tier: Tier,
    /// Held so that other components find them.
    _libraries: Vec<Arc<Library>>,
}

/// A core module that components share.
pub(super) struct Library {
    pub(super) import: String,
    pub(super) module: OnceCell<Module>,
}

impl Code {
    pub(super) fn link(
        sandbox: Arc<Sandbox>,
        backend: &Backend,
        component: &Component,
        libraries: Vec<Arc<Library>>,
    ) -> Result<Self, LoadError> {
        let modules = libraries.iter().filter_map(|it| Some((it.import.clone(), it.module.get()?.clone())));
        let linked = Linked::new(sandbox, backend, component, modules.collect()).map_err(|error| {
            LoadError::new(
                format_args!("it imports something that toolcell does not have: {error:#}"),
                "Use only WASI 0.2, wasi:http, wasi:config and toolcell:tool, or compose it with what it needs.",
            )
        })?;
        if let Err(error) = component.initialize_copy_on_write_image() {
            tracing::debug!("a memory image could not be made ahead of the first call: {error:#}");
        }
        Ok(Self(Arc::new(Shared { linked: Arc::new(linked), tier: backend.tier, _libraries: libraries })))
    }

    pub(super) fn component(&self) -> &Component {
        self.0.linked.component()
    }

    pub(super) fn tier(&self) -> Tier {
        self.0.tier
    }

    /// What its file imports.
    pub(super) fn imports(&self) -> Vec<String> {
        let (ty, engine) = (self.component().component_type(), self.component().engine());
        ty.imports(engine).map(|(name, _)| name.to_owned()).filter(|name| !name.starts_with(LIBRARY_PREFIX)).collect()
    }

    pub(super) fn exports(&self) -> Vec<String> {
        self.component().component_type().exports(self.component().engine()).map(|(name, _)| name.to_owned()).collect()
    }

    pub(super) async fn run<E: GuestEntry>(&self, run: Run, entry: E) -> Result<E::Output, ToolError> {
        self.0.linked.run(run, entry).await
    }
}
