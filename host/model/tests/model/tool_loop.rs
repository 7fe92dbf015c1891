//! The loop, with a model of our own.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout};
use toolcell_core::{BoxFuture, ErrorKind, ToolEvent};
use toolcell_model::{
    Call, Context, Event, Finish, Model, ModelError, ModelErrorKind, OnEvent, Stop, Tokens, ToolChoice, ToolLoop, Turn,
};

use crate::support::{Tools, asked, error_kinds, results, specs};

/// With the clock paused, this passes only once everything else waits.
const IDLE: Duration = Duration::from_secs(1);

/// Gives its turns in order, and then fails.
struct Script {
    turns: Mutex<VecDeque<Turn>>,
    choices: Mutex<Vec<ToolChoice>>,
}

impl Model for Script {
    fn turn<'a>(
        &'a self,
        _: &'a Context,
        choice: &'a ToolChoice,
        _: OnEvent<'a>,
    ) -> BoxFuture<'a, Result<Turn, ModelError>> {
        self.choices.lock().unwrap().push(choice.clone());
        let next = self.turns.lock().unwrap().pop_front();
        Box::pin(async { next.ok_or_else(|| ModelError::new(ModelErrorKind::Connection, "gone")) })
    }
}

fn script(turns: impl IntoIterator<Item = Turn>) -> Arc<Script> {
    Arc::new(Script { turns: Mutex::new(turns.into_iter().collect()), choices: Mutex::default() })
}

fn calling(names: &[&str]) -> Turn {
    let mut turn = Turn::new("", names.iter().map(|name| Call::new("", *name, json!({"tool": name}))).collect());
    turn.usage = Tokens::new(8, 2);
    turn
}

fn done() -> Turn {
    Turn::new("Done.", Vec::new())
}

/// The index of each call, in the order in which their results came.
fn answered(events: &[Event]) -> Vec<usize> {
    let index = |event: &Event| if let Event::ToolResult { index, .. } = event { Some(*index) } else { None };
    events.iter().filter_map(index).collect()
}

#[tokio::test(start_paused = true)]
async fn calls_run_side_by_side_and_are_answered_in_their_own_order() {
    let (mut context, mut events) = (asked(), Vec::new());
    let tool_loop = ToolLoop::new(script([calling(&["meet", "fail", "meet"]), done()]), Tools::new());
    let outcome = tool_loop.run_until(&mut context, |event| events.push(event), sleep(IDLE)).await.unwrap();
    assert_eq!((outcome.stop, outcome.text.as_str()), (Stop::Answered, "Done."));
    assert_eq!(error_kinds(&context), [None, Some(ErrorKind::ToolError), None]);
    assert_eq!(answered(&events), [1, 2, 0]);
}

#[tokio::test(start_paused = true)]
async fn a_change_waits_for_the_calls_before_it_and_those_after_it_wait_for_it() {
    let calls = [("f", 30), ("f", 20), ("write", 10), ("write", 5), ("f", 2), ("f", 1)];
    let turn = Turn::new("", calls.map(|(name, ms)| Call::new("", name, json!({"ms": ms}))).into());
    let (start, mut ends) = (Instant::now(), Vec::new());
    let on_event = |event| {
        if let Event::ToolResult { index, .. } = event {
            ends.push((index, start.elapsed().as_millis()));
        }
    };
    ToolLoop::new(script([turn, done()]), Tools::new()).run(&mut asked(), on_event).await.unwrap();
    assert_eq!(ends, [(1, 20), (0, 30), (2, 40), (3, 45), (5, 46), (4, 47)]);
}

#[tokio::test(start_paused = true)]
async fn in_sequence_a_call_waits_for_the_one_before_it() {
    let tools = Tools::new();
    let tool_loop = ToolLoop::new(script([calling(&["f", "hang", "fail"])]), tools.clone()).sequential(true);
    tool_loop.run_until(&mut asked(), drop, sleep(IDLE)).await.unwrap();
    assert_eq!(tools.runs(), [json!({"tool": "f"}), json!({"tool": "hang"})]);
}

#[tokio::test(start_paused = true)]
async fn cancelling_keeps_finished_results_and_answers_the_rest() {
    let (tools, mut context, mut events) = (Tools::new(), asked(), Vec::new());
    let tool_loop = ToolLoop::new(script([calling(&["hang", "f"]), done()]), tools.clone());
    let outcome = tool_loop.run_until(&mut context, |event| events.push(event), sleep(IDLE)).await.unwrap();
    assert_eq!((outcome.stop, answered(&events)), (Stop::Cancelled, vec![1, 0]));
    assert_eq!(error_kinds(&context), [Some(ErrorKind::Cancelled), None]);
    assert_eq!(tool_loop.run(&mut context, drop).await.unwrap().stop, Stop::Answered);
    assert_eq!(tools.runs().len(), 2);
}

