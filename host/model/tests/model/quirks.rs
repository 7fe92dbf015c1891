//! What models and compatible servers really send. Faults within arguments are tested with `toolcell_core::repair`.

use serde_json::{Value, json};
use toolcell_core::{ErrorKind, ToolResult};
use toolcell_model::{Call, Context, Event, Format, ModelError, ModelErrorKind, Outcome, Stop, ToolChoice, ToolLoop};

use crate::mock::{Mock, streamed};
use crate::support::{Tools, asked, chat, error_kinds, fixture, read, results, sse};

/// One entry of `tool_calls`, without the fields that are `null`.
fn entry(index: impl Into<Value>, id: impl Into<Value>, name: impl Into<Value>, arguments: impl Into<Value>) -> Value {
    let present = |fields: Vec<(&str, Value)>| -> Value { fields.into_iter().filter(|(_, v)| !v.is_null()).collect() };
    let function = present(vec![("name", name.into()), ("arguments", arguments.into())]);
    present(vec![("index", index.into()), ("id", id.into()), ("function", function)])
}

fn calls(entries: impl IntoIterator<Item = Value>, finish_reason: &str) -> String {
    chat(entries.into_iter().map(|entry| json!({"tool_calls": [entry]})), finish_reason)
}

/// A whole run of the loop.
struct Run {
    outcome: Result<Outcome, ModelError>,
    context: Context,
    events: Vec<Event>,
    /// The arguments that tools ran with.
    ran: Value,
    /// The body of the last request.
    request: Value,
}

impl Run {
    /// The server sends `streams`, and then a final answer.
    async fn against(format: Format, choice: ToolChoice, streams: &[String]) -> Self {
        let mock = Mock::start(streams.iter().cloned().chain([fixture(format, "answer")]).map(streamed)).await;
        let (tools, mut context, mut events) = (Tools::new(), asked(), Vec::new());
        let tool_loop = ToolLoop::new(mock.client(format).build().unwrap(), tools.clone()).tool_choice(choice);
        let outcome = tool_loop.run(&mut context, |event| events.push(event)).await;
        Self { outcome, context, events, ran: tools.runs().into(), request: mock.requests().pop().unwrap().body }
    }

    async fn of(streams: &[String]) -> Self {
        Self::against(Format::OpenAi, ToolChoice::Auto, streams).await
    }

    async fn of_calls(entries: impl IntoIterator<Item = Value>) -> Self {
        Self::of(&[calls(entries, "tool_calls")]).await
    }

    /// The first turn, as it went back to the server.
    fn replayed(&self) -> &Value {
        &self.request["messages"][2]
    }

    /// The id of each call in the history, which its result must repeat.
    fn ids(&self) -> Vec<&str> {
        let messages = self.request["messages"].as_array().unwrap();
        let calls = messages.iter().filter_map(|message| message["tool_calls"].as_array()).flatten();
        let ids = Vec::from_iter(calls.map(|call| call["id"].as_str().unwrap()));
        assert_eq!(ids, Vec::from_iter(messages.iter().filter_map(|message| message["tool_call_id"].as_str())));
        ids
    }
}

#[tokio::test]
async fn empty_null_and_absent_arguments_are_an_empty_object() {
    let run = Run::of_calls([entry(0, "a", "f", ""), entry(1, "b", "f", "null"), entry(2, "c", "f", ())]).await;
    assert_eq!(run.ran, json!([{}, {}, {}]));
    assert_eq!(run.replayed()["tool_calls"][1]["function"]["arguments"], "{}");
}

