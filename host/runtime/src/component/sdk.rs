//! Components that export `toolcell:tool/provider`.

mod output;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use toolcell_core::limits::Budget;
use toolcell_core::redact::Redactor;
use toolcell_core::text::{one_line, shorten};
use toolcell_core::{Hints, ToolCall, ToolError, ToolOutput, ToolSpec, names};
use wasmtime::Store;
use wasmtime::component::{ComponentExportIndex, Instance};

use super::code::Code;
use super::listing::{Export, Listing, Offer};
use crate::bindings::types;
use crate::call::CallState;
use crate::capability::Capabilities;
use crate::error::{LoadError, MEND_THE_TOOL};
use crate::large::{LARGE_BYTES, offload, reserve_for_result};
use crate::sandbox::{GuestEntry, Run};

const PROVIDER: &str = "toolcell:tool/provider@1.0.0";
const PACKAGE: &str = "toolcell:tool/";

/// The list is cached by content, so it cannot depend on any one config's limits.
const LISTING: Budget =
    Budget { fuel: 2_000_000_000, timeout: Duration::from_secs(10), output: 4 << 20, ..Budget::DEFAULT };

#[derive(Clone, Copy)]
pub(super) struct Provider {
    list: ComponentExportIndex,
    call: ComponentExportIndex,
}

/// Whether `code` exports any version of the SDK's interfaces.
pub(super) fn is_exported(code: &Code) -> bool {
    code.exports().iter().any(|name| name.starts_with(PACKAGE))
}

impl Provider {
    pub(super) fn find(code: &Code) -> Result<Self, LoadError> {
        let component = code.component();
        let provider = component.get_export_index(None, PROVIDER).and_then(|interface| {
            let function = |name| component.get_export_index(Some(&interface), name);
            Some(Self { list: function("list-tools")?, call: function("call-tool")? })
        });
        provider.ok_or_else(|| {
            let other = code.exports().into_iter().find(|name| name.starts_with(PACKAGE)).unwrap_or_default();
            LoadError::new(
                format_args!("it exports {other}, which is not the whole of {PROVIDER}"),
                "Build it against this version's WIT, or upgrade toolcell.",
            )
        })
    }

    /// Asks the guest for its tools, with nothing granted.
    pub(super) async fn list(self, code: &Code, name: &str) -> Result<Listing, LoadError> {
        let call = CallState::new(ToolCall::new(name, Value::Null), None);
        call.start(LISTING, None);
        let listed =
            code.run(Run { call: call.clone(), grants: Arc::default(), permit: None }, ListTools(self.list)).await;
        call.log().report(&one_line(name), &Redactor::default());
        let specs = listed.map_err(|error| LoadError {
            kind: Some(error.kind),
            ..LoadError::new(
                format_args!("listing its tools ended in {}: {}", error.kind, error.message),
                MEND_THE_TOOL,
            )
        })?;
        if specs.is_empty() {
            return Err(LoadError::new("it lists no tools", "Name them in `export!` and build it again."));
        }

        let (mut seen, mut listing) = (HashSet::new(), Listing::default());
        for spec in specs {
            let name = spec.name.clone();
            let fault =
                |fault| LoadError::new(format_args!("the tool {:?}: {fault}", shorten(&name, 80)), MEND_THE_TOOL);
            if !names::is_valid(&name) {
                return Err(fault(names::RULE));
            }
            if !seen.insert(name.clone()) {
                return Err(fault("it is listed twice"));
            }
            match read_spec(spec) {
                Ok(spec) => listing.offers.push(Offer { spec, export: Export::default(), is_described: true }),
                Err(error) => listing.refused.push(format!("the tool {name}: a schema is not JSON: {error}")),
            }
        }
        Ok(listing)
    }

    pub(super) fn call(self, name: String, arguments: Value) -> impl GuestEntry<Output = ToolOutput> {
        let arguments = serde_json::to_string(&arguments).unwrap_or_default();
        CallTool(self.call, types::Call { name, arguments, meta: None })
    }
}

fn read_spec(spec: types::Spec) -> serde_json::Result<ToolSpec> {
    let parse = |text: &str| serde_json::from_str(text);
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

struct ListTools(ComponentExportIndex);

impl GuestEntry for ListTools {
    type Output = Vec<types::Spec>;

    async fn run(
        self,
        store: &mut Store<Capabilities>,
        instance: Instance,
    ) -> wasmtime::Result<Result<Self::Output, ToolError>> {
        let (specs,) = instance.get_typed_func(&mut *store, self.0)?.call_async(store, ()).await?;
        Ok(Ok(specs))
    }
}

struct CallTool(ComponentExportIndex, types::Call);

impl GuestEntry for CallTool {
    type Output = ToolOutput;

    async fn run(
        self,
        store: &mut Store<Capabilities>,
        instance: Instance,
    ) -> wasmtime::Result<Result<ToolOutput, ToolError>> {
        let (answer,): (Result<types::Output, types::Error>,) =
            instance.get_typed_func(&mut *store, self.0)?.call_async(&mut *store, (self.1,)).await?;
        let limit = store.data().call.budget().output;
        let json = answer.as_ref().ok().and_then(|output| output.structured.as_ref());
        let Some(json) = json else { return Ok(output::from_wit_answer(answer, limit)) };
        let (is_large, reserved) = (json.len() > LARGE_BYTES, reserve_for_result(json).await);
        store.data().call.log().result_memory = reserved;
        Ok(offload(is_large, move || output::from_wit_answer(answer, limit)).await)
    }
}
