//! Calling a plain component's function.

use std::sync::Arc;

use serde_json::Value;
use toolcell_core::repair::invalid;
use toolcell_core::{ToolError, ToolOutput};
use wasmtime::Store;
use wasmtime::component::types::ComponentItem;
use wasmtime::component::{ComponentExportIndex, Instance, Val};

use super::bulk::Bulk;
use super::shape::{Shape, Signature, Unsupported};
use super::to_json::Json;
use super::{from_json, schema};
use crate::call::CallState;
use crate::capability::Capabilities;
use crate::component::code::Code;
use crate::component::listing::Export;
use crate::failure::{internal, too_large};
use crate::large::{LARGE_BYTES, offload, reserve_for_result};
use crate::sandbox::GuestEntry;

#[derive(Clone)]
pub(in crate::component) struct Function {
    index: ComponentExportIndex,
    pub(super) signature: Arc<Signature>,
}

impl Function {
    pub(in crate::component) fn find(code: &Code, export: &Export) -> Result<Self, Unsupported> {
        if export.function.starts_with('[') {
            return Err(Unsupported::Method);
        }
        let component = code.component();
        let interface = export.interface.as_deref().and_then(|name| component.get_export_index(None, name));
        match component.get_export(interface.as_ref(), &*export.function) {
            Some((ComponentItem::ComponentFunc(ty), index)) => {
                Ok(Self { index, signature: Arc::new(Signature::of(&ty)?) })
            }
            _ => Err(Unsupported::NotExported),
        }
    }

    pub(in crate::component) fn call(
        self,
        tool: &str,
        mut arguments: Value,
    ) -> Result<impl GuestEntry<Output = ToolOutput> + use<>, ToolError> {
        if let Some(bulk) = Bulk::of(&self.signature, &mut arguments) {
            return Ok(CallFunction { function: self, arguments: Arguments::Bulk(bulk) });
        }
        let mut faults = Vec::new();
        let converted = from_json::fields(&self.signature.parameters, arguments);
        let arguments = converted
            .filter_map(|value| value.map_err(|fault| faults.push(format!("{} {}", fault.path, fault.message))).ok())
            .collect();
        if faults.is_empty() {
            Ok(CallFunction { function: self, arguments: Arguments::Values(arguments) })
        } else {
            Err(invalid(tool, &faults.join("; ")))
        }
    }
}

struct CallFunction {
    function: Function,
    arguments: Arguments,
}

enum Arguments {
    Bulk(Bulk),
    Values(Vec<Val>),
}

impl GuestEntry for CallFunction {
    type Output = ToolOutput;

    /// Unless it passes in bulk, every part of a value, down to each byte of a list, is a whole `Val`.
    fn inflation(&self) -> u64 {
        match (&self.arguments, self.function.signature.success()) {
            (Arguments::Bulk(_), _) | (_, None | Some(Shape::String)) => 2,
            _ => size_of::<Val>() as u64,
        }
    }

    async fn run(
        self,
        store: &mut Store<Capabilities>,
        instance: Instance,
    ) -> wasmtime::Result<Result<ToolOutput, ToolError>> {
        let Function { index, signature } = self.function;
        let function =
            instance.get_func(&mut *store, index).ok_or_else(|| wasmtime::format_err!("an export is missing"))?;
        let arguments = match self.arguments {
            Arguments::Bulk(bulk) => return bulk.run(store, function).await,
            Arguments::Values(values) => values,
        };
        let mut results: Vec<_> = signature.result.iter().map(|_| Val::Bool(false)).collect();
        function.call_async(&mut *store, &arguments, &mut results).await?;
        drop(arguments);

        let call = store.data().call.clone();
        Ok(match (&signature.result, results.pop()) {
            (Some(Shape::Result { err, .. }), Some(Val::Result(Err(value)))) => match err.as_deref().zip(value) {
                Some((shape, value)) => {
                    output(shape, *value, &call).await.and_then(|said| Err(ToolError::new(text_of(&said))))
                }
                None => Err(ToolError::new("")),
            },
            (Some(Shape::Result { ok: Some(shape), .. }), Some(Val::Result(Ok(Some(value))))) => {
                output(shape, *value, &call).await
            }
            (Some(Shape::Result { .. }) | None, _) | (_, None) => Ok("ok".into()),
            (Some(shape), Some(value)) => output(shape, value, &call).await,
        })
    }
}

async fn output(shape: &Shape, value: Val, call: &CallState) -> Result<ToolOutput, ToolError> {
    let limit = call.budget().output;
    let json = match value {
        Val::String(text) => return Ok(text.into()),
        value => serde_json::to_string(&Json(shape, &value)).map_err(internal)?,
    };
    if !json.starts_with('"') && json.len() as u64 > limit {
        return Err(too_large(limit));
    }
    let reserved = reserve_for_result(&json).await;
    call.log().result_memory = reserved;
    let is_large = json.len() > LARGE_BYTES;
    let (parsed, json) =
        offload(is_large, move || Ok((serde_json::from_str::<Value>(&json).map_err(internal)?, json))).await?;
    let mut output = ToolOutput::from(parsed.as_str().map_or(json, str::to_owned));
    // A float that is not finite is a string, but its tool's output schema promises a value all the same.
    let is_text = parsed.is_null() || (parsed.is_string() && !schema::is_always_structured(shape));
    output.structured = (!is_text).then_some(parsed);
    Ok(output)
}

fn text_of(output: &ToolOutput) -> &str {
    output.content.first().and_then(|block| block.as_text()).unwrap_or_default()
}
