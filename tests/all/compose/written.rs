//! Composites whose workflow the model writes.

use serde_json::{Value, json};
use toolcell::ErrorKind::{Denied, InvalidArguments};
use toolcell::ToolResult;
use toolcell::config::CompositeConfig;

use crate::outcome::{assert_fails, value};
use crate::rig::{Probe, builder};

/// The result of `workflow`, and how often it called `tick`.
async fn run(workflow: Value) -> (ToolResult, usize) {
    let probe = Probe::new();
    let plan = CompositeConfig::over("Runs a plan.", ["tick", "echo", "mirror", "plan"]);
    let host = probe.attach(builder("")).composite("plan", plan).build().await.unwrap();
    (host.call("plan", json!({ "workflow": workflow })).await, probe.calls())
}

#[tokio::test]
async fn one_call_runs_several_tools() {
    let (result, _) = run(json!([
        {"tool": "mirror", "arguments": {"value": {"rows": [{"id": 7}]}}, "output_var": "found"},
        {"tool": "echo", "arguments": {"text": "row ${found.rows[0].id}"}},
        {"tool": "mirror", "arguments": {"value": ["${step_2}", "${found.rows.0.id}"]}},
    ]))
    .await;
    assert_eq!(value(result)["final_result"], json!(["row 7", 7]));
}

#[tokio::test]
async fn a_faulty_workflow_is_refused_before_any_of_it_runs() {
    for (step, words) in [
        (json!({"tool": "burn", "arguments": {"rounds": 1}}), "/workflow/1/tool"),
        (json!({"tool": "echo", "args": {}}), "args"),
        (json!({"tool": "echo", "arguments": {"text": "${step_2}"}}), "names no earlier step (it can use step_1)"),
        (json!({"tool": "echo", "arguments": {"text": "${input.text}"}}), "names no earlier step"),
        (json!({"tool": "echo", "arguments": {"text": "${step_1..a}"}}), "is not like"),
        (json!({"tool": "tick", "output_var": "step_1"}), "already taken"),
        (json!({"tool": "tick", "output_var": "a.b"}), "output_var must be"),
    ] {
        let (result, ticks) = run(json!([{"tool": "tick"}, step])).await;
        assert_fails(result, InvalidArguments, words);
        assert_eq!(ticks, 0, "{step}");
    }
    assert_fails(run(json!([])).await.0, InvalidArguments, "/workflow");
}

#[tokio::test]
async fn a_wrong_path_says_what_is_there() {
    let (result, _) = run(json!([
        {"tool": "mirror", "arguments": {"value": {"lat": 1, "lon": 2}}},
        {"tool": "echo", "arguments": {"text": "${step_1.latitude}"}},
    ]))
    .await;
    assert_fails(result, InvalidArguments, "there is no \"latitude\" in an object with lat and lon");
}

#[tokio::test]
async fn steps_are_capped_also_through_workflows_within_workflows() {
    let ticks = |count| json!(vec![json!({"tool": "tick"}); count]);
    assert_eq!(run(ticks(100)).await.1, 100);
    assert_eq!(run(ticks(101)).await.1, 0);

    let inner = json!({"tool": "plan", "arguments": {"workflow": ticks(60)}});
    let (result, ticked) = run(json!([inner, inner])).await;
    assert_fails(result, Denied, "only 100 others");
    assert_eq!(ticked, 98);
}

#[tokio::test]
async fn workflows_nest_only_so_deep() {
    let nest = |levels| {
        (1..levels)
            .fold(json!([{"tool": "tick"}]), |inner, _| json!([{"tool": "plan", "arguments": {"workflow": inner}}]))
    };
    assert_eq!(run(nest(8)).await.1, 1);
    assert_fails(run(nest(9)).await.0, Denied, "only 8 deep");
}
