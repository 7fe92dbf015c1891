//! Components that know nothing of toolcell: each exported function is a tool.

mod bulk;
mod describe;
mod docs;
mod from_json;
mod function;
mod schema;
mod shape;
mod to_json;

use toolcell_core::ToolSpec;
use toolcell_core::names::{make_valid, snake_case};
use toolcell_core::text::list as prose_list;
use wasmtime::component::types::ComponentItem;

pub(super) use self::describe::describe;
pub(super) use self::docs::Docs;
pub(super) use self::function::Function;
use self::shape::Unsupported;
use super::code::Code;
use super::listing::{Export, Listing, Offer};
use crate::error::LoadError;
use crate::schemas::Schemas;

fn is_added_by_toolchain(export: &Export) -> bool {
    match export.interface.as_deref() {
        Some(interface) => interface.starts_with("wasi:") || (interface == "exports" && export.function == "init"),
        None => matches!(&*export.function, "wizer-initialize" | "wizer-resume" | "wizer-init"),
    }
}

pub(super) fn has_tools(code: &Code) -> bool {
    exports(code).iter().any(|export| !is_added_by_toolchain(export) && spec(code, export).is_ok())
}

pub(super) fn list(code: &Code, wasm: &[u8]) -> Result<Listing, LoadError> {
    let docs = Docs::from_component(wasm);
    let exports = exports(code);
    let mut interfaces = exports.iter().filter_map(|export| export.interface.as_deref());
    let is_server = interfaces.any(|name| name.starts_with("wasi:http/incoming-handler"));
    let mut listing = Listing::default();
    for mut export in exports.into_iter().filter(|export| !is_added_by_toolchain(export)) {
        export.comment = docs.comment(&export).map(str::to_owned);
        match spec(code, &export) {
            Ok(spec) => listing.offers.push(Offer { spec, export, is_described: false }),
            Err(fault) => listing.warnings.push(format!("{} is skipped: {fault}", export.function)),
        }
    }
    match (listing.offers.is_empty(), is_server) {
        (false, _) => Ok(listing),
        (true, true) => Err(LoadError::new(
            "it is an HTTP server, with a request handler and no functions to call",
            r#"Build it as a library (`crate-type = ["cdylib"]`) that exports its tools."#,
        )),
        (true, false) if listing.warnings.is_empty() => {
            Err(LoadError::new("it exports no functions", "Export at least one and build it again."))
        }
        (true, false) => Err(LoadError::new(
            format_args!("none of its functions can be a tool: {}", prose_list(listing.warnings, "and")),
            "Export a function whose types JSON can carry.",
        )),
    }
}

fn exports(code: &Code) -> Vec<Export> {
    let engine = code.component().engine();
    let export = |interface: Option<&str>, function: &str| Export {
        interface: interface.map(str::to_owned),
        function: function.to_owned(),
        comment: None,
    };
    let mut found = Vec::new();
    for (name, item) in code.component().component_type().exports(engine) {
        match item.ty {
            ComponentItem::ComponentFunc(_) => found.push(export(None, name)),
            ComponentItem::ComponentInstance(interface) => {
                let functions =
                    interface.exports(engine).filter(|(_, item)| matches!(item.ty, ComponentItem::ComponentFunc(_)));
                found.extend(functions.map(|(function, _)| export(Some(name), function)));
            }
            _ => {}
        }
    }
    found
}

fn spec(code: &Code, export: &Export) -> Result<ToolSpec, Unsupported> {
    let signature = &Function::find(code, export)?.signature;
    let name = make_valid(&snake_case(&export.function));
    let mut spec = ToolSpec::new(&name, format!("{name}{signature}"), schema::input(signature));
    spec.output_schema = schema::output(signature);
    Schemas::compile(&spec)?;
    Ok(spec)
}
