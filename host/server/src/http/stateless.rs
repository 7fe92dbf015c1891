//! MCP requests that have no session, which rmcp's own service answers.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use axum::body::Body;
use axum::response::{IntoResponse, Response};
use futures::{StreamExt, stream};
use http::header::ACCEPT;
use http::request::Parts;
use http::{HeaderValue, Request};
use http_body::Body as _;
use rmcp::ServerHandler;
use rmcp::model::{ClientJsonRpcMessage, ClientRequest};
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};
use serde_json::{Map, Value};

use super::accept::Accept;
use super::access::SESSION_ID;
use crate::identity::Identity;
use crate::large::{LARGE_BYTES, offload, offload_polls};
use crate::mcp::message::Message;
use crate::mcp::{Handler, session};
use crate::raw_json::for_each_child;
use crate::shared::Shared;

pub(super) async fn post(
    shared: Arc<Shared>,
    caller: Identity,
    mut head: Parts,
    Message { parsed, envelope, mut data }: Message,
    accept: Accept,
) -> Response {
    let request = if let ClientJsonRpcMessage::Request(request) = parsed { Some(request.request) } else { None };
    let (session_id, tool) = match request {
        Some(ClientRequest::InitializeRequest(request)) => (Some(session::new_id(&request.params)), None),
        Some(ClientRequest::CallToolRequest(request)) => {
            (None, Handler::new(shared.clone(), Identity::default()).get_tool(&request.params.name))
        }
        _ => (None, None),
    };
    let has_large_result = data.has_large_result.insert(Arc::default()).clone();
    let is_large = data.arguments.as_ref().is_some_and(|text| text.len() > LARGE_BYTES);
    let (body, data) = offload(is_large, move || {
        let checked = tool.zip(data.arguments.as_deref());
        let checked =
            checked.map(|(tool, text)| header_arguments(&tool.schema_as_json_value(), text)).unwrap_or_default();
        (envelope.with_arguments(&Value::Object(checked).to_string()), data)
    })
    .await;
    head.extensions.insert(data);
    // rmcp answers 406 unless both are named.
    head.headers.insert(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));

    // rmcp writes the result while it is polled, for the response or for an event.
    let mut response = offload_polls(&has_large_result, handle(shared, caller, head, body.into(), accept.json)).await;
    if response.body().size_hint().exact().is_none() {
        response = response.map(|events| offload_events(has_large_result, events));
    }
    if let Some(Ok(id)) = session_id.filter(|_| response.status().is_success()).map(HeaderValue::try_from) {
        response.headers_mut().insert(SESSION_ID, id);
    }
    response
}

pub(super) async fn handle(
    shared: Arc<Shared>,
    caller: Identity,
    head: Parts,
    body: Body,
    accepts_json: bool,
) -> Response {
    let handler = move || Ok(Handler::new(shared.clone(), caller.clone()));
    // `Host`, `Origin` and the size have been checked, as for every route.
    let config = StreamableHttpServerConfig::default()
        .with_legacy_session_mode(false)
        .with_json_response(accepts_json)
        .disable_allowed_hosts()
        .with_max_request_body_bytes(usize::MAX);
    let service = StreamableHttpService::new(handler, Arc::new(NeverSessionManager::default()), config);
    service.handle(Request::from_parts(head, body)).await.into_response()
}

fn offload_events(is_large: Arc<AtomicBool>, events: Body) -> Body {
    Body::from_stream(stream::unfold((is_large, events.into_data_stream()), |(is_large, events)| async {
        let (event, events) = offload_polls(&is_large, events.into_future()).await;
        Some((event?, (is_large, events)))
    }))
}

/// The arguments that `schema` wants repeated in `Mcp-Param-*` headers. rmcp compares those with the body, and is shown
/// no others.
fn header_arguments(schema: &Value, arguments: &str) -> Map<String, Value> {
    let mut found = Map::new();
    if !has_header_arguments(schema) {
        return found;
    }
    // The host repairs an object that is encoded as a string, so that is no way round the check.
    let decoded = serde_json::from_str::<String>(arguments).ok();
    // Arguments that are no object are the host's to refuse.
    let _ = for_each_child(decoded.as_deref().unwrap_or(arguments), |key, text| {
        let property = &schema["properties"][key];
        if has_header_arguments(property) {
            found.insert(key.to_owned(), header_arguments(property, text).into());
        } else if property["x-mcp-header"].is_string() && !text.starts_with(['{', '[']) {
            found.insert(key.to_owned(), serde_json::from_str(text).unwrap_or_default());
        }
    });
    found
}

fn has_header_arguments(schema: &Value) -> bool {
    let mut properties = schema["properties"].as_object().into_iter().flat_map(Map::values);
    properties.any(|property| property["x-mcp-header"].is_string() || has_header_arguments(property))
}
