//! Who may make a request, and as which caller.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::Json;
use axum::extract::Request;
use axum::response::{IntoResponse, Response};
use futures::FutureExt;
use http::header::{AUTHORIZATION, HOST, ORIGIN, RETRY_AFTER, WWW_AUTHENTICATE};
use http::{HeaderMap, HeaderName, Method, StatusCode};
use toolcell_core::Toolbox;
use tower::{Layer, ServiceExt, service_fn};
use tower_http::cors::CorsLayer;

use super::origins::AllowedOrigins;
use super::refusal::Refusal;
use crate::ServerError;
use crate::auth::{self, Rejection, Verifier};
use crate::identity::Identity;

pub(super) const SESSION_ID: HeaderName = HeaderName::from_static("mcp-session-id");

pub(crate) struct Access {
    tools: Arc<dyn Toolbox>,
    origins: AllowedOrigins,
    verifier: Verifier,
    /// Never cleared, so that removing the last token shuts everyone out instead of letting everyone in.
    needs_token: AtomicBool,
    beyond_loopback: AtomicBool,
}

impl Access {
    pub(crate) fn new(tools: Arc<dyn Toolbox>, origins: AllowedOrigins, require_token: bool) -> Self {
        let needs_token = AtomicBool::new(require_token || tools.status().has_tokens);
        Self { tools, origins, verifier: Verifier::default(), needs_token, beyond_loopback: AtomicBool::new(false) }
    }

    pub(crate) fn listen_on(&self, address: SocketAddr) -> Result<(), ServerError> {
        if self.tools.sign_in().is_some() {
            auth::check_backend()?;
        }
        if address.ip().to_canonical().is_loopback() {
            return Ok(());
        }
        if !self.tools.status().has_tokens {
            return Err(ServerError::NoTokens(address));
        }
        self.needs_token.store(true, Ordering::SeqCst);
        self.beyond_loopback.store(true, Ordering::SeqCst);
        Ok(())
    }

    fn check_origin(&self, request: &Request) -> Result<(), Refusal> {
        let host = text(request.headers(), HOST).or(request.uri().host()).unwrap_or_default();
        // A public server cannot know all its names. DNS rebinding gains nothing there, since a token is required.
        let any_host = self.beyond_loopback.load(Ordering::SeqCst) && !self.origins.names_hosts();
        let (refused, setting) = match text(request.headers(), ORIGIN) {
            _ if !any_host && !self.origins.allows_host(host) => (format!("The host {host:?}"), "--allow-host"),
            Some(origin) if !self.origins.allows_origin(origin, host) => {
                (format!("The origin {origin:?}"), "--allow-origin")
            }
            _ => return Ok(()),
        };
        let message = format!("{refused} is not one that this server allows. Its operator can add it with {setting}.");
        Err(Refusal::new(StatusCode::FORBIDDEN, message))
    }

    fn needs_token(&self) -> bool {
        if !self.needs_token.load(Ordering::SeqCst) && self.tools.status().has_tokens {
            self.needs_token.store(true, Ordering::SeqCst);
        }
        self.needs_token.load(Ordering::SeqCst)
    }

