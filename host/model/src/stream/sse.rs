//! Server-sent events, from bytes that may be split anywhere. The `sse-stream` crate reads only async bodies,
//! cannot bound an event, and fails on the unknown fields that the standard says to ignore.

use toolcell_core::text::without_bom;

/// Finds the data of each event. Event names are ignored, since every provider repeats them in the data.
#[derive(Default)]
pub(super) struct Decoder {
    line: Vec<u8>,
    data: String,
    after_cr: bool,
}

impl Decoder {
    /// The next event that `bytes` completes, taking what it reads from them.
    pub(super) fn next(&mut self, bytes: &mut &[u8]) -> Option<String> {
        loop {
            if std::mem::take(&mut self.after_cr) {
                self.after_cr = bytes.is_empty();
                *bytes = bytes.strip_prefix(b"\n").unwrap_or(bytes);
            }
            let Some(end) = bytes.iter().position(|byte| matches!(byte, b'\n' | b'\r')) else {
                self.line.extend_from_slice(std::mem::take(bytes));
                return None;
            };
            self.line.extend_from_slice(&bytes[..end]);
            self.after_cr = bytes[end] == b'\r';
            *bytes = &bytes[end + 1..];
            if self.line.is_empty() {
                let data = std::mem::take(&mut self.data);
                if !data.trim().is_empty() {
                    return Some(data);
                }
            } else if let Some(data) = without_bom(&String::from_utf8_lossy(&self.line)).strip_prefix("data:") {
                self.data.extend([data, "\n"]);
            }
            self.line.clear();
        }
    }

    /// The size of the event so far.
    pub(super) fn pending(&self) -> usize {
        self.line.len() + self.data.len()
    }
}
