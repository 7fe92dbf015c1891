//! Finding a call's tool. One that the caller may not use looks the same as one that does not exist.

use std::sync::Arc;

use tokio::sync::watch;
use toolcell_core::names::FIND_TOOLS;
use toolcell_core::text::{list, nearest};
use toolcell_core::{ErrorKind, ToolError};

use super::pending::PendingCall;
use crate::call::CallState;
use crate::catalog::{Catalog, Tool};
use crate::failure::still_loading;

/// Waits for the loading files that a call of `name` may need. Says whether `pending` has a new catalog.
pub(super) async fn wait_for_files(
    pending: &mut PendingCall,
    name: &str,
    catalogs: &watch::Receiver<Arc<Catalog>>,
) -> Result<bool, ToolError> {
    let caller = pending.call.caller();
    if pending.call.parent.is_some() || !pending.catalog.is_awaiting(name, caller) {
        return Ok(false);
    }
    let usual = pending.catalog.get_for(name, caller).map_or(&pending.catalog.policy.budget, |tool| &tool.budget);
    let (limit, mut catalogs) = (pending.budget(usual).timeout, catalogs.clone());
    let later = tokio::time::timeout(limit, catalogs.wait_for(|it| !it.is_awaiting(name, caller)))
        .await
        .map_err(|_| still_loading(limit))?;
    Ok(later.map(|later| pending.switch_to(later.clone())).is_ok())
}

pub(super) fn tool<'a>(catalog: &'a Catalog, call: &CallState) -> Result<&'a Tool, ToolError> {
    let (name, caller) = (&call.request.name, call.caller());
    catalog.get_for(name, caller).ok_or_else(|| {
        catalog.explain_absence(name, caller, &mut call.log());
        unknown(name, &catalog.visible_to(caller).collect::<Vec<_>>(), catalog.has_search())
    })
}

fn unknown(name: &str, tools: &[&Tool], has_search: bool) -> ToolError {
    let names = || tools.iter().map(|tool| tool.spec.name.as_str());
    let namesakes: Vec<_> = tools.iter().filter(|tool| tool.names.bare == name).map(|tool| &tool.spec.name).collect();
    // Some models put a namespace first, as in `functions.get_weather`.
    let last_part = name.rsplit(['.', ':', '/']).next().unwrap_or(name);
    let others = || match has_search {
        true => format!("Search the tools with {FIND_TOOLS}."),
        false => format!("The tools are {}.", list(names(), "and")),
    };
    let suggestion = match nearest(last_part, names()) {
        _ if tools.is_empty() => "There are no tools to call.".to_owned(),
        _ if !namesakes.is_empty() => format!("Several tools have that name. Call {}.", list(namesakes, "or")),
        Some(meant) => format!("Did you mean {meant}? {}", others()),
        None => others(),
    };
    ToolError::of_kind(ErrorKind::UnknownTool, format!("There is no tool named {name:?}.")).suggestion(suggestion)
}
