//! A tool's result, reduced to what every provider can carry.

use std::borrow::Cow;

use serde_json::Value;
use toolcell_core::{Content, ToolResult};

use crate::Call;

const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];
const MAX_ENDING_CHARS: usize = 400;

/// A call's result as text and images.
pub(crate) struct Output<'a> {
    pub(super) call: &'a Call,
    pub(super) is_error: bool,
    /// Never blank, which providers refuse. Structured values travel here too: Gemini reads a `$ref` key as a pointer,
    /// and Bedrock takes only objects.
    pub(super) text: String,
    pub(super) images: Vec<Image<'a>>,
}

pub(super) struct Image<'a> {
    pub(super) mime_type: &'a str,
    pub(super) base64: &'a str,
}

impl Image<'_> {
    pub(super) fn url(&self) -> String {
        format!("data:{};base64,{}", self.mime_type, self.base64)
    }
}

impl<'a> Output<'a> {
    pub(super) fn new(call: &'a Call, result: &'a ToolResult) -> Self {
        let (mut lines, mut images) = (Vec::new(), Vec::new());
        for block in &result.content {
            match block {
                Content::Image { data, mime_type } if IMAGE_TYPES.contains(&mime_type.as_str()) => {
                    images.push(Image { mime_type, base64: data });
                }
                other => lines.push(describe(other)),
            }
        }
        let mut text = lines.join("\n");
        if text.trim().is_empty() {
            let note = if images.is_empty() { "[no output]" } else { "[image]" };
            text = result.structured.as_ref().map_or_else(|| note.to_owned(), Value::to_string);
        }
        Self { call, is_error: result.is_error(), text, images }
    }

    /// The text for a provider that has no error flag.
    pub(super) fn labelled_text(&self) -> String {
        format!("{}{}", if self.is_error { "Error: " } else { "" }, self.text)
    }

    /// A list of blocks: `text`, then each image.
    pub(super) fn blocks(&self, text: Value, image: impl Fn(&Image<'_>) -> Value) -> Value {
        [text].into_iter().chain(self.images.iter().map(image)).collect()
    }
}

/// `result` with its text shortened, and without the structured value, which a model is never sent.
pub(crate) fn shorten_result(call: &Call, result: &ToolResult, max_chars: usize) -> ToolResult {
    let Output { mut text, images, .. } = Output::new(call, result);
    let ending = ending_start(&text, max_chars / 10);
    if let Some((end, _)) = text[..ending].char_indices().nth(max_chars) {
        let left_out = text[end..ending].chars().count();
        let note = format!("\n[Shortened: {left_out} more characters are left out. Ask for less to see the rest.]\n");
        text.replace_range(end..ending, if ending == text.len() { note.trim_end() } else { &note });
    }
    let images =
        images.iter().map(|image| Content::Image { data: image.base64.into(), mime_type: image.mime_type.into() });
    let mut short = ToolResult::success(&result.tool, Vec::from_iter([Content::text(text)].into_iter().chain(images)));
    (short.error, short.repairs, short.usage) = (result.error.clone(), result.repairs.clone(), result.usage);
    short
}

/// Where the part that is never cut starts: the last `chars` characters, or the last line if it is longer but still short.
/// Tools put their notes there, such as the offset of the next page.
fn ending_start(text: &str, chars: usize) -> usize {
    let last = |chars| text.char_indices().rev().take(chars).last().map_or(text.len(), |(at, _)| at);
    let earliest = last(MAX_ENDING_CHARS);
    let last_line = text[earliest..].trim_end().rfind('\n').map_or(text.len(), |at| earliest + at);
    last(chars.min(MAX_ENDING_CHARS)).min(last_line)
}

fn describe(block: &Content) -> Cow<'_, str> {
    match block {
        Content::Text { text } => text.into(),
        Content::Image { mime_type, .. } | Content::Audio { mime_type, .. } => {
            format!("[{mime_type} content, which cannot be shown]").into()
        }
        Content::Resource { resource } => match &resource.text {
            Some(text) => format!("[{}]\n{text}", resource.uri).into(),
            None => format!("[{}: binary content, which cannot be shown]", resource.uri).into(),
        },
        Content::ResourceLink { uri, name, description, .. } => {
            format!("[{name}]({uri}) {}", description.as_deref().unwrap_or_default()).trim_end().to_owned().into()
        }
        _ => "[content that cannot be shown]".into(),
    }
}
