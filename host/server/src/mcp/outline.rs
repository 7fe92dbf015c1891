//! Finding the id of a message that cannot be read. Without it, the client would wait for its answer for ever.

use rmcp::model::RequestId;
use toolcell_core::text::without_bom;

use crate::raw_json::for_each_child;

const MAX_BYTES: usize = 64 << 10;

/// A message with its nested objects and arrays emptied, so that no size or fault of theirs hides the id.
#[derive(Default)]
pub(super) struct Outline {
    top_level: Vec<u8>,
    depth: usize,
    is_in_string: bool,
    is_escaped: bool,
}

impl Outline {
    pub(super) fn of(bytes: &[u8]) -> Self {
        let mut outline = Self::default();
        outline.extend(bytes);
        outline
    }

    /// Takes the next piece of the message.
    pub(super) fn extend(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            let depth_before = self.depth;
            match byte {
                _ if self.is_escaped => self.is_escaped = false,
                b'"' => self.is_in_string = !self.is_in_string,
                _ if self.is_in_string => self.is_escaped = byte == b'\\',
                b'{' | b'[' => self.depth += 1,
                b'}' | b']' => self.depth = self.depth.saturating_sub(1),
                _ => {}
            }
            if self.depth.min(depth_before) <= 1 && self.top_level.len() < MAX_BYTES {
                self.top_level.push(byte);
            }
        }
    }

    pub(super) fn request_id(&self) -> Option<RequestId> {
        let (mut id, mut is_response) = (None, false);
        // An id that comes before a syntax error still counts.
        let _ = for_each_child(without_bom(&String::from_utf8_lossy(&self.top_level)), |key, value| match key {
            "id" => id = serde_json::from_str(value).ok(),
            "result" | "error" => is_response = true,
            _ => {}
        });
        // A response's id is one that the server chose.
        id.filter(|_| !is_response)
    }
}