#[tokio::test(start_paused = true)]
async fn dropping_the_run_leaves_every_call_answered() {
    let mut context = asked();
    let tool_loop = ToolLoop::new(script([calling(&["f", "hang"])]), Tools::new());
    timeout(IDLE, tool_loop.run(&mut context, drop)).await.unwrap_err();
    assert_eq!(error_kinds(&context), [None, Some(ErrorKind::Cancelled)]);
}

#[tokio::test]
async fn resuming_after_a_model_error_runs_no_tool_again() {
    let (tools, mut context) = (Tools::new(), asked());
    let error = ToolLoop::new(script([calling(&["f"])]), tools.clone()).run(&mut context, drop).await.unwrap_err();
    assert_eq!(error.kind, ModelErrorKind::Connection);
    let mut resumed: Context = serde_json::from_value(json!(context)).unwrap();
    assert_eq!(resumed, context);
    ToolLoop::new(script([done()]), tools.clone()).run(&mut resumed, drop).await.unwrap();
    assert_eq!((tools.runs().len(), resumed.messages().len()), (1, 3));
}

#[tokio::test]
async fn each_budget_stops_the_run_and_says_so() {
    let forever = |name| ToolLoop::new(script(vec![calling(&[name]); 99]), Tools::new());
    for (tool_loop, stop, turns) in [
        (forever("f"), Stop::MaxTurns, 25),
        (forever("f").max_turns(2), Stop::MaxTurns, 2),
        (forever("f").max_total_tokens(35), Stop::MaxTotalTokens, 4),
        (forever("fail"), Stop::RepeatedFailure, 3),
        (forever("missing").max_repeated_failures(2), Stop::RepeatedFailure, 2),
    ] {
        let mut context = asked();
        let outcome = tool_loop.run(&mut context, drop).await.unwrap();
        assert_eq!((outcome.stop, outcome.turns, results(&context).len()), (stop, turns, turns as usize));
    }
}

#[tokio::test]
async fn a_budget_that_cannot_count_and_an_empty_answer_each_get_a_warning() {
    let (unlimited, uncounted) = (u64::MAX, Turn::new("", calling(&["f"]).calls));
    for (turns, budget, expected) in [
        (vec![uncounted.clone(), uncounted, done()], 99, &["no token counts"][..]),
        (vec![calling(&["f"]), done()], 99, &[]),
        (vec![done()], unlimited, &[]),
        (vec![Turn::default()], unlimited, &["answer is empty"]),
    ] {
        let mut warnings = Vec::new();
        let on_event = |event| {
            if let Event::Warning { message } = event {
                warnings.push(message);
            }
        };
        ToolLoop::new(script(turns), Tools::new()).max_total_tokens(budget).run(&mut asked(), on_event).await.unwrap();
        assert_eq!(warnings.len(), expected.len(), "{warnings:?}");
        assert!(warnings.iter().zip(expected).all(|(warning, words)| warning.contains(words)), "{warnings:?}");
    }
}

#[tokio::test]
async fn only_malformed_turns_in_a_row_end_a_run() {
    let mut malformed = Turn::default();
    malformed.finish = Finish::Malformed;
    let turns = (0..3).flat_map(|_| [malformed.clone(), malformed.clone(), calling(&["f"])]);
    let tool_loop = ToolLoop::new(script(turns.chain([done()])), Tools::new());
    assert_eq!(tool_loop.run(&mut asked(), drop).await.unwrap().stop, Stop::Answered);
}

#[tokio::test]
async fn a_failing_call_may_be_repeated_after_one_that_worked() {
    let turns = ["fail", "f", "fail", "f", "fail", "f", "fail"].map(|name| calling(&[name]));
    let tool_loop = ToolLoop::new(script(turns.into_iter().chain([done()])), Tools::new());
    assert_eq!(tool_loop.run(&mut asked(), drop).await.unwrap().stop, Stop::Answered);
}

