//! Calls of other tools that run side by side. They need the component's `calls` grant.
//!
//! The calls are a turn of their own: one that can change something runs alone, and the host caps how many of the
//! others run at once. [`call_all`] suits most tools, and [`start`] and [`next`] suit one with an event loop.

use std::{collections::HashMap, time::Duration};

use serde::Serialize;

use crate::{
    Reply, Result, ToolError,
    bindings::{HAS_HOST, toolcell::tool::parallel},
    call::to_wit_call,
    error::{from_failure, require_host},
};

/// Runs each tool with its arguments, and gives the results in the same order. Do not use it while calls from [`start`]
/// are running.
///
/// ```
/// # use toolcell_sdk::{Result, json, parallel};
/// fn forecasts(cities: &[&str]) -> Result<Vec<String>> {
///     let calls = cities.iter().map(|city| ("get_weather", json!({"location": city})));
///     parallel::call_all(calls).into_iter().map(|reply| Ok(reply?.text())).collect()
/// }
/// ```
pub fn call_all(calls: impl IntoIterator<Item = (impl AsRef<str>, impl Serialize)>) -> Vec<Result<Reply>> {
    let (mut ids, mut ended) = (Vec::new(), HashMap::new());
    for (tool, arguments) in calls {
        ids.push(loop {
            match start(tool.as_ref(), &arguments).transpose() {
                Some(id) => break id,
                None => ended.extend(next(None)),
            }
        });
    }
    ended.extend(std::iter::from_fn(|| next(None)));
    let lost = || Err(ToolError::new("The host gave no result for the call."));
    ids.into_iter().map(|id| ended.remove(&id?).unwrap_or_else(lost)).collect()
}

/// Starts a call, and gives its id. `None` means that it cannot start yet: wait with [`next`], and try again.
///
/// A call that still runs when your tool returns is cancelled.
pub fn start(tool: &str, arguments: impl Serialize) -> Result<Option<u32>> {
    require_host("parallel")?;
    Ok(parallel::start(&to_wit_call(tool, arguments)?))
}

/// Waits for a call to end, and gives its id and result. It gives `None` after `wait`, or at once if there is neither
/// that nor a call to wait for.
pub fn next(wait: Option<Duration>) -> Option<(u32, Result<Reply>)> {
    let wait_ms = wait.map(|wait| u64::try_from(wait.as_micros().div_ceil(1000)).unwrap_or(u64::MAX));
    let parallel::Ended { id, outcome } = HAS_HOST.then(|| parallel::next(wait_ms))??;
    Some((id, outcome.map(Reply).map_err(from_failure)))
}

/// The names of the tools that both the grant and the caller allow, sorted.
pub fn tools() -> Vec<String> {
    if HAS_HOST { parallel::tools() } else { Vec::new() }
}
