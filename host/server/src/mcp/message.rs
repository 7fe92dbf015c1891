//! Reading what a client sends.
//!
//! A call's arguments stay text. The host checks their size before it parses them, keeps their digits, and repairs them
//! as it does a model's.

use bytes::Bytes;
use rmcp::ErrorData;
use rmcp::model::{
    CallToolRequest, CallToolRequestMethod, CallToolRequestParams, ClientJsonRpcMessage, ClientNotification,
    GetExtensions, JsonRpcVersion2_0, ProtocolVersion, RequestId, ServerJsonRpcMessage,
};
use serde::Deserialize;
use serde_json::value::RawValue;
use toolcell_core::text::{parsed_size, shorten, without_bom};

use super::outline::Outline;
use super::request::RequestData;
use crate::large::{LARGE_BYTES, offload};
use crate::raw_json::{for_each_child, offset};

/// What a message or a batch may take as a tree, apart from the arguments of its calls.
const MAX_ENVELOPE_SIZE: usize = 4 << 20;
const MAX_BATCH_LEN: usize = 128;
const NO_ARGUMENTS: &str = "{}";

/// One line on stdin, or one HTTP body.
pub(crate) enum Incoming {
    Single(Box<Result<Message, Unreadable>>),
    Batch(Vec<Result<Message, Unreadable>>),
}

pub(crate) struct Message {
    /// Parsed from `envelope`.
    pub(crate) parsed: ClientJsonRpcMessage,
    pub(crate) envelope: Envelope,
    pub(crate) data: RequestData,
}

/// The text of a message, with `{}` in place of a call's arguments.
pub(crate) struct Envelope {
    pub(crate) text: String,
    pub(crate) parsed_size: usize,
    arguments_at: Option<usize>,
}

/// The error response to a message that could not be read.
pub(crate) struct Unreadable(pub(crate) Box<ServerJsonRpcMessage>);

#[derive(Deserialize)]
struct UnparsedCall<'a> {
    #[serde(rename = "method")]
    _method: CallToolRequestMethod,
    #[serde(borrow)]
    params: UnparsedParams<'a>,
}

#[derive(Deserialize)]
struct UnparsedParams<'a> {
    #[serde(borrow)]
    arguments: &'a RawValue,
}

/// rmcp buffers a message and tries it as each kind in turn. Calls are most of the traffic, so they are read directly.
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

/// Later revisions took batches out of the protocol.
pub(crate) fn has_batches(version: &str) -> bool {
    version <= ProtocolVersion::V_2025_03_26.as_str()
}

pub(crate) async fn read(bytes: Bytes, allows_batch: bool) -> Incoming {
    offload(bytes.len() > LARGE_BYTES, move || {
        let single = match str::from_utf8(&bytes).map(without_bom) {
            Ok(text) if text.trim_start().starts_with('[') => match split_batch(text, allows_batch) {
                Ok(texts) => {
                    let max_size = MAX_ENVELOPE_SIZE / texts.len();
                    return Incoming::Batch(texts.into_iter().map(|text| Message::read(text, max_size)).collect());
                }
                Err(error) => Err(Unreadable::new(error, None)),
            },
            Ok(text) => Message::read(text, MAX_ENVELOPE_SIZE),
            Err(error) => {
                Err(Unreadable::new(ErrorData::parse_error(error.to_string(), None), Outline::of(&bytes).request_id()))
            }
        };
        Incoming::Single(Box::new(single))
    })
    .await
}

fn split_batch(text: &str, allows_batch: bool) -> Result<Vec<&str>, ErrorData> {
    if !allows_batch {
        return Err(ErrorData::invalid_request("This revision of MCP has no batches. Send each message alone.", None));
    }
    let mut texts = Vec::new();
    for_each_child(text, |_, item| texts.extend((texts.len() <= MAX_BATCH_LEN).then_some(item))).map_err(not_read)?;
    if !(1..=MAX_BATCH_LEN).contains(&texts.len()) {
        return Err(ErrorData::invalid_request(format!("A batch must have from 1 to {MAX_BATCH_LEN} messages."), None));
    }
    Ok(texts)
}