#[tokio::test]
async fn a_failing_call_is_the_same_with_its_arguments_in_another_order() {
    let turns = [r#"{"a":1,"b":2}"#, r#"{"b":2,"a":1}"#]
        .map(|json| Turn::new("", vec![Call::new("", "fail", json.parse::<Value>().unwrap())]));
    let tool_loop = ToolLoop::new(script(turns), Tools::new()).max_repeated_failures(2);
    assert_eq!(tool_loop.run(&mut asked(), drop).await.unwrap().stop, Stop::RepeatedFailure);
}

#[tokio::test]
async fn a_paused_turn_goes_on_and_a_cut_off_answer_is_incomplete() {
    let turns = [Finish::Paused, Finish::Length].map(|finish| {
        let mut turn = done();
        turn.finish = finish;
        turn
    });
    let outcome = ToolLoop::new(script(turns), Tools::new()).run(&mut asked(), drop).await.unwrap();
    assert_eq!((outcome.stop, outcome.turns), (Stop::Incomplete, 2));
}

#[tokio::test]
async fn the_tool_choice_is_enforced_and_lifted_once_it_is_met() {
    let (model, mut context) = (script([calling(&["fail"]), calling(&["f"]), done()]), asked());
    let named = ToolChoice::Tool("f".to_owned());
    ToolLoop::new(model.clone(), Tools::new()).tool_choice(named.clone()).run(&mut context, drop).await.unwrap();
    assert_eq!(*model.choices.lock().unwrap(), [named.clone(), named, ToolChoice::Auto]);
    assert_eq!(error_kinds(&context), [Some(ErrorKind::Denied), None]);

    let tools = Tools::new();
    let tool_loop = ToolLoop::new(script([calling(&["f"]), done()]), tools.clone());
    tool_loop.clone().tool_choice(ToolChoice::None).run(&mut asked(), drop).await.unwrap();
    assert!(tools.runs().is_empty());
    let unknown = tool_loop.tool_choice(ToolChoice::Tool("missing".to_owned())).run(&mut asked(), drop).await;
    assert_eq!(unknown.unwrap_err().kind, ModelErrorKind::Setup);
}

#[tokio::test]
async fn only_the_conversations_own_tools_run() {
    let (tools, mut context) = (Tools::new(), Context::new("", specs()[..1].to_vec()));
    ToolLoop::new(script([calling(&["f"]), done()]), tools.clone()).run(&mut context, drop).await.unwrap();
    assert_eq!((error_kinds(&context), tools.runs().len()), (vec![Some(ErrorKind::UnknownTool)], 0));
}

#[tokio::test]
async fn a_long_result_is_shortened_for_the_model_alone() {
    let long = json!({"t": "é".repeat(100)});
    let (mut context, mut whole) = (asked(), None);
    let model = script([Turn::new("", vec![Call::new("a", "f", long.clone())]), done()]);
    let on_event = |event| {
        if let Event::ToolResult { result, .. } = event {
            whole = result.structured;
        }
    };
    ToolLoop::new(model, Tools::new()).max_result_chars(8).run(&mut context, on_event).await.unwrap();
    assert!(results(&context)[0].text().starts_with("{\"t\":\"éé\n[Shortened: 100 more characters"));
    assert_eq!(whole, Some(long));
}

#[tokio::test]
async fn a_tool_runs_as_the_caller_and_its_events_are_passed_on() {
    let mut events = Vec::new();
    let tool_loop = ToolLoop::new(script([calling(&["talk"]), done()]), Tools::new()).caller("support");
    tool_loop.run(&mut asked(), |event| events.push(json!(event))).await.unwrap();
    let kinds = Vec::from_iter(events.iter().map(|event| &event["type"]));
    assert_eq!(kinds, ["tool_call_end", "turn_end", "tool_update", "tool_result", "turn_end"]);
    assert_eq!(events[2]["event"], json!(ToolEvent::Chunk { text: "support".to_owned() }));
}

#[test]
fn a_transcript_of_version_1_reads_and_a_damaged_or_later_one_does_not() {
    let saved: Value = serde_json::from_str(include_str!("transcript-v1.json")).unwrap();
    let context: Context = serde_json::from_value(saved.clone()).unwrap();
    assert_eq!(json!(context), saved);
    for (path, value, complaint) in
        [("/version", json!(2), "version is 2"), ("/messages/1/results", json!([]), "message 2")]
    {
        let mut changed = saved.clone();
        *changed.pointer_mut(path).unwrap() = value;
        assert!(serde_json::from_value::<Context>(changed).unwrap_err().to_string().contains(complaint));
    }
}
