//! `discovery = "search"` and `find_tools`.

use serde_json::{Value, json};
use toolcell::ErrorKind::{InvalidArguments, UnknownTool};
use toolcell::config::Config;
use toolcell::model::Format;
use toolcell::{Host, HostBuilder, ToolCall, ToolError, ToolSpec};
use toolcell_tests::Site;

use super::SEARCH;
use crate::outcome::{assert_fails, exits, value};
use crate::rig::{constant, eventually, names, refusal, spec};

fn with_tools(config: &str, specs: impl IntoIterator<Item = ToolSpec>) -> HostBuilder {
    let builder = toolcell_tests::builder().config(Config::from_toml(&format!("{SEARCH}{config}"), "t.toml").unwrap());
    specs.into_iter().fold(builder, |builder, spec| builder.native(spec, async |_| Ok::<_, ToolError>("ran")))
}

async fn office(config: &str) -> Host {
    let tool = |name, description| ToolSpec::new(name, description, json!({"type": "object"}));
    let postcode = json!({"type": "object", "properties": {"zipCode": {"description": "Where the parcel goes."}}});
    let tools = [
        tool("createGitHubIssue", "Opens a ticket."),
        tool("delete_invoice", "Removes an invoice for good."),
        tool("get_invoice", "Fetches a bill."),
        tool("list-meetings", "Shows what is scheduled."),
        tool("tianqi", "查询城市的天气预报"),
        ToolSpec::new("quote", "Gives a price.", postcode),
    ];
    with_tools(config, tools).build().await.unwrap()
}

async fn found(host: &Host, arguments: Value, caller: Option<&str>) -> Vec<String> {
    let mut call = ToolCall::new("find_tools", arguments);
    call.caller = caller.map(str::to_owned);
    let tools = value(host.execute(call).await)["tools"].as_array().unwrap().clone();
    tools.iter().map(|tool| tool["name"].as_str().unwrap().to_owned()).collect()
}

fn description(host: &Host, caller: Option<&str>) -> String {
    host.tools_for(caller).into_iter().find(|tool| tool.name == "find_tools").unwrap().description
}

#[tokio::test]
async fn only_the_two_tools_and_those_marked_are_listed_and_any_can_be_called() {
    let host = office("tool.quote.always_listed = true").await;
    assert_eq!(names(&host, None), ["call_tool", "find_tools", "quote"]);
    assert_eq!(host.all_tools_for(None).len(), 8);
    assert_eq!(value(host.call("get_invoice", json!({})).await), "ran");
    assert_fails(
        host.call("get_invoce", json!({})).await,
        UnknownTool,
        "get_invoice? Search the tools with find_tools",
    );
    for format in Format::ALL {
        assert!(host.tools().iter().take(2).all(|tool| format.schema_faults(tool).is_empty()), "{format}");
    }
}

#[tokio::test]
async fn a_search_goes_by_stems_of_names_descriptions_and_parameters() {
    let host = office("").await;
    for (query, best) in [
        ("creating issues", "createGitHubIssue"),
        ("github", "createGitHubIssue"),
        ("meeting", "list-meetings"),
        ("schedules", "list-meetings"),
        ("zip", "quote"),
        ("parcels", "quote"),
        ("天气", "tianqi"),
        (" get_invoice ", "get_invoice"),
    ] {
        assert_eq!(found(&host, json!({"query": query}), None).await[0], best, "{query}");
    }
    assert_eq!(found(&host, json!({"query": "invoice", "limit": 1.0}), None).await, ["delete_invoice"]);
    assert!(found(&host, json!({"query": "the zebra? tools!"}), None).await.is_empty());
    assert_fails(host.call("find_tools", json!({"query": "a", "limit": 0})).await, InvalidArguments, "/limit");

    let tool = json!({"name": "get_invoice", "description": "Fetches a bill.", "input_schema": {"type": "object"}});
    assert_eq!(value(host.call("find_tools", json!({"query": "bills"})).await), json!({"tools": [tool]}));
}

#[tokio::test]
async fn a_caller_finds_and_is_told_of_only_their_own_tools() {
    let callers = "caller.clerk.allow = ['get_*']\ncaller.blind.deny = ['find_tools']\ntool.tianqi.enabled = false";
    let host = office(callers).await;
    assert_eq!(names(&host, Some("clerk")), ["call_tool", "find_tools"]);
    assert_eq!(found(&host, json!({"query": "invoice", "limit": 1}), Some("clerk")).await, ["get_invoice"]);
    assert!(description(&host, Some("clerk")).ends_with("It finds these: get_invoice."));
    assert!(found(&host, json!({"query": "tianqi"}), None).await.is_empty());
    assert_eq!(names(&host, Some("blind")), ["call_tool"]);
    assert!(names(&host, Some("stranger")).is_empty());
}

#[tokio::test]
async fn hundreds_of_tools_are_summed_up_in_a_short_description() {
    let tools = (0..300).map(|n| spec(&format!("{}_record_{n}", ["jira", "slack", "stripe"][n % 3])));
    let host = with_tools("", tools).build().await.unwrap();
    let told = description(&host, None);
    assert!(told.contains("300 tools") && told.ends_with("record, jira, slack, stripe."), "{told}");
    assert_eq!(found(&host, json!({"query": "slack"}), None).await.len(), 5);
    Format::OpenAi.definitions(&host.tools()).unwrap();
}

#[tokio::test]
async fn a_setting_that_search_cannot_honour_is_refused() {
    assert!(refusal(with_tools("", [spec("find_tools")])).await.contains("t.toml:1: discovery: search needs the name"));
    assert!(refusal(with_tools("tool.call_tool.approval = 'ask'", [])).await.contains("t.toml:2: tool.call_tool"));
    assert!(Config::from_toml("discovery = 'find'", "t.toml").unwrap_err().to_string().contains("search"));
}

#[tokio::test]
async fn a_new_file_is_found_and_cannot_take_the_name_of_the_search() {
    let site = Site::new(&["echo"], SEARCH);
    let host = site.builder().watch(true).build().await.unwrap();
    assert_eq!(found(&host, json!({"query": "echo"}), None).await, ["echo"]);
    site.write("tools/rival.wasm", constant("find-tools", 7));
    let is_found = async || found(&host, json!({"query": "rival"}), None).await == ["rival_find_tools"];
    eventually("the new tool is found", is_found).await;
}

#[test]
fn the_command_lists_searches_and_calls() {
    let site = Site::new(&["echo"], SEARCH);
    let run = |arguments: &[&str]| exits(0, site.cli().args(arguments));
    assert_eq!(run(&["list"]).stdout.lines().count(), 2);
    assert_eq!(run(&["list", "--all"]).stdout.lines().count(), 3);
    assert_eq!(run(&["call", "find_tools", r#"{"query": "echo"}"#]).json()["tools"][0]["name"], "echo");
    assert_eq!(run(&["call", "call_tool", r#"{"name": "echo", "arguments": {"text": "hi"}}"#]).stdout, "hi\n");
}
