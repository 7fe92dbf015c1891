//! What models and compatible servers really send. Faults within arguments are tested with `toolcell_core::repair`.

use serde_json::{Value, json};
use toolcell_core::{ErrorKind, ToolResult};
use toolcell_model::{Call, Event, Format, ModelError, ModelErrorKind, Outcome, Stop, ToolChoice};

use crate::mock::{Chat, streamed};
use crate::support::{chat, error_kinds, fixture, read, results, sse};

/// One entry of `tool_calls`, without the fields that are `null`.
fn entry(index: impl Into<Value>, id: impl Into<Value>, name: impl Into<Value>, arguments: impl Into<Value>) -> Value {
    let present = |fields: Vec<(&str, Value)>| -> Value { fields.into_iter().filter(|(_, v)| !v.is_null()).collect() };
    let function = present(vec![("name", name.into()), ("arguments", arguments.into())]);
    present(vec![("index", index.into()), ("id", id.into()), ("function", function)])
}

fn calls(entries: impl IntoIterator<Item = Value>, finish_reason: &str) -> String {
    chat(entries.into_iter().map(|entry| json!({"tool_calls": [entry]})), finish_reason)
}

async fn run_of(format: Format, choice: ToolChoice, streams: &[String]) -> (Result<Outcome, ModelError>, Chat) {
    let mut run = Chat::start(format, streams.iter().cloned().chain([fixture(format, "answer")]).map(streamed)).await;
    run.tool_loop = run.tool_loop.tool_choice(choice);
    (run.ask("Go.").await, run)
}

impl Chat {
    /// A whole run, in which the server sends `streams` and then a final answer.
    async fn of(streams: &[String]) -> Self {
        run_of(Format::OpenAi, ToolChoice::Auto, streams).await.1
    }

    async fn of_calls(entries: impl IntoIterator<Item = Value>) -> Self {
        Self::of(&[calls(entries, "tool_calls")]).await
    }

    /// The arguments that tools ran with.
    fn ran(&self) -> Value {
        self.tools.runs().into()
    }

    /// The first turn, as it went back to the server.
    fn replayed(&self) -> Value {
        self.history().remove(2)
    }

    /// The id of each call in the history, which its result must repeat.
    fn ids(&self) -> Vec<Value> {
        let messages = self.history();
        let calls = messages.iter().filter_map(|message| message["tool_calls"].as_array()).flatten();
        let ids = Vec::from_iter(calls.map(|call| call["id"].clone()));
        assert_eq!(ids, Vec::from_iter(messages.iter().filter_map(|message| message.get("tool_call_id").cloned())));
        ids
    }
}

#[tokio::test]
async fn empty_null_and_absent_arguments_are_an_empty_object() {
    let run = Chat::of_calls([entry(0, "a", "f", ""), entry(1, "b", "f", "null"), entry(2, "c", "f", ())]).await;
    assert_eq!(run.ran(), json!([{}, {}, {}]));
    assert_eq!(run.replayed()["tool_calls"][1]["function"]["arguments"], "{}");
}

