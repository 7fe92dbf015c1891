//! A new file can rename a tool, and that must lift no restriction.

use serde_json::json;
use toolcell::ErrorKind::{Denied, RateLimited, UnknownTool};
use toolcell::{Host, ToolCall, ToolError};
use toolcell_tests::Site;

use crate::outcome::{assert_fails, value};
use crate::rig::{constant, forward, names, spec};

/// Each file offers one tool, which gives the file's place in the list.
fn site(files: &[(&str, &str)], config: &str) -> Site {
    let site = Site::new(&[], config);
    for (number, (file, tool)) in (0..).zip(files) {
        site.write(format!("tools/{file}.wasm"), constant(tool, number));
    }
    site
}

async fn host(files: &[(&str, &str)], config: &str) -> Host {
    site(files, config).builder().build().await.unwrap()
}

const ALONE: &[(&str, &str)] = &[("a", "wipe")];
const TWO: &[(&str, &str)] = &[("a", "wipe"), ("b", "wipe")];
/// The third file takes the name that the first was given.
const THREE: &[(&str, &str)] = &[("a", "wipe"), ("b", "wipe"), ("c", "a-wipe")];

/// Which files' tools `caller` can run.
async fn reachable(host: &Host, caller: &str) -> Vec<u64> {
    let mut files = Vec::new();
    for name in names(host, None) {
        files.extend(host.execute(ToolCall::new(name, json!({})).caller(caller)).await.value().as_u64());
    }
    files.sort_unstable();
    files
}

#[tokio::test]
async fn two_files_with_one_name_are_both_callable_but_not_by_that_name() {
    let host = host(TWO, "").await;
    assert_eq!(names(&host, None), ["a_wipe", "b_wipe"]);
    assert_eq!(reachable(&host, "x").await, [0, 1]);
    assert_fails(host.call("wipe", json!({})).await, UnknownTool, "Call a_wipe or b_wipe.");
}

#[tokio::test]
async fn no_dropped_file_lifts_a_restriction() {
    for config in [
        "[tool.wipe]\nenabled = false",
        "[tool.a_wipe]\nenabled = false",
        "[tool.wipe]\napproval = 'ask'",
        "[tool.a_wipe]\napproval = 'ask'",
        "[caller.x]\ndeny = ['wipe']",
        "[caller.x]\ndeny = ['wi*']",
        "[caller.x]\ndeny = ['a_wipe']",
    ] {
        for files in [ALONE, TWO, THREE] {
            assert!(!reachable(&host(files, config).await, "x").await.contains(&0), "{config} with {files:?}");
        }
    }
    for files in [TWO, THREE] {
        assert!(!reachable(&host(files, "[caller.x]\ndeny = ['*_wipe']").await, "x").await.contains(&0), "{files:?}");
    }
}

#[tokio::test]
async fn a_restriction_binds_all_that_offer_a_bare_name_and_one_by_its_qualified_name() {
    assert!(reachable(&host(TWO, "[tool.wipe]\nenabled = false").await, "x").await.is_empty());
    assert_eq!(reachable(&host(TWO, "[tool.a_wipe]\nenabled = false").await, "x").await, [1]);
    let looser = "[tool.wipe]\napproval = 'ask'\n[tool.a_wipe]\napproval = 'auto'";
    assert_fails(host(TWO, looser).await.call("a_wipe", json!({})).await, Denied, "needs approval");
}

#[tokio::test]
async fn tools_that_share_a_name_share_its_rate() {
    let host = host(TWO, "[tool.wipe]\nrate = '1/day'").await;
    assert_eq!(value(host.call("a_wipe", json!({})).await), 0);
    assert_fails(host.call("b_wipe", json!({})).await, RateLimited, "1/day for wipe");
}

#[tokio::test]
async fn a_file_name_cannot_bring_a_tool_under_an_allow_pattern() {
    let files = [("shop", "get-price"), ("get", "wipe"), ("b", "wipe")];
    assert_eq!(reachable(&host(&files, "[caller.x]\nallow = ['get_*']").await, "x").await, [0]);
    assert_eq!(reachable(&host(&files, "[caller.x]\nallow = ['get_wipe']").await, "x").await, [1]);

    let site = site(&files, "[component.relay]\ncalls = ['get_*']");
    site.install("relay", "relay.wasm");
    let host = site.builder().build().await.unwrap();
    assert_eq!(value(host.execute(forward("get_price", json!({}))).await), 0);
    assert_fails(host.execute(forward("get_wipe", json!({}))).await, Denied, "get_wipe");
}

#[tokio::test]
async fn a_file_cannot_take_the_name_of_a_native_or_composite_tool() {
    let site = site(&[("a", "wipe"), ("b", "plan")], "[composite.plan]\nsteps = [{ tool = 'wipe' }]");
    let host = site.builder().native(spec("wipe"), |_| async { Ok::<_, ToolError>("native") }).build().await.unwrap();
    assert_eq!(names(&host, None), ["a_wipe", "b_plan", "plan", "wipe"]);
    assert_eq!(value(host.call("plan", json!({})).await)["final_result"], "native");
}

#[tokio::test]
async fn a_copy_of_a_component_has_none_of_its_grants() {
    let site = Site::new(&["echo", "relay"], "[component.relay]\ncalls = ['echo']");
    site.install("relay", "copy.wasm");
    let host = site.builder().build().await.unwrap();
    let arguments = json!({"tool": "echo", "arguments": {"text": "hi"}});
    assert_eq!(value(host.call("relay_forward", arguments.clone()).await), "hi");
    assert_fails(host.call("copy_forward", arguments).await, Denied, "a call of the tool \"echo\"");
}

#[tokio::test]
async fn a_step_that_names_two_tools_is_refused_at_load() {
    let error = site(TWO, "[composite.plan]\nsteps = [{ tool = 'wipe' }]").builder().build().await.unwrap_err();
    assert!(error.to_string().ends_with("several tools are named `wipe`; write `a_wipe` or `b_wipe`"), "{error}");
}
