//! The parsers under generated input. `PROPTEST_CASES` sets how many cases run.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use toolcell_core::{Arguments, ToolResult};
use toolcell_model::{Format, Turn};

use crate::support::{STREAMED, chat, fixture, read, read_pieces, sse, without_ids};

fn any_json() -> impl Strategy<Value = Value> {
    let words = &["", "id", "index", "type", "name", "text", "function", "function_call", "tool_use", "{", "é"][..];
    let leaf = prop_oneof![
        Just(Value::Null),
        select(&[0, 1, u64::MAX][..]).prop_map(Value::from),
        select(words).prop_map(Value::from)
    ];
    leaf.prop_recursive(2, 8, 3, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::vec((select(words), inner), 0..3).prop_map(Value::from_iter),
        ]
    })
}

/// Arguments with the characters that a parser could take for structure.
fn any_arguments() -> impl Strategy<Value = Value> {
    (r#"(\{|\}|"|\\|\n|TOOL: f|ARGS:|data:|`|é| ){0,8}"#, any_json()).prop_map(|(text, v)| json!({"t": text, "v": v}))
}

/// The JSON pointer of everything within `value`.
fn places(value: &Value, path: &str) -> Vec<String> {
    let children: Vec<(String, &Value)> = match value {
        Value::Array(items) => items.iter().enumerate().map(|(at, item)| (at.to_string(), item)).collect(),
        Value::Object(members) => members.iter().map(|(key, member)| (key.clone(), member)).collect(),
        _ => Vec::new(),
    };
    let within = |(key, child)| {
        let path = format!("{path}/{key}");
        places(child, &path).into_iter().chain([path])
    };
    children.into_iter().flat_map(within).collect()
}

fn damage(value: &mut Value, changes: Vec<(Index, Value)>) {
    for (place, replacement) in changes {
        *value.pointer_mut(place.get::<String>(&places(value, ""))).unwrap() = replacement;
    }
}

fn changes() -> impl Strategy<Value = Vec<(Index, Value)>> {
    prop::collection::vec((any::<Index>(), any_json()), 1..5)
}

/// Whatever was read can be answered, sent back in any format, and saved.
fn assert_usable(turn: &Turn) {
    let mut ids = std::collections::HashSet::new();
    assert!(turn.calls.iter().all(|call| !call.id.is_empty() && ids.insert(&call.id)));
    let result = ToolResult::success("f", "ok");
    for format in Format::ALL {
        format.replay(turn);
        format.results(turn.calls.iter().map(|call| (call, &result)));
    }
    assert_eq!(&serde_json::from_value::<Turn>(json!(turn)).unwrap(), turn);
}

fn arguments_of(turn: Turn) -> Vec<Arguments> {
    turn.calls.into_iter().map(|call| call.arguments).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_stream_with_values_of_any_shape_is_refused_or_usable(format in select(&STREAMED[..]), changes in changes()) {
        let stream = fixture(format, "calls");
        let mut events: Value = stream.lines().filter_map(|line| line.strip_prefix("data: ")?.parse::<Value>().ok()).collect();
        damage(&mut events, changes);
        read(format, &sse(events.as_array().cloned().unwrap())).iter().for_each(assert_usable);
    }

    #[test]
    fn a_reply_with_values_of_any_shape_is_refused_or_usable(format in select(Format::ALL), changes in changes()) {
        let turn = read(Format::Anthropic, &fixture(Format::Anthropic, "calls")).unwrap();
        let mut messages = json!([format.replay(&turn)]);
        damage(&mut messages, changes);
        [&messages[0], &messages[0][0]].into_iter().flat_map(|reply| format.read(reply)).for_each(|turn| assert_usable(&turn));
    }

    #[test]
    fn a_stream_with_any_bytes_reads_the_same_however_it_is_split(
        format in select(&STREAMED[..]),
        noise in prop::collection::vec((any::<Index>(), prop_oneof![any::<u8>(), select(&b"\r\n:{}\""[..])]), 0..4),
        piece_len in 1..200_usize,
    ) {
        let mut bytes = fixture(format, "calls").into_bytes();
        for (place, byte) in noise {
            bytes.insert(place.index(bytes.len()), byte);
        }
        let whole = without_ids(read_pieces(format, [&bytes[..]]));
        prop_assert_eq!(without_ids(read_pieces(format, bytes.chunks(piece_len))), whole);
    }

    #[test]
    fn interleaved_pieces_of_calls_assemble_exactly(
        calls in prop::collection::vec(any_arguments(), 1..4),
        piece_len in 1..9_usize,
        repeats_name: bool,
    ) {
        let texts = Vec::from_iter(calls.iter().map(Value::to_string));
        let mut deltas = Vec::new();
        for (index, text) in texts.iter().enumerate() {
            for (round, piece) in Vec::from_iter(text.chars()).chunks(piece_len).enumerate() {
                let name = (round == 0 || repeats_name).then_some("f");
                let function = json!({"name": name, "arguments": String::from_iter(piece)});
                deltas.push((round, json!({"tool_calls": [{"index": index, "function": function}]})));
            }
        }
        deltas.sort_by_key(|(round, _)| *round);
        let turn = read(Format::OpenAi, &chat(deltas.into_iter().map(|(_, delta)| delta), "tool_calls")).unwrap();
        prop_assert_eq!(arguments_of(turn), Vec::from_iter(texts.into_iter().map(Arguments::Text)));
    }

    #[test]
    fn prompt_calls_are_found_exactly_in_any_prose(
        calls in prop::collection::vec((r#"[a-z {}"`*:.é\n]{0,20}"#, any_arguments(), any::<bool>()), 0..4),
    ) {
        let (mut text, mut expected) = (String::new(), Vec::new());
        for (prose, arguments, pretty) in calls {
            let arguments = if pretty { format!("{arguments:#}") } else { arguments.to_string() };
            text += &format!("{prose}\nTOOL: f\nARGS: {arguments}\n");
            expected.push(Arguments::Text(arguments));
        }
        prop_assert_eq!(arguments_of(Format::Prompt.read(&text.into()).unwrap()), expected);
    }

    #[test]
    fn any_text_reads_as_a_prompt_turn(text in r#"(TOOL:|ARGS:|TOOL: f ARGS:|json|\{|\}|"|\\|,|`|\*|\n| |é|1){0,24}"#) {
        assert_usable(&Format::Prompt.read(&text.into()).unwrap());
    }
}
