//! What an HTTP request brings to its calls.

use std::sync::Arc;

use http::HeaderMap;
use toolcell_core::{BoxFuture, BroughtSecrets, ToolCall, ToolResult, ToolSpec, Toolbox};
use tracing::{Instrument, Span};

use crate::identity::Identity;
use crate::tools::Tools;

const SECRET_PREFIX: &str = "toolcell-secret-";

/// What the headers of an HTTP request add to its calls.
#[derive(Clone, Default)]
pub(crate) struct CallHeaders {
    pub(crate) secrets: BroughtSecrets,
    pub(crate) traceparent: Option<String>,
    pub(crate) tracestate: Option<String>,
}

impl CallHeaders {
    pub(crate) fn of(headers: &HeaderMap) -> Self {
        // The host refuses a value that is empty, and so one that is not text.
        let secrets = headers.iter().filter_map(|(name, value)| {
            let value = str::from_utf8(value.as_bytes()).unwrap_or_default();
            Some((name.as_str().strip_prefix(SECRET_PREFIX)?.to_owned(), value.to_owned()))
        });
        let text = |name: &str| Some(headers.get(name)?.to_str().ok()?.to_owned());
        Self {
            secrets: BroughtSecrets(secrets.collect()),
            traceparent: text("traceparent"),
            tracestate: text("tracestate"),
        }
    }
}

/// The tools as one request to the JSON API uses them.
pub(crate) struct ApiClient {
    pub(crate) tools: Arc<Tools>,
    identity: Identity,
    secrets: BroughtSecrets,
    span: Span,
}

impl ApiClient {
    pub(crate) fn new(tools: Arc<Tools>, identity: Identity, headers: &HeaderMap, route: &'static str) -> Self {
        let CallHeaders { secrets, traceparent, tracestate } = CallHeaders::of(headers);
        Self { tools, identity, secrets, span: tracing::info_span!("api", route, traceparent, tracestate) }
    }
}

impl Toolbox for ApiClient {
    fn tools_for(&self, _: Option<&str>) -> Vec<ToolSpec> {
        self.tools.visible_to(&self.identity)
    }

    fn execute(&self, mut call: ToolCall) -> BoxFuture<'_, ToolResult> {
        self.identity.apply_to(&mut call);
        call.secrets = self.secrets.clone();
        Box::pin(self.tools.execute(call).instrument(self.span.clone()))
    }
}
