//! Finding a call's tool. One that the caller may not use looks the same as one that does not exist.

use std::sync::Arc;

use toolcell_core::text::{list, nearest};
use toolcell_core::{ErrorKind, ToolCall, ToolError};

use crate::Host;
use crate::catalog::{Catalog, Tool};
use crate::cell::Trail;

/// The present catalog, or a later one if `name` may belong to a file that is still compiling.
pub(super) async fn catalog_with(host: &Host, name: &str) -> Arc<Catalog> {
    let is_settled = |catalog: &Catalog| catalog.stock.loading == 0 || catalog.get(name).is_some();
    let present = host.catalog();
    if is_settled(&present) { present } else { host.catalog_once(is_settled).await.unwrap_or(present) }
}

pub(super) fn tool<'a>(catalog: &'a Catalog, call: &ToolCall, trail: &Trail) -> Result<&'a Tool, ToolError> {
    let caller = call.caller.as_deref();
    let found = catalog.get(&call.name).filter(|tool| catalog.policy.permits(caller, &tool.names));
    found.ok_or_else(|| {
        catalog.explain_absence(&call.name, caller, trail);
        unknown(&call.name, &catalog.visible_to(caller).collect::<Vec<_>>())
    })
}

fn unknown(name: &str, tools: &[&Tool]) -> ToolError {
    let names = || tools.iter().map(|tool| tool.spec.name.as_str());
    let namesakes: Vec<_> = tools.iter().filter(|tool| tool.names.bare == name).map(|tool| &tool.spec.name).collect();
    // Some models put a namespace first, as in `functions.get_weather`.
    let last_part = name.rsplit(['.', ':', '/']).next().unwrap_or(name);
    let suggestion = match nearest(last_part, names()) {
        _ if tools.is_empty() => "There are no tools to call.".to_owned(),
        _ if !namesakes.is_empty() => format!("Several tools have that name. Call {}.", list(namesakes, "or")),
        Some(meant) => format!("Did you mean {meant}? The tools are {}.", list(names(), "and")),
        None => format!("The tools are {}.", list(names(), "and")),
    };
    ToolError::of_kind(ErrorKind::UnknownTool, format!("There is no tool named {name:?}.")).suggestion(suggestion)
}
