//! A compiled component, linked and ready to be instantiated.

use std::sync::Arc;

use toolcell_core::ToolError;
use wasmtime::component::{Component, InstancePre};

use crate::capability::Capabilities;
use crate::error::LoadError;
use crate::sandbox::{GuestEntry, Run, Sandbox};

#[derive(Clone)]
pub(super) struct Code {
    sandbox: Arc<Sandbox>,
    linked: InstancePre<Capabilities>,
}

impl Code {
    pub(super) fn link(sandbox: Arc<Sandbox>, component: &Component) -> Result<Self, LoadError> {
        let linked = sandbox.linker.instantiate_pre(component).map_err(|error| {
            LoadError::new(
                format_args!("it imports something that toolcell does not have: {error:#}"),
                "Use only WASI 0.2, wasi:http, wasi:config and toolcell:tool, or compose it with what it needs.",
            )
        })?;
        if let Err(error) = component.initialize_copy_on_write_image() {
            tracing::debug!("a memory image could not be made ahead of the first call: {error:#}");
        }
        Ok(Self { sandbox, linked })
    }

    pub(super) fn component(&self) -> &Component {
        self.linked.component()
    }

    pub(super) fn imports(&self) -> Vec<String> {
        self.component().component_type().imports(&self.sandbox.wasm).map(|(name, _)| name.to_owned()).collect()
    }

    pub(super) fn exports(&self) -> Vec<String> {
        self.component().component_type().exports(&self.sandbox.wasm).map(|(name, _)| name.to_owned()).collect()
    }

    pub(super) async fn run<E: GuestEntry>(&self, run: Run, entry: E) -> Result<E::Output, ToolError> {
        self.sandbox.run(self.linked.clone(), run, entry).await
    }
}
