//! Allow and deny lists, tools that are turned off, and tokens.

use serde_json::json;
use toolcell::ErrorKind::UnknownTool;
use toolcell::config::{CallerConfig, ToolConfig};
use toolcell::{ToolCall, Toolbox};

use crate::outcome::{assert_fails, value};
use crate::rig::{builder, echo, host, names};

#[tokio::test]
async fn an_allow_list_binds_listing_and_calling() {
    let host = host("[caller.support]\nallow = ['echo', 'na*']").await;
    assert_eq!(names(&host, Some("support")), ["echo", "nap", "narrate"]);
    assert_eq!(value(host.execute(echo("hi").caller("support")).await), "hi");

    let mirror = ToolCall::new("mirror", json!({"value": 1}));
    assert_fails(host.execute(mirror.clone().caller("support")).await, UnknownTool, "are echo, nap and narrate.");
    assert_eq!(value(host.execute(mirror).await), 1);
}

#[tokio::test]
async fn deny_wins_and_an_empty_allow_list_allows_nothing() {
    let host = host("[caller.a]\nallow = ['echo', 'na*']\ndeny = ['ech*', 'nap']\n[caller.b]\nallow = []").await;
    assert_eq!(names(&host, Some("a")), ["narrate"]);
    assert_fails(host.execute(echo("hi").caller("a")).await, UnknownTool, "The tools are narrate.");
    assert_fails(host.execute(echo("hi").caller("b")).await, UnknownTool, "There are no tools");
}

#[tokio::test]
async fn a_forbidden_tool_looks_like_one_that_does_not_exist() {
    let host = host("[caller.a]\ndeny = ['echo']").await;
    let answer = async |name: &str| host.execute(ToolCall::new(name, json!({})).caller("a")).await.text().into_owned();
    assert_eq!(answer("echo").await.replace("echo", "ecko"), answer("ecko").await);
}

#[tokio::test]
async fn a_caller_with_no_section_has_no_tools_once_any_has_one() {
    assert_eq!(value(host("").await.execute(echo("hi").caller("suport")).await), "hi");

    let closed = host("[caller.support]").await;
    assert_eq!(value(closed.execute(echo("hi").caller("support")).await), "hi");
    assert_fails(closed.execute(echo("hi").caller("suport")).await, UnknownTool, "There are no tools");

    let open = host("[caller.support]\n[caller.'*']\nallow = ['echo']").await;
    assert_eq!(names(&open, Some("anyone")), ["echo"]);
    assert_eq!(names(&open, Some("support")), names(&open, None));
}

#[tokio::test]
async fn a_tool_that_is_turned_off_is_neither_listed_nor_called_and_its_neighbours_are() {
    let host = host("[tool.burn]\nenabled = false\n[tool.mirror]\nenabled = true").await;
    assert!(!names(&host, None).contains(&"burn".to_owned()));
    assert_fails(host.call("burn", json!({"rounds": 1})).await, UnknownTool, "no tool named \"burn\"");
    assert_eq!(value(host.call("mirror", json!({"value": 1})).await), 1);
}

#[tokio::test]
async fn the_config_can_describe_a_tool_and_its_parameters() {
    let host = host("[tool.echo]\ndescription = 'Says it again.'\nparameters = { text = 'What to say.' }").await;
    let echo = host.tools().into_iter().find(|tool| tool.name == "echo").unwrap();
    assert_eq!(echo.description, "Says it again.");
    assert_eq!(echo.input_schema["properties"]["text"], json!({"type": "string", "description": "What to say."}));
}

#[tokio::test]
async fn a_token_names_its_caller_and_nothing_near_it_does() {
    let host = host("[caller.a]\ntoken = 'dummy-a'\n[caller.b]\ntoken = \"dummy-b\\n\"\n[caller.c]").await;
    assert_eq!(host.authenticate("dummy-a").as_deref(), Some("a"));
    assert_eq!(host.authenticate("dummy-b").as_deref(), Some("b"));
    for wrong in ["", "dummy-", "dummy-ab", "DUMMY-A", "c"] {
        assert_eq!(host.authenticate(wrong), None, "{wrong}");
    }
}

#[tokio::test]
async fn the_builder_sets_the_same_rules() {
    let caller = CallerConfig::default().allow("na*").allow("echo").deny("nap");
    let builder = builder("").caller("a", caller).tool("narrate", ToolConfig::default().enabled(false));
    assert_eq!(names(&builder.build().await.unwrap(), Some("a")), ["echo"]);
}
