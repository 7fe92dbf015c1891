//! A stand-in for the host, and ways to write and read streams.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::sync::Barrier;
use toolcell_core::schema::Schema;
use toolcell_core::{BoxFuture, ErrorKind, ToolCall, ToolError, ToolEvent, ToolResult, ToolSpec, Toolbox, repair};
use toolcell_model::{Context, Event, Format, Message, ModelError, StreamReader, Turn};

pub(crate) const STREAMED: [Format; 4] = [Format::OpenAi, Format::OpenAiResponses, Format::Anthropic, Format::Gemini];

/// Tools that note each run. `fail` fails, `hang` never ends, `meet` ends once two calls of it are running, `talk`
/// sends a chunk, and the others return their arguments, after as many milliseconds as `ms` says. Only `write` can
/// change something.
pub(crate) struct Tools {
    runs: Mutex<Vec<Value>>,
    meeting: Barrier,
}

impl Tools {
    pub(crate) fn new() -> Arc<Self> {
        Arc::new(Self { runs: Mutex::default(), meeting: Barrier::new(2) })
    }

    /// The arguments of each call that got as far as running.
    pub(crate) fn runs(&self) -> Vec<Value> {
        self.runs.lock().unwrap().clone()
    }

    async fn run(&self, call: ToolCall) -> Result<Value, ToolError> {
        let schema = Schema::for_input(&json!({"type": "object"})).unwrap();
        let arguments = repair::accept(&call.name, call.arguments, &schema, true)?.value;
        self.runs.lock().unwrap().push(arguments.clone());
        if let Some(ms) = arguments["ms"].as_u64() {
            tokio::time::sleep(Duration::from_millis(ms)).await;
        }
        match call.name.as_str() {
            "fail" => return Err(ToolError::new("It broke.")),
            "hang" => std::future::pending().await,
            "meet" => _ = self.meeting.wait().await,
            "talk" => call.events.unwrap().send(ToolEvent::Chunk { text: call.caller.unwrap() }).await,
            _ => {}
        }
        Ok(arguments)
    }
}

impl Toolbox for Tools {
    fn tools_for(&self, _caller: Option<&str>) -> Vec<ToolSpec> {
        specs()
    }

    fn execute(&self, call: ToolCall) -> BoxFuture<'_, ToolResult> {
        Box::pin(async {
            let tool = call.name.clone();
            match self.run(call).await {
                Ok(value) => ToolResult::success(tool, value),
                Err(error) => ToolResult::failure(tool, error),
            }
        })
    }
}

pub(crate) fn specs() -> Vec<ToolSpec> {
    let spec = |name: &str| {
        let mut spec = ToolSpec::new(name, "A tool.", json!({"type": "object"}));
        spec.hints.read_only = Some(name != "write");
        spec
    };
    ["calculate", "f", "fail", "hang", "meet", "talk", "write"].map(spec).into()
}

/// A conversation that waits for the model.
pub(crate) fn asked() -> Context {
    let mut context = Context::new("Be brief.", specs());
    context.push_user("Go.");
    context
}

/// Every result in `context`, in order.
pub(crate) fn results(context: &Context) -> Vec<&ToolResult> {
    let of_turns = context.messages().iter().filter_map(|message| match message {
        Message::Model { results, .. } => Some(results),
        _ => None,
    });
    of_turns.flatten().collect()
}

pub(crate) fn error_kinds(context: &Context) -> Vec<Option<ErrorKind>> {
    results(context).iter().map(|result| result.error.as_ref().map(|error| error.kind)).collect()
}

/// The `recorded`, `calls` or `answer` stream of a format.
pub(crate) fn fixture(format: Format, kind: &str) -> String {
    std::fs::read_to_string(format!("{}/tests/streams/{format}.{kind}.sse", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

pub(crate) fn sse(events: impl IntoIterator<Item = Value>) -> String {
    events.into_iter().map(|data| format!("data: {data}\n\n")).collect()
}

/// A Chat Completions stream with one chunk for each delta.
pub(crate) fn chat(deltas: impl IntoIterator<Item = Value>, finish_reason: &str) -> String {
    let chunks = deltas.into_iter().map(|delta| json!({"choices": [{"delta": delta}]}));
    sse(chunks.chain([json!({"choices": [{"delta": {}, "finish_reason": finish_reason}]})])) + "data: [DONE]\n\n"
}

/// An Anthropic stream in which each block comes whole.
pub(crate) fn claude(blocks: impl IntoIterator<Item = Value>, stop_reason: &str) -> String {
    let start = |(index, block)| json!({"type": "content_block_start", "index": index, "content_block": block});
    let end = json!({"type": "message_delta", "delta": {"stop_reason": stop_reason}});
    sse(blocks.into_iter().enumerate().map(start).chain([end]))
}

/// Reads a stream that arrives in `pieces`.
pub(crate) fn read_pieces<'a>(
    format: Format,
    pieces: impl IntoIterator<Item = &'a [u8]>,
) -> (Result<Turn, ModelError>, Vec<Event>) {
    let (mut reader, mut events) = (StreamReader::new(format).unwrap(), Vec::new());
    let mut on_event = |event| events.push(event);
    pieces.into_iter().for_each(|piece| reader.push(piece, &mut on_event));
    (reader.finish(&mut on_event), events)
}

pub(crate) fn read(format: Format, stream: &str) -> Result<Turn, ModelError> {
    read_pieces(format, [stream.as_bytes()]).0
}

/// What was read, without the ids, which are random where the stream has none.
pub(crate) fn without_ids(
    (turn, events): (Result<Turn, ModelError>, Vec<Event>),
) -> (Result<Turn, ModelError>, Vec<Event>) {
    let turn = turn.map(|mut turn| {
        turn.calls.iter_mut().for_each(|call| call.id.clear());
        turn
    });
    let events = events.into_iter().map(|mut event| {
        if let Event::ToolCallEnd { id, .. } = &mut event {
            id.clear();
        }
        event
    });
    (turn, events.collect())
}
