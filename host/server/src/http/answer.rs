//! `/v1/answer`: running the calls in a model's reply.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use axum::Extension;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use axum::response::Response;
use bytes::Bytes;
use http::{HeaderMap, StatusCode};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::OwnedSemaphorePermit;
use toolcell_core::text::{json_len, parsed_size};
use toolcell_core::{Arguments, BoxFuture, Content, ToolCall, ToolResult, ToolSpec, Toolbox};
use toolcell_model::{Answer, Format};

use super::body::text_of;
use super::refusal::Refusal;
use super::respond;
use crate::client::ApiClient;
use crate::identity::Identity;
use crate::large::{LARGE_BYTES, into_json, is_large, offload, offload_polls};
use crate::memory::{CountedResult, Memory};
use crate::raw_json::{for_each_child, offset};
use crate::shared::Shared;

/// What a reply may take as a tree beyond its text, without the arguments that stay text.
const MAX_TREE_SIZE: usize = 64 << 20;
/// No format has a call deeper in its reply than this.
const MAX_CALL_DEPTH: u8 = 8;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct AnswerQuery {
    format: String,
    #[serde(default)]
    with_turn: bool,
}

pub(super) async fn answer(
    State(shared): State<Arc<Shared>>,
    Extension(identity): Extension<Identity>,
    query: Result<Query<AnswerQuery>, QueryRejection>,
    headers: HeaderMap,
    body: Bytes,
) -> Result<Response, Refusal> {
    let Query(AnswerQuery { format, with_turn }) = query.map_err(Refusal::bad_request)?;
    let format = format.parse().map_err(Refusal::bad_request)?;
    let (is_large, tools) = (body.len() > LARGE_BYTES, shared.tools.clone());
    let (reply, _memory) =
        offload(is_large, move || read_reply(text_of(&body)?, format, with_turn, &tools.memory)).await?;

    let answer = Answer::new(format).with_turn(with_turn);
    let client = ApiClient::new(shared.tools.clone(), identity, &headers, "/v1/answer");
    let tools = Arc::new(TextResults { client, held: Mutex::default(), is_large: is_large.into() });
    let for_run = tools.clone();
    let messages = offload_polls(&tools.is_large, async move { answer.run(&for_run, &reply).await }).await;
    Ok(respond::json(into_json(messages.map_err(Refusal::bad_request)?).await))
}

/// Parses a reply, with each call's arguments as a string of JSON. The host checks the size of those before it parses
/// them, and keeps their digits.
fn read_reply(
    text: &str,
    format: Format,
    with_turn: bool,
    memory: &Memory,
) -> Result<(Value, OwnedSemaphorePermit), Refusal> {
    let mut arguments = Vec::new();
    if format != Format::Prompt {
        find_arguments(text, MAX_CALL_DEPTH, &mut arguments);
    }
    let tree_size = |json: &str| parsed_size(json.as_bytes()) - json.len();
    // The model's own message is given back with its arguments parsed.
    let size = tree_size(text) - if with_turn { 0 } else { arguments.iter().copied().map(tree_size).sum() };
    if size > MAX_TREE_SIZE {
        let message = "The body holds too many values. Send only the model's message, with smaller arguments.";
        return Err(Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, message));
    }
    // The turn keeps a copy of its message.
    let reserved = memory.try_reserve_request(2 * size).ok_or_else(Refusal::out_of_memory)?;

    let (mut quoted, mut copied) = (String::new(), 0);
    arguments.sort_by_key(|part| offset(text, part));
    for object in arguments.into_iter().filter(|part| part.starts_with('{')) {
        let start = offset(text, object);
        quoted.extend([&text[copied..start], &serde_json::to_string(object).map_err(Refusal::bad_request)?]);
        copied = start + object.len();
    }
    quoted.push_str(&text[copied..]);
    let reply = match (format, serde_json::from_str(&quoted)) {
        (Format::Prompt, Ok(reply)) if is_reply(&reply) => reply,
        (Format::Prompt, _) => quoted.into(),
        (_, parsed) => parsed.map_err(|error| Refusal::bad_request(format!("The body is not JSON: {error}")))?,
    };
    Ok((reply, reserved))
}

/// In every format, a call is an object with a `name`, and arguments under one of three keys.
fn find_arguments<'a>(json: &'a str, depth: u8, found: &mut Vec<&'a str>) {
    let (mut arguments, mut has_name, mut is_run_by_provider) = (None, false, false);
    // A syntax error is reported when the reply is parsed.
    let _ = for_each_child(json, |key, value| match key {
        "arguments" | "args" | "input" => arguments = Some(value),
        "name" => has_name = true,
        // As in `server_tool_use`. Such a block goes back to the provider as it came.
        "type" => is_run_by_provider = value.ends_with("_tool_use\""),
        _ if depth > 0 && value.starts_with(['{', '[']) => find_arguments(value, depth - 1, found),
        _ => {}
    });
    found.extend(arguments.filter(|text| has_name && !is_run_by_provider && text.starts_with(['{', '"'])));
}

/// A model that is prompted for its calls may itself write JSON, so only these shapes are taken to wrap its text.
fn is_reply(value: &Value) -> bool {
    value.is_string() || value["choices"].is_array() || value["role"].is_string()
}

/// A turn keeps every result until its last call ends. These results have only what a model is sent, and are counted.
struct TextResults {
    client: ApiClient,
    held: Mutex<Vec<CountedResult>>,
    is_large: AtomicBool,
}

impl Toolbox for TextResults {
    fn tools_for(&self, caller: Option<&str>) -> Vec<ToolSpec> {
        self.client.tools_for(caller)
    }

    fn tool_behind(&self, name: &str, arguments: &Arguments) -> Option<ToolSpec> {
        self.client.tools.tool_behind(name, arguments)
    }

    fn execute(&self, call: ToolCall) -> BoxFuture<'_, ToolResult> {
        Box::pin(async {
            let result = self.client.execute(call).await;
            let is_large = is_large(&result);
            self.is_large.fetch_or(is_large, Ordering::SeqCst);
            let (result, bytes) = offload(is_large, || without_structured(result)).await;
            self.held.lock().push(self.client.tools.memory.count_result(bytes));
            result
        })
    }
}

/// Also gives the size of what is left.
fn without_structured(mut result: ToolResult) -> (ToolResult, usize) {
    let is_blank = |block: &Content| block.as_text().is_some_and(|text| text.trim().is_empty());
    let has_text = |block: &Content| !is_blank(block) && !matches!(block, Content::Image { .. });
    // A model is sent the value only in place of missing text.
    if let Some(value) = result.structured.take().filter(|_| !result.content.iter().any(has_text)) {
        result.content.retain(|block| !is_blank(block));
        result.content.push(Content::text(value.to_string()));
    }
    let bytes = json_len(&result.content).try_into().unwrap_or(0);
    (result, bytes)
}
