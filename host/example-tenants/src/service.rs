//! One host for each tenant, on one engine. They share compiled code, threads and the caps on calls and memory, and
//! nothing else.

use std::collections::HashMap;
use std::sync::Arc;

use axum::extract::{Path, State};
use axum::http::header::AUTHORIZATION;
use axum::http::{HeaderMap, StatusCode};
use axum::routing::{get, post};
use axum::{Json, Router};
use toolcell::config::{CallerConfig, ComponentConfig, Rate};
use toolcell::{Arguments, Engine, Host, ToolCall, ToolResult, ToolSpec, Toolbox};

pub(crate) struct Tenant {
    pub(crate) name: &'static str,
    pub(crate) token: String,
    /// A pattern for the tools that it may use.
    pub(crate) allow: &'static str,
    pub(crate) rate: Rate,
    /// The bytes that `memory.wasm` may keep for it.
    pub(crate) state: u64,
}

type Hosts = Arc<HashMap<&'static str, Host>>;

pub(crate) async fn app(
    engine: &Engine,
    tools: &std::path::Path,
    tenants: impl IntoIterator<Item = Tenant>,
) -> Result<Router, toolcell::Error> {
    let mut hosts = HashMap::new();
    for Tenant { name, token, allow, rate, state } in tenants {
        let host = Host::builder()
            .engine(engine.clone())
            .tools_dir(tools)
            .caller(name, CallerConfig::default().token(token).allow(allow).rate(rate))
            .component("memory", ComponentConfig::default().state(state));
        hosts.insert(name, host.build().await?);
    }
    let routes = Router::new().route("/{tenant}/tools", get(list)).route("/{tenant}/tools/{tool}", post(call));
    Ok(routes.with_state(Arc::new(hosts)))
}

async fn list(
    State(hosts): State<Hosts>,
    Path(tenant): Path<String>,
    headers: HeaderMap,
) -> Result<Json<Vec<ToolSpec>>, StatusCode> {
    let (host, caller) = sign_in(&hosts, &tenant, &headers).ok_or(StatusCode::UNAUTHORIZED)?;
    Ok(Json(host.tools_for(Some(&caller))))
}

/// A client that hangs up drops this future, which stops the guest.
async fn call(
    State(hosts): State<Hosts>,
    Path((tenant, tool)): Path<(String, String)>,
    headers: HeaderMap,
    arguments: String,
) -> Result<Json<ToolResult>, StatusCode> {
    let (host, caller) = sign_in(&hosts, &tenant, &headers).ok_or(StatusCode::UNAUTHORIZED)?;
    Ok(Json(host.execute(ToolCall::new(tool, Arguments::Text(arguments)).caller(caller)).await))
}

fn sign_in<'a>(hosts: &'a Hosts, tenant: &str, headers: &HeaderMap) -> Option<(&'a Host, String)> {
    let token = headers.get(AUTHORIZATION)?.to_str().ok()?.strip_prefix("Bearer ")?;
    let host = hosts.get(tenant)?;
    Some((host, host.authenticate(token)?))
}