/// The answer to a batch.
pub(crate) async fn join(responses: Vec<Bytes>) -> Vec<u8> {
    let is_large = responses.iter().map(Bytes::len).sum::<usize>() > LARGE_BYTES;
    offload(is_large, move || {
        let mut array = Vec::new();
        for response in responses {
            array.push(if array.is_empty() { b'[' } else { b',' });
            array.extend_from_slice(&response);
        }
        array.push(b']');
        array
    })
    .await
}

impl Message {
    fn read(json: &str, max_size: usize) -> Result<Self, Unreadable> {
        let arguments = serde_json::from_str::<UnparsedCall<'_>>(json).ok().map(|call| call.params.arguments.get());
        // serde would also read an array as the params.
        let arguments = arguments.filter(|arguments| json[..offset(json, arguments)].trim_end().ends_with(':'));
        let arguments_at = arguments.map(|arguments| offset(json, arguments));
        let text = match arguments.zip(arguments_at) {
            Some((arguments, at)) => [&json[..at], NO_ARGUMENTS, &json[at + arguments.len()..]].concat(),
            None => json.to_owned(),
        };
        let envelope = Envelope { parsed_size: parsed_size(text.as_bytes()), text, arguments_at };
        let parsed = envelope.parse(max_size);
        let parsed = parsed.map_err(|error| Unreadable::new(error, Outline::of(json.as_bytes()).request_id()))?;
        Ok(Self { parsed, envelope, data: RequestData::new(arguments.map(str::to_owned)) })
    }

    pub(crate) fn request_id(&self) -> Option<&RequestId> {
        if let ClientJsonRpcMessage::Request(request) = &self.parsed { Some(&request.id) } else { None }
    }

    /// The request that this message cancels.
    pub(super) fn cancels(&self) -> Option<&RequestId> {
        let ClientJsonRpcMessage::Notification(message) = &self.parsed else { return None };
        let ClientNotification::CancelledNotification(cancelled) = &message.notification else { return None };
        cancelled.params.request_id.as_ref()
    }

    /// The message for rmcp, which passes a request's extensions on to the handler.
    pub(super) fn into_rmcp(mut self) -> ClientJsonRpcMessage {
        if let ClientJsonRpcMessage::Request(request) = &mut self.parsed {
            request.request.extensions_mut().insert(self.data);
        }
        self.parsed
    }
}

impl Envelope {
    fn parse(&self, max_size: usize) -> Result<ClientJsonRpcMessage, ErrorData> {
        if self.parsed_size > max_size {
            // A call with a syntax error is here whole, and that error is the better reason.
            serde_json::from_str::<&RawValue>(&self.text).map_err(not_read)?;
            return Err(ErrorData::invalid_request("The message is too large, apart from any arguments.", None));
        }
        if let Ok(Call { id, mut params, .. }) = serde_json::from_str(&self.text) {
            let meta = params.meta.take();
            let mut request = CallToolRequest::new(params);
            request.extensions.insert(meta.unwrap_or_default());
            return Ok(ClientJsonRpcMessage::request(request.into(), id));
        }
        serde_json::from_str(&self.text).map_err(not_read)
    }

    pub(crate) fn with_arguments(mut self, arguments: &str) -> String {
        if let Some(at) = self.arguments_at {
            self.text.replace_range(at..at + NO_ARGUMENTS.len(), arguments);
        }
        self.text
    }
}

impl Unreadable {
    pub(crate) fn new(error: ErrorData, id: Option<RequestId>) -> Self {
        Self(Box::new(ServerJsonRpcMessage::error(error, id)))
    }
}

fn not_read(error: serde_json::Error) -> ErrorData {
    let message = shorten(&error.to_string(), 200).into_owned();
    if error.is_data() { ErrorData::invalid_request(message, None) } else { ErrorData::parse_error(message, None) }
}

/// The id of the request that `message` answers.
pub(super) fn response_id(message: &ServerJsonRpcMessage) -> Option<&RequestId> {
    match message {
        ServerJsonRpcMessage::Response(response) => Some(&response.id),
        ServerJsonRpcMessage::Error(error) => error.id.as_ref(),
        _ => None,
    }
}
