//! Who may make a request, and as which caller.

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::extract::{Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use http::header::{
    ACCESS_CONTROL_ALLOW_HEADERS, ACCESS_CONTROL_ALLOW_METHODS, ACCESS_CONTROL_ALLOW_ORIGIN,
    ACCESS_CONTROL_EXPOSE_HEADERS, ACCESS_CONTROL_REQUEST_HEADERS, AUTHORIZATION, HOST, ORIGIN, VARY,
};
use http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode};
use toolcell_core::Toolbox;

use super::{Refusal, Sites};
use crate::ServerError;
use crate::tools::Tools;

/// Whose request this is. With no tokens in use, it is the operator's own.
#[derive(Clone)]
pub(crate) struct Caller(pub(crate) Option<String>);

pub(crate) struct Access {
    tools: Arc<Tools>,
    sites: Sites,
    /// Never cleared, so that removing the last token shuts everyone out instead of letting everyone in.
    needs_token: AtomicBool,
    beyond_loopback: AtomicBool,
}

impl Access {
    pub(crate) fn new(tools: Arc<Tools>, sites: Sites, require_token: bool) -> Self {
        let needs_token = AtomicBool::new(require_token || tools.status().has_tokens);
        Self { tools, sites, needs_token, beyond_loopback: AtomicBool::new(false) }
    }

    pub(crate) fn listen_on(&self, address: SocketAddr) -> Result<(), ServerError> {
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

    fn check_site(&self, request: &Request) -> Result<(), Refusal> {
        let host = text(request.headers(), HOST).or(request.uri().host()).unwrap_or_default();
        // Such a server goes by names that it cannot know, and a page that borrows one of them still has no token.
        let any_host = self.beyond_loopback.load(Ordering::SeqCst) && !self.sites.names_hosts();
        let (refused, setting) = match text(request.headers(), ORIGIN) {
            _ if !any_host && !self.sites.allows_host(host) => (format!("The host {host:?}"), "--allow-host"),
            Some(origin) if !self.sites.allows_origin(origin, host) => {
                (format!("The origin {origin:?}"), "--allow-origin")
            }
            _ => return Ok(()),
        };
        let message = format!("{refused} is not one that this server allows. Its operator can add it with {setting}.");
        Err(Refusal::new(StatusCode::FORBIDDEN, message))
    }

    fn identify(&self, headers: &HeaderMap) -> Result<Caller, Refusal> {
        let has_tokens = self.tools.status().has_tokens;
        if !(self.needs_token.fetch_or(has_tokens, Ordering::SeqCst) || has_tokens) {
            return Ok(Caller(None));
        }
        let credentials = text(headers, AUTHORIZATION).and_then(|value| value.split_once(' '));
        let message = match credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")) {
            Some((_, token)) => match self.tools.authenticate(token.trim()) {
                Some(caller) => return Ok(Caller(Some(caller))),
                None => "This token belongs to no caller.",
            },
            None => "Send a token, as `Authorization: Bearer TOKEN`.",
        };
        Err(Refusal::new(StatusCode::UNAUTHORIZED, message))
    }
}

pub(super) async fn guard(
    State(access): State<Arc<Access>>,
    mut request: Request,
    next: Next,
) -> Result<Response, Refusal> {
    access.check_site(&request)?;
    let origin = request.headers().get(ORIGIN).cloned();
    let mut response = if origin.is_some() && request.method() == Method::OPTIONS {
        preflight(request.headers())
    } else {
        match access.identify(request.headers()) {
            Ok(caller) => {
                request.extensions_mut().insert(caller);
                next.run(request).await
            }
            Err(refusal) => refusal.into_response(),
        }
    };
    if let Some(origin) = origin {
        response.headers_mut().extend([
            (ACCESS_CONTROL_ALLOW_ORIGIN, origin),
            (ACCESS_CONTROL_EXPOSE_HEADERS, HeaderValue::from_static("mcp-session-id, retry-after")),
            (VARY, HeaderValue::from_static("origin")),
        ]);
    }
    Ok(response)
}

/// A browser asks this before it will send a token.
fn preflight(headers: &HeaderMap) -> Response {
    let wanted = text(headers, ACCESS_CONTROL_REQUEST_HEADERS).unwrap_or_default();
    let allowed = [(ACCESS_CONTROL_ALLOW_METHODS, "GET, POST, DELETE"), (ACCESS_CONTROL_ALLOW_HEADERS, wanted)];
    (StatusCode::NO_CONTENT, allowed).into_response()
}

/// A header that is not text reads as empty, which no rule accepts.
fn text(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use axum::body::Body;

    use super::*;
    use crate::http::NoTools;
    use crate::shutdown::Shutdown;

    fn access_at(address: &str, has_tokens: bool, hosts: &[String]) -> Result<Access, ServerError> {
        let tools = Tools::new(Arc::new(NoTools { has_tokens }), Shutdown::default(), Duration::ZERO);
        let access = Access::new(Arc::new(tools), Sites::new(hosts, &[])?, false);
        access.listen_on(address.parse().unwrap()).map(|()| access)
    }

    #[test]
    fn an_address_beyond_loopback_needs_tokens() {
        for address in ["127.0.0.1:80", "127.0.0.2:80", "[::1]:80", "[::ffff:127.0.0.1]:80"] {
            assert!(access_at(address, false, &[]).unwrap().identify(&HeaderMap::new()).is_ok(), "{address}");
        }
        for address in ["0.0.0.0:80", "[::]:80", "192.0.2.1:80"] {
            assert!(matches!(access_at(address, false, &[]), Err(ServerError::NoTokens(_))), "{address}");
            assert!(access_at(address, true, &[]).unwrap().identify(&HeaderMap::new()).is_err(), "{address}");
        }
    }

    #[test]
    fn beyond_loopback_any_host_passes_until_one_is_named() {
        let request = Request::builder().header(HOST, "other.example").body(Body::empty()).unwrap();
        let passes = |address, hosts: &[String]| access_at(address, true, hosts).unwrap().check_site(&request).is_ok();
        assert!(passes("0.0.0.0:80", &[]));
        assert!(!passes("0.0.0.0:80", &["tools.example".to_owned()]));
        assert!(!passes("127.0.0.1:80", &[]));
    }
}
