//! A call is checked before any guest code runs.

use serde_json::json;
use toolcell::ErrorKind::{InvalidArguments, UnknownTool};
use toolcell::config::Config;
use toolcell::{Arguments, ToolCall, validate_tool_arguments, validate_tool_call};
use toolcell_tests::{builder, guest};

use super::unruly;
use crate::outcome::{ended, names};

#[tokio::test]
async fn every_bad_argument_is_named_at_once_and_nothing_runs() {
    let (host, arguments) = (unruly().await, json!({"times": -1, "colour": "red"}));
    let result = host.call("print", arguments.clone()).await;
    for fault in ["/colour is not a known key", "/text is required", "/times must be at least 0"] {
        ended(&result, InvalidArguments, fault);
    }
    assert_eq!((result.usage.fuel, result.usage.peak_memory_bytes), (0, 0));

    let tools = host.tools();
    let error =
        validate_tool_arguments(tools.iter().find(|tool| tool.name == "print").unwrap(), &arguments).unwrap_err();
    assert_eq!(error.violations.iter().map(|fault| &fault.path).collect::<Vec<_>>(), ["/colour", "/text", "/times"]);
    assert_eq!(validate_tool_call(&tools, &ToolCall::new("print", arguments)), Err(error));
}

#[tokio::test]
async fn arguments_that_nest_too_deep_are_refused() {
    let host = unruly().await;
    let deep = (0..200).fold(json!(1), |inner, _| json!({"text": inner}));
    ended(&host.call("print", deep).await, InvalidArguments, "nest");
    let text = Arguments::Text(format!(r#"{{"text": {}1{}}}"#, "[".repeat(100_000), "]".repeat(100_000)));
    ended(&host.execute(ToolCall::new("print", text)).await, InvalidArguments, "print");
}

#[tokio::test]
async fn an_unknown_tool_gets_the_nearest_name() {
    let host = unruly().await;
    ended(&host.call("functions.pingg", json!({})).await, UnknownTool, "Did you mean ping?");
    ended(&host.call(&"x".repeat(1_000_000), json!({})).await, UnknownTool, "The tools are allocate");
}

#[tokio::test]
async fn a_tool_that_is_turned_off_can_be_neither_seen_nor_called() {
    let config = Config::from_toml("tool.ping.enabled = false", "toolcell.toml").unwrap();
    let host = builder().file(guest("unruly")).config(config).build().await.unwrap();
    assert!(names(&host).contains(&"spin".into()) && !names(&host).contains(&"ping".into()));
    ended(&host.call("ping", json!({})).await, UnknownTool, "no tool named");
}

#[tokio::test]
async fn an_sdk_tool_is_listed_with_its_real_schema() {
    let tools = builder().file(guest("echo")).build().await.unwrap().tools();
    let [echo] = &tools[..] else { panic!("{tools:?}") };
    assert_eq!((&*echo.name, &*echo.description, echo.hints.read_only), ("echo", "Gives the text back.", Some(true)));
    assert_eq!(
        echo.input_schema["properties"],
        json!({"text": {"type": "string", "description": "The text to give back."}})
    );
    assert_eq!((&echo.input_schema["required"], &echo.output_schema), (&json!(["text"]), &None));
}
