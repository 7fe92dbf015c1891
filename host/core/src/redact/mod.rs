//! Removes known secret values from whatever leaves the host.

mod finder;
mod mask;
mod spelling;

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use serde_json::Value;

use self::finder::Finder;
use crate::{Content, ToolError, ToolOutput};

/// What stands in the place of a secret.
pub const MASK: &str = "[redacted]";
pub(crate) const MAX_SECRET_BYTES: usize = 32 << 10;

/// Replaces a fixed set of values with [`MASK`], in any case of ASCII letters, and also where they are escaped for a
/// URL, JSON or HTML or encoded in base64. The default one knows none and costs nothing.
#[derive(Clone, Default)]
pub struct Redactor(Vec<Arc<Finder>>);

/// A secret is too long to search for.
#[derive(Debug, thiserror::Error)]
#[error("a secret is too long to search for")]
pub struct TooLong;

impl Redactor {
    /// A redactor for `secrets`.
    pub fn new<'a>(secrets: impl IntoIterator<Item = &'a str>) -> Result<Self, TooLong> {
        Ok(Self(Finder::new(secrets)?.into_iter().map(Arc::new).collect()))
    }

    /// Also has `later` scrub what this leaves. Whoever chose its secrets thus cannot use them to probe for these.
    #[must_use]
    pub fn then(&self, later: &Self) -> Self {
        Self(self.0.iter().chain(&later.0).cloned().collect())
    }

    /// A scrubber for one stream of bytes, unless there is nothing to look for.
    pub fn scrubber(&self) -> Option<Scrubber> {
        let stages = self.0.iter().map(|finder| Stage { finder: finder.clone(), held: Vec::new() });
        (!self.0.is_empty()).then(|| Scrubber(stages.collect()))
    }

    /// Scrubs bytes. They are borrowed if they were clean.
    pub fn bytes<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        self.0.iter().fold(Cow::Borrowed(bytes), |bytes, finder| {
            let secrets = finder.find_all(&bytes);
            if secrets.is_empty() { bytes } else { masked(&bytes, &secrets).into() }
        })
    }

    /// Scrubs a string.
    pub fn text(&self, text: &mut String) {
        if let Cow::Owned(scrubbed) = self.bytes(text.as_bytes()) {
            *text = String::from_utf8_lossy(&scrubbed).into_owned();
        }
    }

    /// `text`, scrubbed.
    pub fn scrubbed(&self, text: impl Into<String>) -> String {
        let mut text = text.into();
        self.text(&mut text);
        text
    }

    /// Scrubs every string and key in a value.
    pub fn value(&self, value: &mut Value) {
        match value {
            _ if self.0.is_empty() => {}
            Value::String(text) => self.text(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.value(item)),
            Value::Object(members) => {
                for (mut key, mut member) in std::mem::take(members) {
                    self.text(&mut key);
                    self.value(&mut member);
                    members.insert(key, member);
                }
            }
            _ => {}
        }
    }

    /// Scrubs a successful call's output.
    pub fn output(&self, output: &mut ToolOutput) {
        output.structured.iter_mut().for_each(|value| self.value(value));
        for block in &mut output.content {
            let texts = match block {
                Content::Text { text } => [Some(text), None, None, None],
                Content::Image { mime_type, .. } | Content::Audio { mime_type, .. } => {
                    [Some(mime_type), None, None, None]
                }
                Content::Resource { resource } => {
                    [Some(&mut resource.uri), resource.mime_type.as_mut(), resource.text.as_mut(), None]
                }
                Content::ResourceLink { uri, name, description, mime_type } => {
                    [Some(uri), Some(name), description.as_mut(), mime_type.as_mut()]
                }
            };
            texts.into_iter().flatten().for_each(|text| self.text(text));
        }
    }

    /// Scrubs an error.
    pub fn error(&self, error: &mut ToolError) {
        self.text(&mut error.message);
        error.suggestion.iter_mut().for_each(|text| self.text(text));
    }
}

fn masked(bytes: &[u8], secrets: &[Range<usize>]) -> Vec<u8> {
    let (mut scrubbed, mut done) = (Vec::with_capacity(bytes.len()), 0);
    for secret in secrets {
        scrubbed.extend_from_slice(&bytes[done..secret.start]);
        scrubbed.extend_from_slice(MASK.as_bytes());
        done = secret.end;
    }
    scrubbed.extend_from_slice(&bytes[done..]);
    scrubbed
}

/// Scrubs a stream, with the same outcome wherever its chunks are cut.
pub struct Scrubber(Vec<Stage>);

struct Stage {
    finder: Arc<Finder>,
    held: Vec<u8>,
}

impl Scrubber {
    /// Takes the next chunk, and gives what is now safe to pass on.
    ///
    /// A whole line always is, so event streams are not delayed. What is held back does not depend on whether it
    /// looks like the start of a secret, which would let a reader guess one byte by byte.
    pub fn push(&mut self, chunk: &[u8]) -> Vec<u8> {
        self.0.iter_mut().fold(chunk.to_vec(), |chunk, stage| stage.push(chunk, false))
    }

    /// Gives the rest, once the stream has ended as it should.
    pub fn finish(mut self) -> Vec<u8> {
        self.0.iter_mut().fold(Vec::new(), |chunk, stage| stage.push(chunk, true))
    }
}

impl Stage {
    /// Gives up the bytes that are settled, and the whole of any secret that starts in them.
    fn push(&mut self, chunk: Vec<u8>, is_last: bool) -> Vec<u8> {
        self.held.extend(chunk);
        let open = self.held.iter().rev().take(if is_last { 0 } else { self.finder.longest - 1 });
        let settled = self.held.len() - open.take_while(|byte| **byte != b'\n' || self.finder.spans_lines).count();
        let mut secrets = self.finder.find_all(&self.held);
        secrets.retain(|secret| secret.start < settled);
        let end = secrets.last().map_or(settled, |last| last.end.max(settled));
        masked(self.held.drain(..end).as_slice(), &secrets)
    }
}

#[cfg(test)]
mod tests;
