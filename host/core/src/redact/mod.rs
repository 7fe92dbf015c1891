//! Removes known secret values from whatever leaves the host.

mod mask;
mod spelling;

use std::borrow::Cow;
use std::cmp::Reverse;
use std::sync::Arc;

use regex::bytes::{NoExpand, Regex, RegexBuilder};
use serde_json::Value;

use crate::{Content, ToolError, ToolOutput};

/// What stands in the place of a secret.
pub const MASK: &str = "[redacted]";

/// Replaces a fixed set of values with [`MASK`], in any case of ASCII letters, and also where they are escaped for a
/// URL, JSON or HTML or encoded in base64. The default one knows none and costs nothing.
#[derive(Clone, Default)]
pub struct Redactor(Option<Arc<Finder>>);

struct Finder {
    regex: Regex,
    /// No match has more bytes than this.
    longest: usize,
    spans_lines: bool,
}

impl Redactor {
    /// A redactor for `secrets`.
    pub fn new<'a>(secrets: impl IntoIterator<Item = &'a str>) -> Result<Self, regex::Error> {
        let secrets = secrets.into_iter().filter(|secret| !secret.is_empty());
        let mut forms: Vec<String> = secrets.flat_map(spelling::forms).collect();
        // The first alternative wins, and one secret may begin with another.
        forms.sort_by_key(|form| Reverse(form.len()));
        let (patterns, lengths): (Vec<String>, Vec<usize>) = forms.iter().map(|form| spelling::pattern(form)).unzip();
        let Some(longest) = lengths.into_iter().max() else { return Ok(Self(None)) };
        let regex = RegexBuilder::new(&patterns.join("|")).unicode(false).case_insensitive(true).build()?;
        let spans_lines = forms.iter().any(|form| form.contains('\n'));
        Ok(Self(Some(Arc::new(Finder { regex, longest, spans_lines }))))
    }

    /// A scrubber for one stream of bytes, unless there is nothing to look for.
    pub fn scrubber(&self) -> Option<Scrubber> {
        self.0.clone().map(|finder| Scrubber { finder, held: Vec::new() })
    }

    /// Scrubs bytes. They are borrowed if they were clean.
    pub fn bytes<'a>(&self, bytes: &'a [u8]) -> Cow<'a, [u8]> {
        self.0.as_ref().map_or(bytes.into(), |finder| finder.regex.replace_all(bytes, NoExpand(MASK.as_bytes())))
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
            _ if self.0.is_none() => {}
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

/// Scrubs a stream, with the same outcome wherever its chunks are cut.
pub struct Scrubber {
    finder: Arc<Finder>,
    held: Vec<u8>,
}

impl Scrubber {
    /// Takes the next chunk, and gives what is now safe to pass on.
    ///
    /// A whole line always is, so event streams are not delayed. What is held back does not depend on whether it
    /// looks like the start of a secret, which would let a reader guess one byte by byte.
    pub fn push(&mut self, chunk: &[u8]) -> Vec<u8> {
        self.held.extend_from_slice(chunk);
        let open = self.held.iter().rev().take(self.finder.longest - 1);
        let open = open.take_while(|byte| **byte != b'\n' || self.finder.spans_lines).count();
        self.release(self.held.len() - open)
    }

    /// Gives the rest, once the stream has ended as it should.
    pub fn finish(mut self) -> Vec<u8> {
        self.release(self.held.len())
    }

    /// Gives up the first `settled` bytes, and the whole of any secret that starts in them.
    fn release(&mut self, settled: usize) -> Vec<u8> {
        let (mut scrubbed, mut done) = (Vec::with_capacity(settled), 0);
        for secret in self.finder.regex.find_iter(&self.held).take_while(|secret| secret.start() < settled) {
            scrubbed.extend_from_slice(&self.held[done..secret.start()]);
            scrubbed.extend_from_slice(MASK.as_bytes());
            done = secret.end();
        }
        scrubbed.extend(self.held.drain(..settled.max(done)).skip(done));
        scrubbed
    }
}

#[cfg(test)]
mod tests;
