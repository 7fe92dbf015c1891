//! A compiled component, linked and ready to be instantiated.

use std::sync::Arc;

use serde_json::Value;
use toolcell_core::schema::{Schema, SchemaError, summarize};
use toolcell_core::{ErrorKind, ToolError, ToolOutput, ToolSpec};
use wasmtime::component::{Component, InstancePre};

use super::{Offer, plain, sdk};
use crate::cell::{self, Cell, Job};
use crate::large::{IsLarge, offload};
use crate::{Engine, LoadError};

pub(super) struct Code(pub(super) InstancePre<Cell>);

/// A tool's schemas, compiled.
pub(crate) struct Schemas {
    pub(crate) input: Schema,
    pub(crate) output: Option<Schema>,
}

impl Schemas {
    /// The error reads on from the tool's name.
    pub(crate) fn compile(spec: &ToolSpec) -> Result<Self, String> {
        let fault = |side: &str, error: SchemaError| format!("its {side} schema {error}");
        Ok(Self {
            input: Schema::for_input(&spec.input_schema).map_err(|error| fault("input", error))?,
            output: spec.output_schema.as_ref().map(Schema::new).transpose().map_err(|error| fault("output", error))?,
        })
    }

    pub(crate) fn check_output(&self, output: &ToolOutput) -> Result<(), ToolError> {
        let fault = match (&self.output, &output.structured) {
            (None, _) => return Ok(()),
            (Some(schema), Some(value)) if schema.accepts(value) => return Ok(()),
            (Some(schema), Some(value)) => summarize(&schema.violations(value)),
            (Some(_), None) => "it has no structured value".to_owned(),
        };
        Err(ToolError::of_kind(ErrorKind::InvalidOutput, format!("The tool's result breaks its own schema: {fault}."))
            .suggestion("This is a fault in the tool. Try other arguments or another tool, or tell the user."))
    }
}

/// One tool of a component, ready to run.
pub(crate) struct Callable {
    pub(crate) schemas: Arc<Schemas>,
    name: String,
    code: InstancePre<Cell>,
    entry: Entry,
}

enum Entry {
    Sdk(sdk::Provider),
    Plain(Arc<plain::Function>),
}

impl Code {
    pub(super) fn link(engine: &Engine, component: &Component) -> Result<Self, LoadError> {
        let code = engine.0.linker.instantiate_pre(component).map_err(|error| {
            LoadError::new(
                format_args!("it imports something that toolcell does not have: {error:#}"),
                "Use only WASI 0.2, wasi:http, wasi:config and toolcell:tool, or compose it with what it needs.",
            )
        })?;
        if let Err(error) = component.initialize_copy_on_write_image() {
            tracing::debug!("a memory image could not be made ahead of the first call: {error:#}");
        }
        Ok(Self(code))
    }

    pub(super) fn component(&self) -> &Component {
        self.0.component()
    }

    pub(super) fn imports(&self) -> Vec<String> {
        self.component().component_type().imports(self.0.engine()).map(|(name, _)| name.to_owned()).collect()
    }

    pub(super) fn callables(&self, offers: &[Offer]) -> Result<Vec<Callable>, LoadError> {
        let provider = sdk::Provider::find(self)?;
        let callable = |Offer { spec, export }: &Offer| {
            let entry = match export {
                Some(export) => plain::Function::find(self, export).map(Arc::new).map(Entry::Plain)?,
                None => provider.map(Entry::Sdk).ok_or("it is not exported")?,
            };
            Ok(Callable {
                schemas: Arc::new(Schemas::compile(spec)?),
                name: spec.name.clone(),
                code: self.0.clone(),
                entry,
            })
        };
        let named = |offer: &Offer, fault: String| {
            LoadError::new(format_args!("the tool {}: {fault}", offer.spec.name), "Mend the tool and build it again.")
        };
        offers.iter().map(|offer| callable(offer).map_err(|fault| named(offer, fault))).collect()
    }
}

impl Callable {
    /// Runs the tool with `arguments`, which have passed its schema.
    pub(crate) async fn run(&self, engine: &Engine, arguments: Value, job: Job) -> Result<ToolOutput, ToolError> {
        let (code, name, is_large) = (self.code.clone(), self.name.clone(), arguments.is_large());
        match &self.entry {
            &Entry::Sdk(provider) => {
                let call = offload(is_large, move || Ok(provider.call(&name, arguments))).await?;
                cell::run(engine, code, job, call).await
            }
            Entry::Plain(function) => {
                let function = function.clone();
                let call = offload(is_large, move || function.call(&name, arguments)).await?;
                cell::run(engine, code, job, call).await
            }
        }
    }
}
