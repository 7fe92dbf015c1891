//! Whole streams of each provider, recorded and composed.

use serde_json::{Value, json};
use toolcell_core::Arguments;
use toolcell_model::{Event, Finish, Format, ModelErrorKind};

use crate::support::{STREAMED, chat, fixture, read, read_pieces, sse, without_ids};

const RECORDED: [Format; 3] = [Format::OpenAi, Format::OpenAiResponses, Format::Anthropic];

fn all_fixtures() -> impl Iterator<Item = (Format, String)> {
    let composed = STREAMED.into_iter().flat_map(|format| [(format, "calls"), (format, "answer")]);
    composed.chain(RECORDED.map(|format| (format, "recorded"))).map(|(format, kind)| (format, fixture(format, kind)))
}

#[test]
fn a_real_servers_streams_give_the_same_call() {
    for format in RECORDED {
        let turn = read(format, &fixture(format, "recorded")).unwrap();
        let calls = Vec::from_iter(turn.calls.iter().map(|call| (call.name.as_str(), &call.arguments)));
        assert_eq!(calls, [("get_weather", &Arguments::Text(r#"{"city": "Paris"}"#.into()))], "{format}");
        assert_eq!(turn.finish, Finish::Complete);
    }
}

#[test]
fn every_provider_gives_the_same_events() {
    for format in STREAMED {
        let (turn, events) = read_pieces(format, [fixture(format, "calls").as_bytes()]);
        let (mut thinking, mut text, mut written, mut ended) = (String::new(), String::new(), vec![], vec![]);
        for event in &events {
            match event {
                Event::Thinking { text } => thinking += text,
                Event::Text { text: piece } => text += piece,
                Event::ToolCallStart { index, name } => written.insert(*index, (name, String::new())),
                Event::ToolCallDelta { index, text } => written[*index].1 += text,
                Event::ToolCallEnd { arguments, .. } => ended.push(arguments.clone().unwrap()),
                _ => {}
            }
        }
        assert_eq!((thinking.as_str(), text.as_str()), ("Two sums, so two calls.", "Let me check… 🧮"), "{format}");
        assert_eq!(ended, [json!({"expression": "2 + 3"}), json!({"expression": "1 / 0"})]);
        assert_eq!(Vec::from_iter(written.iter().map(|(_, text)| text.parse::<Value>().unwrap())), ended);
        assert!(written.iter().all(|(name, _)| *name == "calculate"));
        assert!(
            matches!(events.last(), Some(Event::TurnEnd { usage, .. }) if (usage.input, usage.output) == (100, 20))
        );
        assert_eq!(turn.unwrap().text, text);
    }
}

#[test]
fn a_split_at_any_byte_changes_nothing() {
    for (format, stream) in all_fixtures() {
        let bytes = stream.as_bytes();
        let whole = without_ids(read_pieces(format, [bytes]));
        assert!(whole.0.is_ok());
        assert_eq!(without_ids(read_pieces(format, bytes.chunks(1))), whole, "{format}, byte by byte");
        for at in 0..bytes.len() {
            assert_eq!(without_ids(read_pieces(format, [&bytes[..at], &bytes[at..]])), whole, "{format} at {at}");
        }
    }
}

#[test]
fn line_endings_and_a_byte_order_mark_change_nothing() {
    for (format, stream) in all_fixtures() {
        let plain = stream.replace('\r', "");
        let expected = without_ids(read_pieces(format, [plain.as_bytes()]));
        for other in [plain.replace('\n', "\r\n"), plain.replace('\n', "\r"), format!("\u{feff}{}", plain.trim_end())] {
            assert_eq!(without_ids(read_pieces(format, other.as_bytes().chunks(7))), expected, "{format}");
        }
    }
}

#[test]
fn a_stream_that_breaks_off_gives_all_its_calls_or_none() {
    for format in STREAMED {
        let stream = fixture(format, "calls");
        let whole = without_ids(read_pieces(format, [stream.as_bytes()])).0.unwrap();
        for end in 0..stream.len() {
            match without_ids(read_pieces(format, [&stream.as_bytes()[..end]])).0 {
                Ok(turn) => assert_eq!(turn.calls, whole.calls, "{format} at {end}"),
                Err(error) => assert!(error.retryable, "{format} at {end}: {error}"),
            }
        }
    }
}

#[test]
fn an_error_in_mid_stream_fails_the_turn() {
    for (format, event, retryable) in [
        (Format::OpenAi, json!({"error": {"type": "server_error", "message": "boom"}}), true),
        (Format::Anthropic, json!({"type": "error", "error": {"type": "overloaded_error", "message": "boom"}}), true),
        (Format::Anthropic, json!({"type": "error", "error": {"type": "billing_error", "message": "boom"}}), false),
        (Format::OpenAiResponses, json!({"type": "error", "code": "rate_limit_exceeded", "message": "boom"}), true),
        (
            Format::OpenAiResponses,
            json!({"type": "response.failed", "response": {"error": {"message": "boom"}}}),
            false,
        ),
        (Format::Gemini, json!({"error": {"code": 503, "message": "boom"}}), true),
    ] {
        let start: String = fixture(format, "calls").replace('\r', "").split_inclusive("\n\n").take(5).collect();
        let error = read(format, &(start + &sse([event]))).unwrap_err();
        assert_eq!((error.kind, error.retryable), (ModelErrorKind::Provider, retryable), "{format}");
        assert!(error.message.ends_with("boom"), "{error}");
    }
}

#[test]
fn a_turn_that_did_not_end_well_runs_nothing() {
    for (format, usual, instead) in [
        (Format::OpenAi, r#""finish_reason":"tool_calls""#, r#""finish_reason":"content_filter""#),
        (Format::OpenAi, r#""finish_reason":"tool_calls""#, r#""finish_reason":"something_new""#),
        (Format::OpenAiResponses, "response.completed", "response.incomplete"),
        (Format::Anthropic, r#""stop_reason":"tool_use""#, r#""stop_reason":"max_tokens""#),
        (Format::Gemini, "STOP", "SAFETY"),
    ] {
        let turn = read(format, &fixture(format, "calls").replace(usual, instead)).unwrap();
        assert_ne!(turn.finish, Finish::Complete, "{instead}");
        assert_eq!(turn.calls.iter().filter(|call| matches!(call.arguments, Arguments::CutOff(_))).count(), 2);
    }
}

#[test]
fn too_many_calls_or_too_large_an_event_are_refused() {
    let call = |index: usize| json!({"tool_calls": [{"index": index, "function": {"name": "f"}}]});
    assert_eq!(read(Format::OpenAi, &chat((0..128).map(call), "stop")).unwrap().calls.len(), 128);
    assert_eq!(read(Format::OpenAi, &chat((0..129).map(call), "stop")).unwrap_err().kind, ModelErrorKind::BadReply);
    let endless_line = vec![b'x'; 1 << 20];
    let error = read_pieces(Format::OpenAi, [&endless_line[..]; 33]).0.unwrap_err();
    assert_eq!((error.kind, error.message.as_str()), (ModelErrorKind::BadReply, "an event is larger than 32MiB"));
}

#[test]
fn a_stream_in_another_format_is_refused_by_name_and_not_retried() {
    for actual in STREAMED {
        for format in STREAMED.into_iter().filter(|format| *format != actual) {
            let error = read(format, &fixture(actual, "answer")).unwrap_err();
            assert!(!error.retryable && error.message.contains(&format!("in the {actual} format")), "{error}");
        }
    }
}
