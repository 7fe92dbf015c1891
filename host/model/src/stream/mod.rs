//! Builds, from a provider's stream, the response that it would have sent whole. The format then reads that.

mod anthropic;
mod gemini;
mod openai;
mod responses;
mod sse;

use std::fmt;

use serde_json::Value;
use toolcell_core::text::size;

use crate::format::MAX_CALLS;
use crate::reply::parse_reply;
use crate::{Event, Format, ModelError, ModelErrorKind, Turn};

const MAX_STREAM_BYTES: usize = 256 << 20;
const MAX_EVENT_BYTES: usize = 32 << 20;

/// Builds one provider's whole response from its events.
trait Assembler: Send + Sync {
    /// Takes the data of one event, and says whether it was the last.
    fn take(&mut self, data: Value, out: &mut EventSink<'_>) -> Result<bool, ModelError>;

    /// The whole response, unless the stream broke off before the turn ended.
    fn response(self: Box<Self>) -> Option<Value>;

    /// The token with which another response carries on this turn, if the last one ended in one.
    #[cfg(feature = "clients")]
    fn resume(&mut self) -> Result<Option<String>, ModelError> {
        Ok(None)
    }
}

/// Where an assembler reports what it sees.
struct EventSink<'a> {
    on_event: &'a mut dyn FnMut(Event),
    calls: &'a mut usize,
}

impl EventSink<'_> {
    fn piece(&mut self, text: &str, event: impl FnOnce(String) -> Event) {
        if !text.is_empty() {
            (self.on_event)(event(text.to_owned()));
        }
    }

    fn text(&mut self, text: &str) {
        self.piece(text, |text| Event::Text { text });
    }

    fn thinking(&mut self, text: &str) {
        self.piece(text, |text| Event::Thinking { text });
    }

    fn arguments(&mut self, index: usize, text: &str) {
        self.piece(text, |text| Event::ToolCallDelta { index, text });
    }

    /// Voids the calls so far, so that the next has index 0.
    fn drop_calls(&mut self, reason: &str) {
        if std::mem::take(self.calls) > 0 {
            (self.on_event)(Event::Warning { message: format!("{reason}, so the calls before that are dropped") });
        }
    }

    /// Starts the next call, and gives its index.
    fn call(&mut self, name: &str) -> Result<usize, ModelError> {
        let index = *self.calls;
        if index == MAX_CALLS {
            return Err(ModelError::bad_reply(format!("the model made more than {MAX_CALLS} tool calls in one turn")));
        }
        *self.calls += 1;
        (self.on_event)(Event::ToolCallStart { index, name: name.to_owned() });
        Ok(index)
    }
}

/// The format whose streams open with an event like `data`.
fn format_of(data: &Value) -> Option<Format> {
    match data["type"].as_str() {
        Some("message_start") => Some(Format::Anthropic),
        Some("response.created") => Some(Format::OpenAiResponses),
        _ if data["choices"].is_array() => Some(Format::OpenAi),
        _ => data["candidates"].is_array().then_some(Format::Gemini),
    }
}

/// Turns the bytes of a streamed response into [`Event`]s and then a [`Turn`], however they are split.
pub struct StreamReader {
    format: Format,
    decoder: sse::Decoder,
    assembler: Box<dyn Assembler>,
    calls: usize,
    bytes: usize,
    /// The format that the events look like, to explain a stream that gives no turn.
    seen: Option<Format>,
    /// Set by the last event or by a failure.
    end: Option<Result<(), ModelError>>,
}

impl StreamReader {
    /// A reader for one response. [`Format::Prompt`] reads a Chat Completions stream.
    ///
    /// # Errors
    /// Bedrock and pi, which do not stream as server-sent events.
    pub fn new(format: Format) -> Result<Self, ModelError> {
        let assembler: Box<dyn Assembler> = match format {
            Format::OpenAi | Format::Prompt => Box::<openai::Chat>::default(),
            Format::OpenAiResponses => Box::<responses::Responses>::default(),
            Format::Anthropic => Box::<anthropic::Messages>::default(),
            Format::Gemini => Box::<gemini::Gemini>::default(),
            Format::Bedrock | Format::Pi => return Err(ModelError::setup(format!("{format} streams cannot be read"))),
        };
        Ok(Self { format, decoder: sse::Decoder::default(), assembler, calls: 0, bytes: 0, seen: None, end: None })
    }

