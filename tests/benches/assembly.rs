//! Whether assembling a call's arguments from a stream costs in step with their size.

use std::hint::black_box;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use toolcell::Arguments;
use toolcell::model::{Format, StreamReader};

use crate::measure::{Target, report};

const MIB: usize = 1 << 20;
const DELTA_BYTES: usize = 20;
const PACKET_BYTES: usize = 16 << 10;
const ROUNDS: usize = 5;

/// Prints, for each format that streams arguments in pieces, the time for 10 MiB over the time for 1 MiB.
pub(crate) fn run() {
    for format in [Format::OpenAi, Format::OpenAiResponses, Format::Anthropic] {
        let samples = [MIB, 10 * MIB].map(|bytes| Sample::new(format, bytes));
        let mut best = [Duration::MAX; 2];
        for _ in 0..ROUNDS {
            best.iter_mut().zip(&samples).for_each(|(best, sample)| *best = sample.time().min(*best));
        }
        let [small, large] = best;
        let work = format!("10 MiB over 1 MiB of arguments in {DELTA_BYTES}-byte deltas, {format}");
        report(&work, &format!("{large:.1?}, against {small:.1?}"), large.div_duration_f64(small), "x", Target::None);
    }
}

struct Sample {
    format: Format,
    arguments: String,
    stream: String,
}

impl Sample {
    fn new(format: Format, bytes: usize) -> Self {
        let arguments = json!({"text": "x".repeat(bytes)}).to_string();
        let delta = |piece: &str| match format {
            Format::OpenAi => {
                json!({"choices": [{"delta": {"tool_calls": [{"index": 0, "function": {"arguments": piece}}]}}]})
            }
            Format::Anthropic => {
                json!({"type": "content_block_delta", "index": 0, "delta": {"type": "input_json_delta", "partial_json": piece}})
            }
            _ => json!({"type": "response.function_call_arguments.delta", "output_index": 0, "delta": piece}),
        };
        let starts = (0..arguments.len()).step_by(DELTA_BYTES);
        let deltas = starts.map(|start| delta(&arguments[start..arguments.len().min(start + DELTA_BYTES)]));
        let (first, last) = frame(format);
        let stream = [first].into_iter().chain(deltas).chain([last]).map(|data| format!("data: {data}\n\n")).collect();
        Self { format, arguments, stream }
    }

    fn time(&self) -> Duration {
        let on_event = |event| drop(black_box(event));
        let start = Instant::now();
        let turn = StreamReader::new(self.format).and_then(|mut reader| {
            self.stream.as_bytes().chunks(PACKET_BYTES).for_each(|packet| reader.push(packet, on_event));
            reader.finish(on_event)
        });
        let elapsed = start.elapsed();
        let assembled = turn.map(|mut turn| turn.calls.remove(0).arguments);
        assert!(assembled == Ok(Arguments::Text(self.arguments.clone())), "{} lost the arguments", self.format);
        elapsed
    }
}

/// The events before and after the deltas.
fn frame(format: Format) -> (Value, Value) {
    match format {
        Format::OpenAi => (
            json!({"choices": [{"delta": {"tool_calls": [{"index": 0, "id": "a", "function": {"name": "f"}}]}}]}),
            json!({"choices": [{"finish_reason": "tool_calls"}]}),
        ),
        Format::Anthropic => (
            json!({"type": "content_block_start", "index": 0, "content_block": {"type": "tool_use", "id": "a", "name": "f"}}),
            json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}}),
        ),
        _ => (
            json!({"type": "response.output_item.added", "item": {"type": "function_call", "call_id": "a", "name": "f"}}),
            json!({"type": "response.completed", "response": {"status": "completed"}}),
        ),
    }
}