    async fn identify(&self, headers: &HeaderMap) -> Result<Identity, Refusal> {
        if !self.needs_token() {
            return Ok(Identity::default());
        }
        let credentials = text(headers, AUTHORIZATION).and_then(|value| value.split_once(' '));
        let token = credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, it)| it.trim());
        if let Some(name) = token.and_then(|token| self.tools.authenticate(token)) {
            return Ok(Identity::named(Some(name)));
        }
        let sign_in = self.tools.sign_in();
        let message = match (token, &sign_in) {
            (None, _) => "Send a token, as `Authorization: Bearer TOKEN`.".to_owned(),
            (Some(_), None) => Rejection::NotAJwt.to_string(),
            (Some(token), Some(sign_in)) => match Box::pin(self.verifier.identify(sign_in, token)).await {
                Ok(identity) => return Ok(identity),
                // A 401 would have the client throw away a token that may be good.
                Err(outage @ Rejection::NoKeys) => return Err(Refusal::unavailable(&outage.to_string())),
                Err(rejection) => rejection.to_string(),
            },
        };
        let challenge = sign_in.map_or_else(
            || "Bearer".to_owned(),
            |sign_in| {
                let error = if token.is_some() { r#", error="invalid_token""# } else { "" };
                format!(r#"Bearer resource_metadata="{}"{error}"#, auth::metadata_url(&sign_in.audience))
            },
        );
        Err(Refusal::unauthorized(&message, challenge))
    }

    /// The answer to a request for the one document that a client needs before it has a token.
    fn metadata(&self, request: &Request) -> Option<Response> {
        let is_asked_for = request.method() == Method::GET && request.uri().path().starts_with(auth::METADATA_PATH);
        let sign_in = is_asked_for.then(|| self.tools.sign_in())??;
        Some(Json(auth::metadata(&sign_in)).into_response())
    }
}

/// Passes `request` on to `next` with its [`Identity`], unless it is refused.
pub(super) async fn guard<F: Future<Output = Response> + Send>(
    access: &Access,
    request: Request,
    next: impl Fn(Request) -> F + Send + Sync,
) -> Response {
    if let Err(refusal) = access.check_origin(&request) {
        return refusal.into_response();
    }
    let authenticated = |request: Request| async {
        if let Some(metadata) = access.metadata(&request) {
            return Ok(metadata);
        }
        let (mut head, body) = request.into_parts();
        match access.identify(&head.headers).await {
            Ok(identity) => head.extensions.insert(identity),
            Err(refusal) => return Ok(refusal.into_response()),
        };
        Ok::<_, Infallible>(next(Request::from_parts(head, body)).await)
    };
    let Ok(response) = if request.headers().contains_key(ORIGIN) {
        // The origin has been checked. Only a browser's OPTIONS is a preflight, which needs no token.
        let exposed = [SESSION_ID, RETRY_AFTER, WWW_AUTHENTICATE];
        let cors = CorsLayer::very_permissive().allow_credentials(false).expose_headers(exposed);
        cors.layer(service_fn(authenticated)).oneshot(request).boxed().await
    } else {
        authenticated(request).await
    };
    response
}

/// A header that is not text reads as empty, which no rule accepts.
fn text(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use axum::body::Body;

    use super::*;
    use crate::http::no_tools::NoTools;

    fn access_at(address: &str, has_tokens: bool, hosts: &[String]) -> Result<Access, ServerError> {
        let access = Access::new(Arc::new(NoTools { has_tokens }), AllowedOrigins::new(hosts, &[])?, false);
        access.listen_on(address.parse().unwrap()).map(|()| access)
    }

    #[tokio::test]
    async fn an_address_beyond_loopback_needs_tokens() {
        for address in ["127.0.0.1:80", "127.0.0.2:80", "[::1]:80", "[::ffff:127.0.0.1]:80"] {
            assert!(access_at(address, false, &[]).unwrap().identify(&HeaderMap::new()).await.is_ok(), "{address}");
        }
        for address in ["0.0.0.0:80", "[::]:80", "192.0.2.1:80"] {
            assert!(matches!(access_at(address, false, &[]), Err(ServerError::NoTokens(_))), "{address}");
            assert!(access_at(address, true, &[]).unwrap().identify(&HeaderMap::new()).await.is_err(), "{address}");
        }
    }

    #[test]
    fn beyond_loopback_any_host_passes_until_one_is_named() {
        let request = Request::builder().header(HOST, "other.example").body(Body::empty()).unwrap();
        let passes =
            |address, hosts: &[String]| access_at(address, true, hosts).unwrap().check_origin(&request).is_ok();
        assert!(passes("0.0.0.0:80", &[]));
        assert!(!passes("0.0.0.0:80", &["tools.example".to_owned()]));
        assert!(!passes("127.0.0.1:80", &[]));
    }
}
