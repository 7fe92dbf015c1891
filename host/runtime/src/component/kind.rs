//! The ways in which a component can offer tools. Each kind is a module beside this one, and this file only lists them.

use std::fmt::Display;
use std::sync::Arc;

use parking_lot::RwLock;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolcell_core::{ToolError, ToolOutput};

use super::code::Code;
use super::listing::{Listing, Offer};
use super::{command, plain, sdk};
use crate::error::{LoadError, MEND_THE_TOOL};
use crate::large::{IsLarge, offload};
use crate::sandbox::Run;
use crate::schemas::Schemas;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) enum Kind {
    /// It exports `toolcell:tool/provider`, and lists its own tools.
    Sdk,
    /// Each function that it exports is a tool.
    Plain,
    /// It has a `main`, and no other tool.
    Command,
}

/// One tool of a component, ready to run.
pub(crate) struct Callable {
    pub(crate) schemas: Arc<Schemas>,
    name: String,
    /// Optimised code takes the place of quick code here. A call keeps the code that it began with.
    target: RwLock<(Code, Function)>,
}

#[derive(Clone)]
enum Function {
    Sdk(sdk::Provider),
    Plain(plain::Function),
    Command(command::Main),
}

impl Kind {
    pub(super) fn detect(code: &Code) -> Self {
        if sdk::is_exported(code) {
            Self::Sdk
        } else if command::Main::find(code).is_some() && !plain::has_tools(code) {
            Self::Command
        } else {
            Self::Plain
        }
    }

    /// The tools in `code`, which was compiled from `wasm`. It is granted nothing.
    pub(super) async fn list(self, code: &Code, name: &str, wasm: &[u8]) -> Result<Listing, LoadError> {
        match self {
            Self::Sdk => sdk::Provider::find(code)?.list(code, name).await,
            Self::Plain => plain::list(code, wasm),
            Self::Command => Ok(command::list()),
        }
    }

    /// Finds the function behind one of the tools that [`Self::list`] gave.
    pub(super) fn prepare(self, code: &Code, Offer { spec, export, .. }: &Offer) -> Result<Callable, LoadError> {
        let unusable =
            |cause: &dyn Display| LoadError::new(format_args!("the tool {}: {cause}", spec.name), MEND_THE_TOOL);
        let function = match self {
            Self::Sdk => Function::Sdk(sdk::Provider::find(code)?),
            Self::Plain => Function::Plain(plain::Function::find(code, export).map_err(|error| unusable(&error))?),
            Self::Command => Function::Command(command::Main::find(code).ok_or_else(|| unusable(&"it has no `main`"))?),
        };
        let schemas = Arc::new(Schemas::compile(spec).map_err(|error| unusable(&error))?);
        Ok(Callable { schemas, name: spec.name.clone(), target: RwLock::new((code.clone(), function)) })
    }
}

impl Callable {
    /// Makes later calls run the code of `same`, which is this tool from another compiler.
    pub(super) fn switch_to(&self, same: Self) {
        let _old = std::mem::replace(&mut *self.target.write(), same.target.into_inner());
    }

    /// Runs the tool with `arguments`, which have passed its schema.
    pub(crate) async fn run(&self, arguments: Value, run: Run) -> Result<ToolOutput, ToolError> {
        let (name, is_large) = (self.name.clone(), arguments.is_large());
        let (code, function) = self.target.read().clone();
        match function {
            Function::Sdk(provider) => {
                code.run(run, offload(is_large, move || Ok(provider.call(name, arguments))).await?).await
            }
            Function::Plain(function) => {
                code.run(run, offload(is_large, move || function.call(&name, arguments)).await?).await
            }
            Function::Command(main) => {
                let entry = main.call(run.call.request.name.clone(), arguments)?;
                Box::pin(code.run(run, entry)).await
            }
        }
    }
}