    /// Reads the next bytes of the response's body.
    pub fn push(&mut self, mut bytes: &[u8], mut on_event: impl FnMut(Event)) {
        self.bytes = self.bytes.saturating_add(bytes.len());
        while !self.has_ended() {
            let data = self.decoder.next(&mut bytes);
            let event_bytes = data.as_ref().map_or(self.decoder.pending(), String::len);
            let sizes =
                [("the model's stream", self.bytes, MAX_STREAM_BYTES), ("an event", event_bytes, MAX_EVENT_BYTES)];
            let was_last = match (sizes.into_iter().find(|(_, bytes, limit)| bytes > limit), data) {
                (Some((what, _, limit)), _) => {
                    Err(ModelError::bad_reply(format!("{what} is larger than {}", size(limit as u64))))
                }
                (None, Some(data)) => self.take(data.trim(), &mut on_event),
                (None, None) => return,
            };
            self.end = was_last.map(|was_last| was_last.then_some(())).transpose();
        }
    }

    fn take(&mut self, data: &str, on_event: &mut dyn FnMut(Event)) -> Result<bool, ModelError> {
        // Part of `[DONE]` is what is left when the connection breaks at the very end.
        if "[DONE]".starts_with(data) {
            return Ok(true);
        }
        let data = parse_reply(data).map_err(|error| {
            // The connection can break in the middle of an event.
            let kind = if error.is_eof() { ModelErrorKind::Connection } else { ModelErrorKind::BadReply };
            ModelError::new(kind, format!("the model's stream has an event that is not JSON: {error}")).caused_by(error)
        })?;
        if !data["error"].is_null() || data["type"] == "error" {
            return Err(ModelError::from_provider(None, &data));
        }
        self.seen = self.seen.or_else(|| format_of(&data));
        self.assembler.take(data, &mut EventSink { on_event, calls: &mut self.calls })
    }

    /// Whether the stream has ended or failed, so that further bytes would be ignored.
    pub fn has_ended(&self) -> bool {
        self.end.is_some()
    }

    /// Ends one response. If the turn goes on in another, gives the token that asks for it.
    #[cfg(feature = "clients")]
    pub(crate) fn resume(&mut self, on_event: impl FnMut(Event)) -> Result<Option<String>, ModelError> {
        self.push(b"\n\n", on_event);
        self.end.take().transpose()?;
        self.decoder = sse::Decoder::default();
        self.assembler.resume()
    }

    /// Sends the events that close the turn, and gives it.
    ///
    /// # Errors
    /// The stream carried an error, was malformed or broke off. Its calls are dropped.
    pub fn finish(mut self, mut on_event: impl FnMut(Event)) -> Result<Turn, ModelError> {
        self.push(b"\n\n", &mut on_event);
        self.end.transpose()?;
        let expected = if self.format == Format::Prompt { Format::OpenAi } else { self.format };
        let response = self.assembler.response().ok_or_else(|| match self.seen.filter(|seen| *seen != expected) {
            Some(seen) => {
                ModelError::bad_reply(format!("the model's stream is in the {seen} format, and not {expected}"))
            }
            None => ModelError::new(ModelErrorKind::Connection, "the model's stream ended before its turn did"),
        })?;
        let turn = self.format.read_as_is(&response)?;
        let unannounced = turn.calls.iter().enumerate().skip(self.calls);
        let starts = unannounced.map(|(index, call)| Event::ToolCallStart { index, name: call.name.clone() });
        starts.chain(Event::closing(&turn)).for_each(on_event);
        Ok(turn)
    }
}

impl fmt::Debug for StreamReader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StreamReader").field("format", &self.format).finish_non_exhaustive()
    }
}
