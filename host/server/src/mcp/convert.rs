//! Specs and results in MCP's shapes.

use std::sync::Arc;

use rmcp::model::{
    self, CallToolResult, ContentBlock, Implementation, JsonObject, MetaObject, ProtocolVersion, ResourceContents,
    Tool, ToolAnnotations,
};
use serde_json::{Value, json};
use toolcell_core::{Content, Hints, Resource, ToolResult, ToolSpec};
use toolcell_model::mcp_input_schema;

use super::integers;
use crate::schema::{self, only_objects};

pub(super) const CALL_ID: &str = "toolcell/call_id";

pub(super) fn tool(spec: ToolSpec) -> Tool {
    let input_schema = mcp_input_schema(&spec.input_schema);
    let mut tool = Tool::new(spec.name, spec.description, object(input_schema));
    tool.title = spec.title;
    // Claude Code then asks a person before each call, in every permission mode.
    tool.meta = spec.needs_approval.then(|| meta("anthropic/requiresUserInteraction", true.into()));
    tool.output_schema = spec.output_schema.map(|original| {
        let mut listed = schema::mcp_output(&original);
        integers::allow_quoted(&mut listed);
        Arc::new(object(listed))
    });
    let Hints { read_only, destructive, idempotent, open_world, .. } = spec.hints;
    tool.annotations = (spec.hints != Hints::default())
        .then(|| ToolAnnotations::from_raw(None, read_only, destructive, idempotent, open_world));
    tool
}

/// Whether the client shows its model only `structuredContent`, when a result has that.
pub(super) fn hides_blocks(client: &Implementation) -> bool {
    matches!(client.name.as_str(), "claude-code" | "codex-mcp-client")
}

/// `is_schema_listed` says that the client was given an output schema for the tool.
pub(super) fn result(
    mut result: ToolResult,
    spec: Option<&ToolSpec>,
    is_schema_listed: bool,
    version: &ProtocolVersion,
) -> CallToolResult {
    let call_id = result.call_id.take();
    let mut converted = outcome(result, spec, is_schema_listed, version);
    if let Some(id) = call_id {
        converted.meta.get_or_insert_default().0.insert(CALL_ID.to_owned(), id.into());
    }
    converted
}

fn outcome(
    result: ToolResult,
    spec: Option<&ToolSpec>,
    is_schema_listed: bool,
    version: &ProtocolVersion,
) -> CallToolResult {
    let ToolResult { content, structured, error, .. } = result;
    // Blocks that say more than the value must reach the model, so the value is then kept out of their way.
    let is_beside_blocks = !is_schema_listed && structured.as_ref().is_some_and(|value| !only_repeats(&content, value));
    let content = content.into_iter().filter_map(|content| block(content, version)).collect();
    if let Some(error) = error {
        let about = json!({"kind": error.kind, "retryable": error.retryable, "retry_after_ms": error.retry_after_ms});
        return CallToolResult::error(content).with_meta(Some(meta("toolcell/error", about)));
    }
    let mut success = CallToolResult::success(content);
    let Some(mut value) = structured else { return success };
    integers::quote(&mut value);
    // A schema that admits more than objects was wrapped, so its objects are too.
    if !value.is_object() || spec.and_then(|spec| spec.output_schema.as_ref()).is_some_and(|it| !only_objects(it)) {
        value = wrap(value);
    }
    match is_beside_blocks {
        true => success.meta = Some(meta("toolcell/structured", value)),
        false => success.structured_content = Some(value),
    }
    success
}

/// Whether `content` is no more than `value` as text.
fn only_repeats(content: &[Content], value: &Value) -> bool {
    let [Content::Text { text }] = content else { return content.is_empty() };
    value.as_str() == Some(text)
        || serde_json::to_string(value).is_ok_and(|json| json == *text)
        || serde_json::from_str::<Value>(text).is_ok_and(|parsed| parsed == *value)
}

fn meta(key: &str, value: Value) -> MetaObject {
    MetaObject(JsonObject::from_iter([(key.to_owned(), value)]))
}

fn wrap(value: Value) -> Value {
    Value::Object(JsonObject::from_iter([("result".to_owned(), value)]))
}

pub(super) fn object(value: Value) -> JsonObject {
    match value {
        Value::Object(object) => object,
        _ => JsonObject::new(),
    }
}

/// A client would refuse the whole result over one block that its revision lacks, so those become text.
fn block(content: Content, version: &ProtocolVersion) -> Option<ContentBlock> {
    Some(match content {
        Content::Text { text } => ContentBlock::text(text),
        Content::Image { data, mime_type } => ContentBlock::image(data, mime_type),
        Content::Audio { mime_type, .. } if *version < ProtocolVersion::V_2025_03_26 => {
            ContentBlock::text(format!("[A sound ({mime_type}) that this client cannot receive]"))
        }
        Content::Audio { data, mime_type } => ContentBlock::audio(data, mime_type),
        Content::Resource { resource: Resource { uri, mime_type, text, blob, .. } } => {
            ContentBlock::resource(match blob {
                Some(blob) => ResourceContents::BlobResourceContents { uri, mime_type, blob, meta: None },
                None => ResourceContents::TextResourceContents { uri, mime_type, text: text?, meta: None },
            })
        }
        Content::ResourceLink { uri, name, .. } if *version < ProtocolVersion::V_2025_06_18 => {
            ContentBlock::text(format!("{name}: {uri}"))
        }
        Content::ResourceLink { uri, name, description, mime_type } => {
            let mut link = model::Resource::new(uri, name);
            (link.description, link.mime_type) = (description, mime_type);
            ContentBlock::resource_link(link)
        }
        _ => return None,
    })
}
