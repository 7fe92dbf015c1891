//! The HTTP routes, and their middleware.

mod accept;
mod access;
mod answer;
mod api;
mod body;
mod listener;
mod mcp;
#[cfg(test)]
mod no_tools;
mod openapi;
mod origins;
mod refusal;
mod respond;
mod stateless;

use std::sync::Arc;

use axum::Router;
use axum::extract::{DefaultBodyLimit, State};
use axum::middleware::{from_fn_with_state, map_response_with_state};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, get, on, post};
use http::header::{CONNECTION, CONTENT_TYPE};
use http::{HeaderValue, StatusCode};
use toolcell_core::Toolbox;

pub(crate) use self::access::Access;
pub(crate) use self::listener::listen;
use self::mcp::Endpoint;
pub(crate) use self::origins::AllowedOrigins;
use self::refusal::Refusal;
use crate::metrics;
use crate::shared::Shared;

pub(crate) fn router(shared: &Arc<Shared>, access: &Arc<Access>) -> Router {
    let mcp_methods = MethodFilter::GET.or(MethodFilter::POST).or(MethodFilter::DELETE);
    let mcp = on(mcp_methods, Endpoint::handle).with_state(Endpoint::new(shared.clone()));
    Router::new()
        .route("/mcp", mcp.clone())
        .route("/mcp/", mcp)
        .route("/v1/tools", get(api::list))
        .route("/v1/tools/{name}/call", post(api::call))
        .route("/v1/answer", post(answer::answer))
        .route("/openapi.json", get(openapi::document))
        .route("/metrics", get(render_metrics))
        .fallback(async || Refusal::new(StatusCode::NOT_FOUND, "MCP is at /mcp, and /openapi.json lists the rest."))
        .method_not_allowed_fallback(async || Refusal::new(StatusCode::METHOD_NOT_ALLOWED, "See the Allow header."))
        .layer(DefaultBodyLimit::disable())
        .layer(from_fn_with_state(shared.clone(), body::read_whole))
        .layer(from_fn_with_state(access.clone(), access::guard))
        // Probes carry no token, and name the server by whatever address they were given.
        .route("/healthz", get("ok\n"))
        .route("/readyz", get(readiness))
        .layer(map_response_with_state(shared.clone(), close_when_stopping))
        .with_state(shared.clone())
}

async fn readiness(State(shared): State<Arc<Shared>>) -> Result<&'static str, Refusal> {
    if shared.shutdown.unready.is_cancelled() {
        Err(Refusal::unavailable("The server is shutting down."))
    } else if !shared.tools.has_loaded() {
        Err(Refusal::unavailable("Tools are still loading."))
    } else {
        Ok("ok\n")
    }
}

async fn render_metrics(State(shared): State<Arc<Shared>>) -> impl IntoResponse {
    let page = shared.tools.metrics.render(shared.tools.status());
    page.map(|page| ([(CONTENT_TYPE, metrics::CONTENT_TYPE)], page)).map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)
}

/// Asks clients to close their connections during the drain delay, when closing one loses no request.
async fn close_when_stopping(State(shared): State<Arc<Shared>>, mut response: Response) -> Response {
    if shared.shutdown.unready.is_cancelled() {
        response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
    }
    response
}
