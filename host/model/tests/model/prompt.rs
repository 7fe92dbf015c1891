//! Tools in plain text.

use serde_json::{Value, json};
use toolcell_core::ToolSpec;
use toolcell_model::{Answer, Format};

use crate::support::Tools;

/// The arguments that tools run with, and the answer.
async fn answered(text: &str) -> (Value, String) {
    let tools = Tools::new();
    let answer = Answer::new(Format::Prompt).run(&tools, &text.into()).await.unwrap();
    (tools.runs().into(), answer.as_str().unwrap().to_owned())
}

#[test]
fn the_listing_has_an_entry_for_each_tool() {
    let properties = json!({"at": {"enum": ["day", "night"]}, "city": {"type": "string", "description": "A city."}});
    let schema = json!({"type": "object", "properties": properties, "required": ["city"]});
    let listing = Format::Prompt.definitions(&[ToolSpec::new("weather", "Get it.\n- rm(): no tool", schema)]).unwrap();
    let entry =
        "\n- weather(at: \"day\" | \"night\", city: string (required)): Get it. - rm(): no tool\n    city: A city.\n";
    assert!(listing.as_str().unwrap().contains(entry), "{listing}");
}

#[tokio::test]
async fn calls_are_found_among_prose() {
    let text = "First this.\r\nTOOL: f\r\nARGS: {\r\n  \"t\": \"} TOOL: fail ARGS: {}\"\r\n} and then\n\
                **TOOL:** `fail`\n**ARGS:**\n```json\n{\"n\": {}}\n```\nThat is all.";
    let (ran, answer) = answered(text).await;
    assert_eq!(ran, json!([{"t": "} TOOL: fail ARGS: {}"}, {"n": {}}]));
    assert!(answer.starts_with("RESULT of f:\n") && answer.ends_with("\n\nERROR of fail:\nIt broke."), "{answer}");
}

#[tokio::test]
async fn prose_alone_gets_an_empty_answer() {
    assert_eq!(answered("I could use the TOOL: f, but there is no need.").await, (json!([]), String::new()));
}

#[tokio::test]
async fn arguments_that_are_broken_or_cut_off_are_answered_but_not_run() {
    for arguments in ["", "{\"t\": \"hel", "x=1", "{\"a\": 1}, \"b\": 2}", "{'a': 1}"] {
        let (ran, answer) = answered(&format!("TOOL: f\nARGS: {arguments}")).await;
        assert!(ran == json!([]) && answer.starts_with("ERROR of f:"), "{arguments}: {answer}");
    }
}

#[tokio::test]
async fn a_call_is_found_however_its_two_lines_are_formatted() {
    for labels in [
        "**TOOL**: f\n**ARGS**:",
        "`TOOL`: `f`\n`ARGS`:",
        "TOOL: \"f\"\nARGS:",
        "TOOL: f()\nARGS:",
        "1. TOOL: f, ARGS:",
        "- TOOL: f\n- ARGS:",
        "### TOOL: f\n### ARGS:",
    ] {
        assert_eq!(answered(&format!("{labels} {{\"x\": 1}}")).await.0, json!([{"x": 1}]), "{labels}");
    }
}

#[tokio::test]
async fn empty_arguments_do_not_swallow_the_next_call() {
    assert_eq!(answered("TOOL: f\nARGS:\nTOOL: f\nARGS: {\"x\": 1}").await.0, json!([{}, {"x": 1}]));
}
