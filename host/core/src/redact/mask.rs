//! Keeps [`MASK`] from being taken for the text that it stands in for.

use serde_json::Value;

use super::{MASK, Redactor};
use crate::{Content, ErrorKind, ToolError, ToolOutput};

impl Redactor {
    /// Scrubs `output` for a model, and says in it if text was withheld. With `is_relayed`, it may hold text that was
    /// scrubbed on its way to the tool.
    pub fn output_with_note(&self, output: &mut ToolOutput, is_relayed: bool) {
        if self.0.is_empty() {
            return;
        }
        let in_the_original = if is_relayed { 0 } else { masks_in_output(output) };
        self.output(output);
        if masks_in_output(output) > in_the_original {
            output.content.push(Content::text(format!(
                "[Text was withheld: the host puts {MASK} in the place of each secret. The original is unchanged. \
                 Do not write {MASK} back, as that would destroy the secret.]"
            )));
        }
    }

    /// Refuses `arguments` that hold the mask, for a call that could store it over the secret. It goes by the text
    /// alone, since another process may have given the result that it came from.
    pub fn refuse_mask(&self, arguments: &Value) -> Result<(), ToolError> {
        if self.0.is_empty() || masks_in(arguments) == 0 {
            return Ok(());
        }
        let message = format!(
            "Nothing ran: the arguments hold {MASK}, which stands for a secret that was withheld. \
             To write it would replace the real value."
        );
        Err(ToolError::of_kind(ErrorKind::InvalidArguments, message).suggestion(
            "Change only the parts around it, or ask the user to make the edit. \
             If it is ordinary text and replaces nothing, write it in capitals.",
        ))
    }
}

fn masks_in_output(output: &ToolOutput) -> usize {
    let texts = output.content.iter().filter_map(|block| match block {
        Content::Text { text } | Content::ResourceLink { uri: text, .. } => Some(text),
        Content::Resource { resource } => resource.text.as_ref(),
        Content::Image { .. } | Content::Audio { .. } => None,
    });
    texts.map(|text| text.matches(MASK).count()).chain(output.structured.iter().map(masks_in)).sum()
}

fn masks_in(value: &Value) -> usize {
    match value {
        Value::String(text) => text.matches(MASK).count(),
        Value::Array(items) => items.iter().map(masks_in).sum(),
        Value::Object(members) => {
            members.iter().map(|(key, member)| key.matches(MASK).count() + masks_in(member)).sum()
        }
        _ => 0,
    }
}
