//! A guest's answer as the host holds it.

use base64::prelude::{BASE64_STANDARD, Engine};
use toolcell_core::repair::quote_inexact_numbers;
use toolcell_core::{Content, ErrorKind, Resource, ToolError, ToolOutput};

use crate::bindings::types::{self, Body, EmbeddedResource, Media, ResourceLink};
use crate::failure::too_large;

pub(super) fn from_wit_answer(
    answer: Result<types::Output, types::Error>,
    limit: u64,
) -> Result<ToolOutput, ToolError> {
    let answer = answer.map_err(|types::Error { message, suggestion, retryable, .. }| {
        let mut error = ToolError::new(message);
        (error.suggestion, error.retryable) = (suggestion, retryable);
        error
    })?;
    let mut output = ToolOutput::from(answer.content.into_iter().map(from_wit_content).collect::<Vec<_>>());
    (output.tokens, output.cost) = (answer.tokens, answer.cost.filter(|cost| cost.is_finite()));
    if let Some(json) = answer.structured {
        // Parsed, it would take many times this.
        if json.len() as u64 > limit {
            return Err(too_large(limit));
        }
        let value: serde_json::Value = serde_json::from_str(&quote_inexact_numbers(&json)).map_err(|error| {
            ToolError::of_kind(ErrorKind::InvalidOutput, format!("The tool's structured result is not JSON: {error}."))
        })?;
        if output.content.is_empty() {
            output.content.push(Content::text(value.as_str().map_or(json, str::to_owned)));
        }
        output.structured = Some(value);
    }
    if output.content.is_empty() {
        output.content.push(Content::text("ok"));
    }
    Ok(output)
}

fn from_wit_content(block: types::Content) -> Content {
    match block {
        types::Content::Text(text) => Content::Text { text },
        types::Content::Image(Media { mime_type, data }) => {
            Content::Image { mime_type, data: BASE64_STANDARD.encode(data) }
        }
        types::Content::Audio(Media { mime_type, data }) => {
            Content::Audio { mime_type, data: BASE64_STANDARD.encode(data) }
        }
        types::Content::Link(ResourceLink { uri, name, description, mime_type }) => {
            Content::ResourceLink { uri, name, description, mime_type }
        }
        types::Content::Embedded(EmbeddedResource { uri, mime_type, body }) => {
            let mut resource = Resource::default();
            (resource.uri, resource.mime_type) = (uri, mime_type);
            match body {
                Body::Text(text) => resource.text = Some(text),
                Body::Blob(bytes) => resource.blob = Some(BASE64_STANDARD.encode(bytes)),
            }
            Content::Resource { resource }
        }
    }
}
