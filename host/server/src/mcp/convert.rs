//! Specs and results in MCP's shapes.

use std::sync::Arc;

use rmcp::model::{
    self, CallToolResult, ContentBlock, JsonObject, MetaObject, ProtocolVersion, ResourceContents, Tool,
    ToolAnnotations,
};
use serde_json::{Value, json};
use toolcell_core::{Content, Hints, Resource, ToolResult, ToolSpec};
use toolcell_model::mcp_input_schema;

use crate::schema::{self, only_objects};

pub(super) fn tool(spec: ToolSpec, version: &ProtocolVersion) -> Tool {
    let input_schema = mcp_input_schema(&spec.input_schema, *version >= ProtocolVersion::V_2026_07_28);
    let mut tool = Tool::new(spec.name, spec.description, object(input_schema));
    tool.output_schema = spec.output_schema.map(|original| Arc::new(object(schema::mcp_output(&original))));
    let Hints { read_only, destructive, idempotent, open_world, .. } = spec.hints;
    tool.annotations = (spec.hints != Hints::default())
        .then(|| ToolAnnotations::from_raw(None, read_only, destructive, idempotent, open_world));
    tool
}

pub(super) fn result(result: ToolResult, spec: Option<&ToolSpec>, version: &ProtocolVersion) -> CallToolResult {
    let content = result.content.into_iter().filter_map(|content| block(content, version)).collect();
    if let Some(error) = result.error {
        let about = json!({"kind": error.kind, "retryable": error.retryable, "retry_after_ms": error.retry_after_ms});
        return CallToolResult::error(content).with_meta(Some(MetaObject(object(json!({"toolcell/error": about})))));
    }
    let schema = spec.and_then(|spec| spec.output_schema.as_ref());
    let mut success = CallToolResult::success(content);
    success.structured_content = result.structured.map(|value| {
        // A schema that admits more than objects was wrapped, so its objects are too.
        if value.is_object() && schema.is_none_or(only_objects) { value } else { wrap(value) }
    });
    success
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