#[tokio::test]
async fn an_object_in_place_of_text_runs_and_goes_back_as_text() {
    let run = Chat::of_calls([entry(0, "a", "f", json!({"a": 1}))]).await;
    assert_eq!(run.ran(), json!([{"a": 1}]));
    assert_eq!(run.replayed()["tool_calls"][0]["function"]["arguments"], r#"{"a":1}"#);
}

#[tokio::test]
async fn no_call_runs_from_a_turn_that_hit_the_token_cap() {
    let run = Chat::of(&[calls([entry(0, "a", "f", "{}"), entry(1, "b", "f", "")], "length")]).await;
    assert_eq!(run.ran(), json!([]));
    assert_eq!(error_kinds(&run.context), [Some(ErrorKind::InvalidArguments); 2]);
    let said = results(&run.context)[0].text();
    assert!(["output limit", "nothing ran", "split"].iter().all(|words| said.contains(words)), "{said}");
}

#[tokio::test]
async fn a_cut_off_call_is_noticed_whatever_the_finish_reason() {
    let run = Chat::of_calls([entry(0, "a", "f", "{}"), entry(1, "b", "f", r#"{"text":"hel"#)]).await;
    assert_eq!(run.ran(), json!([]));
    assert_eq!(run.replayed()["tool_calls"][1]["function"]["arguments"], "{}");
}

#[tokio::test]
async fn missing_ids_are_minted() {
    let run = Chat::of_calls([entry(0, "", "f", "{}"), entry(1, (), "f", "{}")]).await;
    assert!(matches!(&run.ids()[..], [a, b] if a != b));
}

#[tokio::test]
async fn a_repeated_id_is_replaced_within_a_turn_and_across_turns() {
    let twice = calls([entry(0, "c1", "f", "{}"), entry(1, "c1", "f", "{}")], "tool_calls");
    let run = Chat::of(&[twice, calls([entry(0, "c1", "f", "{}")], "tool_calls")]).await;
    assert!(matches!(&run.ids()[..], [a, b, c] if a == "c1" && b != a && c != a && b != c), "{:?}", run.ids());
}

#[tokio::test]
async fn a_minted_id_has_the_one_form_that_every_provider_takes() {
    let run = Chat::of_calls([entry(0, (), "f", "{}")]).await;
    assert!(run.ids()[0].as_str().is_some_and(|id| id.len() == 9 && id.chars().all(|c| c.is_ascii_alphanumeric())));
}

#[tokio::test]
async fn template_tokens_are_cut_from_a_name_and_near_matches_never_run() {
    let run =
        Chat::of_calls([entry(0, "a", "f<|channel|>commentary", "{}"), entry(1, "b", "calculat<|x|>", "{}")]).await;
    assert_eq!(error_kinds(&run.context), [None, Some(ErrorKind::UnknownTool)]);
    assert!(results(&run.context)[1].text().contains("Did you mean calculate? The tools are: calculate, f,"));
}

#[tokio::test]
async fn deltas_with_no_index_go_by_id_or_to_the_latest_call() {
    let run = Chat::of_calls([
        entry((), "a", "f", r#"{"x":"#),
        entry((), "b", "calculate", r#"{"y":"#),
        entry((), (), (), "2}"),
        entry((), "a", (), "1}"),
    ])
    .await;
    assert_eq!(run.ran(), json!([{"x": 1}, {"y": 2}]));
}

#[tokio::test]
async fn calls_that_all_have_index_zero_are_told_apart_by_id() {
    let run = Chat::of_calls([entry(0, "a", "f", "{}"), entry(0, "b", "f", "{}")]).await;
    assert_eq!((run.ids(), &run.ran()), (vec![json!("a"), json!("b")], &json!([{}, {}])));
}

#[tokio::test]
async fn a_call_that_is_repeated_in_each_chunk_runs_once() {
    let run = Chat::of_calls(vec![entry(0, "a", "f", r#"{"x":1}"#); 3]).await;
    assert_eq!(run.ran(), json!([{"x": 1}]));
    assert_eq!(run.replayed()["tool_calls"][0]["function"], json!({"name": "f", "arguments": r#"{"x":1}"#}));
}

#[tokio::test]
async fn pieces_are_always_appended_so_cumulative_ones_are_an_error() {
    let run = Chat::of_calls([entry(0, "a", "f", r#"{"x":"#), entry(0, (), (), r#"{"x":1}"#)]).await;
    assert_eq!((&run.ran(), error_kinds(&run.context)), (&json!([]), vec![Some(ErrorKind::InvalidArguments)]));
    let run = Chat::of_calls([entry(0, "a", "f", r#"{"s":"a "#), entry(0, (), (), "{}"), entry(0, (), (), r#" b"}"#)]);
    assert_eq!(run.await.ran(), json!([{"s": "a {} b"}]));
}

#[tokio::test]
async fn blank_or_changing_ids_continue_the_call() {
    let run = Chat::of_calls([entry(0, "a", "f", ()), entry(0, "b", "", "{"), entry(0, "", "", "}")]).await;
    assert_eq!((run.ids(), &run.ran()), (vec![json!("a")], &json!([{}])));
}

#[tokio::test]
async fn one_index_may_come_twice_in_a_chunk() {
    let delta = json!({"tool_calls": [entry(0, "a", "f", ()), entry(0, (), (), r#"{"x":1}"#)]});
    assert_eq!(Chat::of(&[chat([delta], "tool_calls")]).await.ran(), json!([{"x": 1}]));
}

#[tokio::test]
async fn comments_and_events_without_data_are_ignored() {
    let noisy = calls([entry(0, "a", "f", "{}")], "tool_calls").replace("\n\n", "\n\n: waiting\n\nevent: x\ndata:\n\n");
    assert_eq!(Chat::of(&[noisy]).await.ran(), json!([{}]));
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
    assert_eq!(Chat::of(&[then_stop("stop"), then_stop("tool_calls")]).await.ran(), json!([{}, {}]));
    assert_eq!(Chat::of(&[then_stop("length")]).await.ran(), json!([]));
}

#[tokio::test]
async fn tool_calls_without_calls_is_text_and_a_required_call_is_asked_for_twice_more() {
    let empty = vec![chat([json!({"content": "Hi.", "tool_calls": []})], "tool_calls"); 3];
    let outcome = run_of(Format::OpenAi, ToolChoice::Auto, &empty).await.0.unwrap();
    assert_eq!((outcome.stop, outcome.text.as_str(), outcome.turns), (Stop::Answered, "Hi.", 1));
    let (outcome, run) = run_of(Format::OpenAi, ToolChoice::Required, &empty).await;
    assert_eq!(run.replayed(), json!({"role": "assistant", "content": "Hi."}));
    assert_eq!(run.history()[5]["content"], "You must call a tool now.");
    assert_eq!(outcome.unwrap_err().kind, ModelErrorKind::BadReply);
}

#[tokio::test]
async fn a_call_written_as_text_gets_a_warning_and_never_runs() {
    let run = Chat::of(&[chat([json!({"content": r#"{"name":"f","arguments":{"a":1}}"#})], "stop")]).await;
    assert_eq!(run.ran(), json!([]));
    assert!(matches!(run.events.last(), Some(Event::Warning { .. })));
}

#[tokio::test]
async fn a_malformed_gemini_call_is_retried_twice_and_then_fails() {
    let malformed = vec![sse([json!({"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL"}]})]); 3];
    let (outcome, run) = run_of(Format::Gemini, ToolChoice::Auto, &malformed[..2]).await;
    assert_eq!((outcome.unwrap().stop, run.context.messages().len()), (Stop::Answered, 2));
    let (outcome, _) = run_of(Format::Gemini, ToolChoice::Auto, &malformed).await;
    assert_eq!(outcome.unwrap_err().kind, ModelErrorKind::BadReply);
}

#[tokio::test]
async fn the_same_tool_twice_runs_twice() {
    let run = Chat::of_calls([entry(0, "a", "f", r#"{"x":1}"#), entry(1, "b", "f", r#"{"x":2}"#)]).await;
    assert_eq!((run.ids(), &run.ran()), (vec![json!("a"), json!("b")], &json!([{"x": 1}, {"x": 2}])));
}

#[tokio::test]
async fn extra_fields_go_back_to_the_server() {
    let signature = json!({"google": {"thought_signature": "c2ln"}});
    let thought =
        |text| json!({"reasoning_content": text, "reasoning_details": [{"type": "reasoning.text", "text": text}]});
    let entries = json!({"tool_calls": [entry(0, "a", "f", "{}"), {"extra_content": signature}]});
    let run = Chat::of(&[chat([thought("Hm"), thought("m."), entries], "tool_calls")]).await;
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
