//! The parsers under generated input. For a long run, set `PROPTEST_CASES` and `PROPTEST_RNG_SEED`.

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

/// Where to cut, how much to take out, and what to put in: noise, and a copy of what stands at another place.
type Splice = (Index, usize, Vec<u8>, Index, usize);

fn splices() -> impl Strategy<Value = Vec<Splice>> {
    let noise = prop::collection::vec(prop_oneof![any::<u8>(), select(&b"\r\n:,{}[]\"\\09"[..])], 0..3);
    let len = || prop_oneof![3 => Just(0), 2 => 1..4_usize, 1 => 4..400_usize];
    prop::collection::vec((any::<Index>(), len(), noise, any::<Index>(), len()), 1..4)
}

fn spliced(text: &str, splices: Vec<Splice>) -> Vec<u8> {
    let mut bytes = text.as_bytes().to_vec();
    for (place, removed, mut inserted, source, copied) in splices {
        inserted.extend(bytes.iter().skip(source.index(bytes.len() + 1)).take(copied));
        let start = place.index(bytes.len() + 1);
        bytes.splice(start..bytes.len().min(start + removed), inserted);
    }
    bytes
}

/// Any mix of the events in the format's streams: lost, repeated and out of order.
fn reshuffled(format: Format, picks: &[Index]) -> String {
    let streams = fixture(format, "calls") + &fixture(format, "answer");
    let events = Vec::from_iter(streams.lines().filter(|line| line.starts_with("data:")));
    picks.iter().map(|pick| format!("{}\n\n", pick.get(&events))).collect()
}

/// However it is split, `stream` reads the same, and is refused or gives a usable turn.
fn assert_sound(format: Format, stream: &[u8], piece_len: usize) {
    let whole = read_pieces(format, [stream]);
    whole.0.iter().for_each(assert_usable);
    assert_eq!(without_ids(read_pieces(format, stream.chunks(piece_len))), without_ids(whole));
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
    fn a_mutated_stream_reads_the_same_however_it_is_split(
        format in select(&STREAMED[..]),
        kind in select(&["calls", "answer"][..]),
        splices in splices(),
        piece_len in 1..200_usize,
    ) {
        assert_sound(format, &spliced(&fixture(format, kind), splices), piece_len);
    }

    #[test]
    fn events_in_any_order_are_refused_or_usable(
        format in select(&STREAMED[..]),
        picks in prop::collection::vec(any::<Index>(), 0..24),
        piece_len in 1..200_usize,
    ) {
        assert_sound(format, reshuffled(format, &picks).as_bytes(), piece_len);
    }

    #[test]
    fn any_bytes_are_refused_or_usable(
        format in select(&STREAMED[..]),
        lines in prop::collection::vec((select(&["", "data:", "\n\ndata: {\""][..]), any::<Vec<u8>>()), 0..4),
        piece_len in 1..20_usize,
    ) {
        let stream = Vec::from_iter(lines.into_iter().flat_map(|(start, noise)| start.bytes().chain(noise)));
        assert_sound(format, &stream, piece_len);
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
    fn any_text_reads_as_a_prompt_turn(
        text in r#"(TOOL:|ARGS:|TOOL: f ARGS:|json|\{|\}|"|\\|,|`|\*|\n| |é|1|(?s:.){1,4}){0,24}"#,
    ) {
        assert_usable(&Format::Prompt.read(&text.into()).unwrap());
    }

    #[test]
    fn a_mutated_prompt_call_has_only_arguments_that_the_model_wrote(arguments in any_arguments(), splices in splices()) {
        let text = format!("First:\nTOOL: f\nARGS: {arguments}\n**TOOL:** `g`\nARGS:\n```json\n{arguments:#}\n```");
        let text = String::from_utf8_lossy(&spliced(&text, splices)).into_owned();
        let turn = Format::Prompt.read(&text.as_str().into()).unwrap();
        assert_usable(&turn);
        for arguments in arguments_of(turn) {
            prop_assert!(matches!(arguments, Arguments::Text(sent) | Arguments::CutOff(sent) if text.contains(&sent)), "{:?}", text);
        }
    }
}
