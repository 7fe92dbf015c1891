//! Components that export `toolcell:tool/provider`.

mod output;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use toolcell_core::limits::Budget;
use toolcell_core::redact::Redactor;
use toolcell_core::text::shorten;
use toolcell_core::{Hints, ToolError, ToolOutput, ToolSpec, names};
use wasmtime::Store;
use wasmtime::component::{ComponentExportIndex, Instance};

pub(crate) use self::output::to_wit_output;
use super::Offer;
use super::code::Code;
use crate::bindings::types;
use crate::capability::Grants;
use crate::cell::{self, Cell, Deadline, Errand, Job, Trail};
use crate::large::{LARGE_BYTES, offload, reserve_for_result};
use crate::{Engine, LoadError};

const PROVIDER: &str = "toolcell:tool/provider@1.0.0";
const MEND: &str = "Mend the tool and build it again.";

/// The list is cached by content, so it cannot depend on any one config's limits.
const LISTING: Budget =
    Budget { fuel: 2_000_000_000, timeout: Duration::from_secs(10), output: 4 << 20, ..Budget::DEFAULT };

#[derive(Clone, Copy)]
pub(super) struct Provider {
    list: ComponentExportIndex,
    call: ComponentExportIndex,
}

impl Provider {
    pub(super) fn find(code: &Code) -> Result<Option<Self>, LoadError> {
        let component = code.component();
        let provider = component.get_export_index(None, PROVIDER).and_then(|interface| {
            let function = |name| component.get_export_index(Some(&interface), name);
            Some(Self { list: function("list-tools")?, call: function("call-tool")? })
        });
        let exports = component.component_type();
        let other =
            exports.exports(code.0.engine()).map(|(name, _)| name).find(|name| name.starts_with("toolcell:tool/"));
        match (provider, other) {
            (None, Some(other)) => Err(LoadError::new(
                format_args!("it exports {other}, which is not the whole of {PROVIDER}"),
                "Build it against this version's WIT, or upgrade toolcell.",
            )),
            _ => Ok(provider),
        }
    }

    /// Asks the guest for its tools, with nothing granted.
    pub(super) async fn list(self, engine: &Engine, code: &Code, name: &str) -> Result<Vec<Offer>, LoadError> {
        let trail = Trail::default();
        let job = Job {
            budget: LISTING,
            deadline: Deadline::after(LISTING.timeout),
            trail: trail.clone(),
            grants: Arc::new(Grants::nothing(name)),
            scope: None,
            permit: None,
        };
        let listed = cell::run(engine, code.0.clone(), job, List(self.list)).await;
        trail.log(&toolcell_core::text::one_line(name), &Redactor::default());
        let specs = listed.map_err(|error| LoadError {
            kind: Some(error.kind),
            ..LoadError::new(format_args!("listing its tools ended in {}: {}", error.kind, error.message), MEND)
        })?;
        if specs.is_empty() {
            return Err(LoadError::new("it lists no tools", "Name them in `export!` and build it again."));
        }

        let mut seen = HashSet::new();
        let offer = |spec: types::Spec| {
            let name = shorten(&spec.name, 80).into_owned();
            let read =
                if seen.insert(spec.name.clone()) { read_spec(spec) } else { Err("it is listed twice".to_owned()) };
            let spec = read.map_err(|fault| LoadError::new(format_args!("the tool {name:?}: {fault}"), MEND))?;
            Ok(Offer { spec, export: None })
        };
        specs.into_iter().map(offer).collect()
    }

    pub(super) fn call(self, name: &str, arguments: Value) -> impl Errand<Output = ToolOutput> + use<> {
        let arguments = serde_json::to_string(&arguments).unwrap_or_default();
        Call(self.call, types::Call { name: name.to_owned(), arguments, meta: None })
    }
}

fn read_spec(spec: types::Spec) -> Result<ToolSpec, String> {
    if !names::is_valid(&spec.name) {
        return Err(names::RULE.to_owned());
    }
    let parse = |text: &str| serde_json::from_str(text).map_err(|error| format!("a schema is not JSON: {error}"));
    let mut hints = Hints::default();
    types::Hints {
        read_only: hints.read_only,
        destructive: hints.destructive,
        idempotent: hints.idempotent,
        open_world: hints.open_world,
    } = spec.hints;
    let mut read = ToolSpec::new(spec.name, spec.description, parse(&spec.input_schema)?).hints(hints);
    read.output_schema = spec.output_schema.as_deref().map(parse).transpose()?;
    Ok(read)
}

struct List(ComponentExportIndex);

impl Errand for List {
    type Output = Vec<types::Spec>;

    async fn run(
        self,
        store: &mut Store<Cell>,
        instance: Instance,
    ) -> wasmtime::Result<Result<Self::Output, ToolError>> {
        let (specs,) = instance.get_typed_func(&mut *store, self.0)?.call_async(store, ()).await?;
        Ok(Ok(specs))
    }
}

struct Call(ComponentExportIndex, types::Call);

impl Errand for Call {
    type Output = ToolOutput;

    async fn run(self, store: &mut Store<Cell>, instance: Instance) -> wasmtime::Result<Result<ToolOutput, ToolError>> {
        let (answer,): (Result<types::Output, types::Error>,) =
            instance.get_typed_func(&mut *store, self.0)?.call_async(&mut *store, (self.1,)).await?;
        let limit = store.data().budget.output;
        let json = answer.as_ref().ok().and_then(|output| output.structured.as_ref());
        let is_large = json.is_some_and(|json| json.len() > LARGE_BYTES);
        if let Some(json) = json
            && let Some(memory) = reserve_for_result(json).await
        {
            store.data().trail.hold(memory);
        }
        Ok(offload(is_large, move || output::from_wit_answer(answer, limit)).await)
    }
}
