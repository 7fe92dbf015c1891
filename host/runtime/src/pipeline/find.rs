//! Finding a call's tool. One that the caller may not use looks the same as one that does not exist.

use toolcell_core::text::{list, nearest};
use toolcell_core::{ErrorKind, ToolCall, ToolError};

use super::Passage;
use crate::catalog::{Catalog, Tool};
use crate::cell::Trail;

/// Moves `passage` on to a later catalog, if a call of `name` may need a file that is still loading. Says whether it did.
pub(super) async fn wait_for_files(passage: &mut Passage<'_>, name: &str) -> Result<bool, ToolError> {
    let caller = passage.call.caller.as_deref();
    if passage.parent.is_some() || !passage.catalog.is_awaiting(name, caller) {
        return Ok(false);
    }
    let usual = passage.catalog.get_for(name, caller).map_or(&passage.catalog.policy.budget, |tool| &tool.budget);
    let limit = passage.budget(usual).timeout;
    let ready = passage.host.catalog_once(|catalog| !catalog.is_awaiting(name, caller));
    let later = tokio::time::timeout(limit, ready).await.map_err(|_| {
        let waited = humantime::format_duration(limit);
        let message = format!("Nothing ran: after {waited}, tools that this call may need were still loading.");
        ToolError::of_kind(ErrorKind::Timeout, message).suggestion("Try again shortly.").retryable()
    })?;
    Ok(later.map(|later| passage.adopt(later)).is_some())
}

pub(super) fn tool<'a>(catalog: &'a Catalog, call: &ToolCall, trail: &Trail) -> Result<&'a Tool, ToolError> {
    let caller = call.caller.as_deref();
    catalog.get_for(&call.name, caller).ok_or_else(|| {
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
