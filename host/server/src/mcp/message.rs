//! Reading a client's message.

use rmcp::ErrorData;
use rmcp::model::{
    CallToolRequest, CallToolRequestMethod, CallToolRequestParams, ClientJsonRpcMessage, JsonRpcVersion2_0, RequestId,
    ServerJsonRpcMessage,
};
use serde::Deserialize;
use toolcell_core::text::{shorten, without_bom};

/// How much of each end of a refused message is searched for its id.
pub(super) const ID_WINDOW: usize = 256;

/// Marks a message as sent on behalf of a client's request, so that a session puts it on that request's stream.
#[derive(Clone)]
pub(super) struct RelatedRequest(pub(super) RequestId);

/// rmcp buffers a message and tries it as each kind in turn. Calls are most of the traffic and all of the bulk, so
/// they are read directly.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Call {
    #[serde(rename = "jsonrpc")]
    _version: JsonRpcVersion2_0,
    #[serde(rename = "method")]
    _method: CallToolRequestMethod,
    id: RequestId,
    params: CallToolRequestParams,
}

pub(crate) fn parse(bytes: &[u8]) -> Result<ClientJsonRpcMessage, ErrorData> {
    let text = without_bom(str::from_utf8(bytes).map_err(|error| ErrorData::parse_error(error.to_string(), None))?);
    if let Ok(Call { id, mut params, .. }) = serde_json::from_str(text) {
        let meta = params.meta.take();
        let mut request = CallToolRequest::new(params);
        request.extensions.insert(meta.unwrap_or_default());
        return Ok(ClientJsonRpcMessage::request(request.into(), id));
    }
    serde_json::from_str(text).map_err(|error| {
        let message = shorten(&error.to_string(), 200).into_owned();
        if error.is_data() { ErrorData::invalid_request(message, None) } else { ErrorData::parse_error(message, None) }
    })
}

/// The answer to a message that could not be read. Without the request's id, its client would wait in vain.
pub(crate) fn refusal(bytes: &[u8], error: ErrorData) -> ServerJsonRpcMessage {
    ServerJsonRpcMessage::error(error, request_id(bytes))
}

/// Clients write the id either before the params or last of all.
fn request_id(bytes: &[u8]) -> Option<RequestId> {
    let head = String::from_utf8_lossy(&bytes[..bytes.len().min(ID_WINDOW)]);
    let tail = String::from_utf8_lossy(&bytes[bytes.len().saturating_sub(ID_WINDOW)..]);
    let first = || {
        let (_, rest) = head.split('{').nth(1)?.split_once(r#""id":"#)?;
        RequestId::deserialize(&mut serde_json::Deserializer::from_str(rest)).ok()
    };
    let last = || serde_json::from_str(tail.rsplit_once(r#""id":"#)?.1.trim_end().strip_suffix('}')?).ok();
    // A response has an id too, but one that the server chose.
    let is_request = head.contains(r#""method""#) || tail.contains(r#""method""#);
    first().or_else(last).filter(|_| is_request)
}
