//! A result as the tool that made the call gets it.

use base64::prelude::{BASE64_STANDARD, Engine};
use toolcell_core::{Content, Resource, ToolError, ToolResult};

use crate::bindings::types::{self, Body, EmbeddedResource, Media, ResourceLink};

pub(super) fn to_wit_output(result: ToolResult) -> Result<types::Output, ToolError> {
    if let Some(error) = result.error {
        return Err(error);
    }
    Ok(types::Output {
        content: result.content.into_iter().filter_map(to_wit_content).collect(),
        structured: result.structured.map(|value| value.to_string()),
        tokens: result.usage.tokens,
        cost: result.usage.cost,
        meta: None,
    })
}

fn to_wit_content(block: Content) -> Option<types::Content> {
    let decode = |data: String| BASE64_STANDARD.decode(data).ok();
    Some(match block {
        Content::Text { text } => types::Content::Text(text),
        Content::Image { mime_type, data } => types::Content::Image(Media { mime_type, data: decode(data)? }),
        Content::Audio { mime_type, data } => types::Content::Audio(Media { mime_type, data: decode(data)? }),
        Content::ResourceLink { uri, name, description, mime_type } => {
            types::Content::Link(ResourceLink { uri, name, description, mime_type })
        }
        Content::Resource { resource: Resource { uri, mime_type, text, blob, .. } } => {
            let body = text.map(Body::Text).or_else(|| decode(blob?).map(Body::Blob))?;
            types::Content::Embedded(EmbeddedResource { uri, mime_type, body })
        }
        _ => return None,
    })
}