#[tokio::test]
async fn an_object_in_place_of_text_runs_and_goes_back_as_text() {
    let run = Run::of_calls([entry(0, "a", "f", json!({"a": 1}))]).await;
    assert_eq!(run.ran, json!([{"a": 1}]));
    assert_eq!(run.replayed()["tool_calls"][0]["function"]["arguments"], r#"{"a":1}"#);
}

#[tokio::test]
async fn no_call_runs_from_a_turn_that_hit_the_token_cap() {
    let run = Run::of(&[calls([entry(0, "a", "f", "{}"), entry(1, "b", "f", "")], "length")]).await;
    assert_eq!(run.ran, json!([]));
    assert_eq!(error_kinds(&run.context), [Some(ErrorKind::InvalidArguments); 2]);
    let said = results(&run.context)[0].text();
    assert!(["output limit", "nothing ran", "split"].iter().all(|words| said.contains(words)), "{said}");
}

#[tokio::test]
async fn a_cut_off_call_is_noticed_whatever_the_finish_reason() {
    let run = Run::of_calls([entry(0, "a", "f", "{}"), entry(1, "b", "f", r#"{"text":"hel"#)]).await;
    assert_eq!(run.ran, json!([]));
    assert_eq!(run.replayed()["tool_calls"][1]["function"]["arguments"], "{}");
}

#[tokio::test]
async fn missing_ids_are_minted() {
    let run = Run::of_calls([entry(0, "", "f", "{}"), entry(1, (), "f", "{}")]).await;
    assert!(matches!(run.ids()[..], [a, b] if a != b));
}

#[tokio::test]
async fn a_repeated_id_is_replaced_within_a_turn_and_across_turns() {
    let twice = calls([entry(0, "c1", "f", "{}"), entry(1, "c1", "f", "{}")], "tool_calls");
    let run = Run::of(&[twice, calls([entry(0, "c1", "f", "{}")], "tool_calls")]).await;
    assert!(matches!(run.ids()[..], ["c1", b, c] if b != "c1" && c != "c1" && b != c), "{:?}", run.ids());
}

#[tokio::test]
async fn a_minted_id_has_the_one_form_that_every_provider_takes() {
    let run = Run::of_calls([entry(0, (), "f", "{}")]).await;
    assert_eq!(run.ids()[0].matches(|c: char| c.is_ascii_alphanumeric()).count(), 9);
    assert_eq!(run.ids()[0].len(), 9);
}

#[tokio::test]
async fn template_tokens_are_cut_from_a_name_and_near_matches_never_run() {
    let run =
        Run::of_calls([entry(0, "a", "f<|channel|>commentary", "{}"), entry(1, "b", "calculat<|x|>", "{}")]).await;
    assert_eq!(error_kinds(&run.context), [None, Some(ErrorKind::UnknownTool)]);
    assert!(results(&run.context)[1].text().contains("Did you mean calculate? The tools are: calculate, f,"));
}

#[tokio::test]
async fn deltas_with_no_index_go_by_id_or_to_the_latest_call() {
    let run = Run::of_calls([
        entry((), "a", "f", r#"{"x":"#),
        entry((), "b", "calculate", r#"{"y":"#),
        entry((), (), (), "2}"),
        entry((), "a", (), "1}"),
    ])
    .await;
    assert_eq!(run.ran, json!([{"x": 1}, {"y": 2}]));
}

#[tokio::test]
async fn calls_that_all_have_index_zero_are_told_apart_by_id() {
    let run = Run::of_calls([entry(0, "a", "f", "{}"), entry(0, "b", "f", "{}")]).await;
    assert_eq!((run.ids(), &run.ran), (vec!["a", "b"], &json!([{}, {}])));
}

#[tokio::test]
async fn a_call_that_is_repeated_in_each_chunk_runs_once() {
    let run = Run::of_calls(vec![entry(0, "a", "f", r#"{"x":1}"#); 3]).await;
    assert_eq!(run.ran, json!([{"x": 1}]));
    assert_eq!(run.replayed()["tool_calls"][0]["function"], json!({"name": "f", "arguments": r#"{"x":1}"#}));
}

#[tokio::test]
async fn pieces_are_always_appended_so_cumulative_ones_are_an_error() {
    let run = Run::of_calls([entry(0, "a", "f", r#"{"x":"#), entry(0, (), (), r#"{"x":1}"#)]).await;
    assert_eq!((&run.ran, error_kinds(&run.context)), (&json!([]), vec![Some(ErrorKind::InvalidArguments)]));
    let run = Run::of_calls([entry(0, "a", "f", r#"{"s":"a "#), entry(0, (), (), "{}"), entry(0, (), (), r#" b"}"#)]);
    assert_eq!(run.await.ran, json!([{"s": "a {} b"}]));
}

#[tokio::test]
async fn blank_or_changing_ids_continue_the_call() {
    let run = Run::of_calls([entry(0, "a", "f", ()), entry(0, "b", "", "{"), entry(0, "", "", "}")]).await;
    assert_eq!((run.ids(), &run.ran), (vec!["a"], &json!([{}])));
}

#[tokio::test]
async fn one_index_may_come_twice_in_a_chunk() {
    let delta = json!({"tool_calls": [entry(0, "a", "f", ()), entry(0, (), (), r#"{"x":1}"#)]});
    assert_eq!(Run::of(&[chat([delta], "tool_calls")]).await.ran, json!([{"x": 1}]));
}

#[tokio::test]
async fn comments_and_events_without_data_are_ignored() {
    let noisy = calls([entry(0, "a", "f", "{}")], "tool_calls").replace("\n\n", "\n\n: waiting\n\nevent: x\ndata:\n\n");
    assert_eq!(Run::of(&[noisy]).await.ran, json!([{}]));
}

#[test]
fn an_error_inside_a_200_fails_the_turn() {
    let start = sse([json!({"choices": [{"delta": {"tool_calls": [entry(0, "a", "f", "{}")]}}]})]);
    let failure = |code| sse([json!({"choices": [], "error": {"code": code, "message": "upstream"}})]);
    for (end, kind, retryable) in [
        (failure(502), ModelErrorKind::Provider, true),
        (failure(402), ModelErrorKind::Provider, false),
        (chat([], "error"), ModelErrorKind::Provider, true),
        (String::new(), ModelErrorKind::Connection, true),
    ] {
        let error = read(Format::OpenAi, &format!("{start}{end}")).unwrap_err();
        assert_eq!((error.kind, error.retryable), (kind, retryable), "{end}");
    }
}

#[tokio::test]
async fn calls_run_although_the_finish_reason_is_stop() {
    let then_stop = |reason| calls([entry(0, "a", "f", "{}")], reason).replace("data: [DONE]\n\n", &chat([], "stop"));
    assert_eq!(Run::of(&[then_stop("stop"), then_stop("tool_calls")]).await.ran, json!([{}, {}]));
    assert_eq!(Run::of(&[then_stop("length")]).await.ran, json!([]));
}

#[tokio::test]
async fn tool_calls_without_calls_is_text_and_a_required_call_is_asked_for_twice_more() {
    let empty = vec![chat([json!({"content": "Hi.", "tool_calls": []})], "tool_calls"); 3];
    let outcome = Run::of(&empty).await.outcome.unwrap();
    assert_eq!((outcome.stop, outcome.text.as_str(), outcome.turns), (Stop::Answered, "Hi.", 1));
    let run = Run::against(Format::OpenAi, ToolChoice::Required, &empty).await;
    assert_eq!(run.replayed(), &json!({"role": "assistant", "content": "Hi."}));
    assert_eq!(run.request["messages"][5]["content"], "You must call a tool now.");
    assert_eq!(run.outcome.unwrap_err().kind, ModelErrorKind::BadReply);
}

#[tokio::test]
async fn a_call_written_as_text_gets_a_warning_and_never_runs() {
    let run = Run::of(&[chat([json!({"content": r#"{"name":"f","arguments":{"a":1}}"#})], "stop")]).await;
    assert_eq!(run.ran, json!([]));
    assert!(matches!(run.events.last(), Some(Event::Warning { .. })));
}

#[tokio::test]
async fn a_malformed_gemini_call_is_retried_twice_and_then_fails() {
    let malformed = vec![sse([json!({"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL"}]})]); 3];
    let run = Run::against(Format::Gemini, ToolChoice::Auto, &malformed[..2]).await;
    assert_eq!((run.outcome.unwrap().stop, run.context.messages().len()), (Stop::Answered, 2));
    let run = Run::against(Format::Gemini, ToolChoice::Auto, &malformed).await;
    assert_eq!(run.outcome.unwrap_err().kind, ModelErrorKind::BadReply);
}

#[tokio::test]
async fn the_same_tool_twice_runs_twice() {
    let run = Run::of_calls([entry(0, "a", "f", r#"{"x":1}"#), entry(1, "b", "f", r#"{"x":2}"#)]).await;
    assert_eq!((run.ids(), &run.ran), (vec!["a", "b"], &json!([{"x": 1}, {"x": 2}])));
}

#[tokio::test]
async fn extra_fields_go_back_to_the_server() {
    let signature = json!({"google": {"thought_signature": "c2ln"}});
    let thought =
        |text| json!({"reasoning_content": text, "reasoning_details": [{"type": "reasoning.text", "text": text}]});
    let entries = json!({"tool_calls": [entry(0, "a", "f", "{}"), {"extra_content": signature}]});
    let run = Run::of(&[chat([thought("Hm"), thought("m."), entries], "tool_calls")]).await;
    assert_eq!(run.replayed()["tool_calls"][0]["extra_content"], signature);
    assert_eq!(run.replayed()["reasoning_content"], "Hmm.");
    assert_eq!(run.replayed()["reasoning_details"], thought("Hmm.")["reasoning_details"]);
}

#[test]
fn output_that_would_break_the_next_request_goes_as_text() {
    let call = Call::new("a", "f", json!({}));
    let answer = |format: Format, value: Value| format.results([(&call, &ToolResult::success("f", value))]);
    let gemini = answer(Format::Gemini, json!({"$ref": "#/x"}));
    assert_eq!(gemini[0]["parts"][0]["functionResponse"]["response"], json!({"output": r##"{"$ref":"#/x"}"##}));
    assert_eq!(answer(Format::Bedrock, json!([1]))[0]["content"][0]["toolResult"]["content"], json!([{"text": "[1]"}]));
}
