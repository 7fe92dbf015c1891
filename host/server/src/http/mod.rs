//! The HTTP routes, and the steps that a request takes to reach one.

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

use axum::extract::{DefaultBodyLimit, Request, State};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, get, on, post};
use axum::{Extension, Router};
use http::header::{CONNECTION, CONTENT_TYPE};
use http::{HeaderValue, StatusCode};
use toolcell_core::Toolbox;
use tower::Service;

pub(crate) use self::access::Access;
pub(crate) use self::listener::listen;
use self::mcp::Endpoint;
pub(crate) use self::origins::AllowedOrigins;
use self::refusal::Refusal;
use crate::identity::Identity;
use crate::metrics;
use crate::shared::Shared;

/// Answers requests. Its steps are plain calls, since axum clones and boxes each layer for each request.
pub(crate) struct Routes {
    shared: Arc<Shared>,
    access: Arc<Access>,
    router: Router,
}

impl Routes {
    pub(crate) fn new(shared: &Arc<Shared>, access: &Arc<Access>) -> Arc<Self> {
        Arc::new(Self { shared: shared.clone(), access: access.clone(), router: router(shared) })
    }

    pub(crate) async fn respond(&self, request: Request) -> Response {
        let mut response = if is_open(request.uri().path()) {
            self.route(request).await
        } else {
            access::guard(&self.access, request, |request| self.read_and_route(request)).await
        };
        // Clients are asked to close their connections during the drain delay, when closing one loses no request.
        if self.shared.shutdown.unready.is_cancelled() {
            response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
        }
        response
    }

    async fn read_and_route(&self, mut request: Request) -> Response {
        DefaultBodyLimit::disable().apply(&mut request);
        body::read_whole(&self.shared, request, |request| self.route(request)).await.into_response()
    }

    async fn route(&self, request: Request) -> Response {
        let routed = self.router.clone().call(request);
        let Ok(response) = routed.await;
        response
    }
}

/// Whether anyone may ask for `path`. Probes carry no token, and name the server by whatever address they were given.
fn is_open(path: &str) -> bool {
    matches!(path, "/healthz" | "/readyz")
}

fn router(shared: &Arc<Shared>) -> Router {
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
        .route("/healthz", get("ok\n"))
        .route("/readyz", get(readiness))
        .fallback(async || Refusal::new(StatusCode::NOT_FOUND, "MCP is at /mcp, and /openapi.json lists the rest."))
        .method_not_allowed_fallback(async || Refusal::new(StatusCode::METHOD_NOT_ALLOWED, "See the Allow header."))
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

async fn render_metrics(State(shared): State<Arc<Shared>>, Extension(identity): Extension<Identity>) -> Response {
    if identity.caller().is_some_and(|caller| !shared.tools.may_read_metrics(caller)) {
        let message = "Only a caller with `metrics = true` in its section may read the metrics.";
        return Refusal::new(StatusCode::FORBIDDEN, message).into_response();
    }
    let page = shared.tools.metrics.render(shared.tools.status());
    let page = page.map(|page| ([(CONTENT_TYPE, metrics::CONTENT_TYPE)], page));
    page.map_err(|_| StatusCode::INTERNAL_SERVER_ERROR).into_response()
}
