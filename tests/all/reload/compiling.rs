//! Calls that arrive while a file is compiling.

use std::pin::pin;
use std::sync::{Mutex, mpsc};
use std::time::Duration;

use serde_json::json;
use toolcell::ErrorKind::{Timeout, UnknownTool};
use toolcell::{Compiler, Host, Limits, ToolCall, Toolbox};
use toolcell_tests::Site;

use super::{answer, site, until_it_gives};
use crate::outcome::{assert_fails, value};
use crate::rig::{audit_lines, constant, eventually, forward, names, start};

const AUDIT: &str = "[audit]\npath = 'audit.jsonl'";

/// A host whose `slow.wasm` compiles until the sender is dropped. Its other files have loaded.
async fn compiling(site: &Site) -> (Host, mpsc::Sender<()>) {
    site.write("tools/slow.wasm", constant("slow", 3));
    let (finish, finished) = mpsc::channel::<()>();
    let finished = Mutex::new(finished);
    let compiler = Compiler::default().on_start(move |name| {
        if name == "slow" {
            tokio::task::block_in_place(|| finished.lock().unwrap().recv().ok());
        }
    });
    let builder = Host::builder().cache_dir(site.path("cache")).compiler(compiler).tools_dir(site.path("tools"));
    let builder = builder.config_file(site.path("toolcell.toml")).start_timeout(Duration::ZERO);
    let host = builder.watch(true).build().await.unwrap();
    eventually("only the slow file is left", async || host.status().loading == 1).await;
    (host, finish)
}

fn call(tool: &str) -> ToolCall {
    ToolCall::new(tool, json!({}))
}

fn hurried(call: ToolCall) -> ToolCall {
    call.limits(Limits::default().timeout(Duration::from_millis(20)))
}

#[tokio::test]
async fn a_file_that_compiles_slowly_holds_up_no_other() {
    let site = site("[composite.plan]\nsteps = [{ tool = 'version' }]");
    let (host, finish) = compiling(&site).await;
    site.write("tools/a.wasm", constant("version", 2));
    site.write("tools/quick.wasm", constant("quick", 4));
    until_it_gives(&host, "version", Some(2)).await;
    assert_eq!(answer(&host, "quick").await, Some(4));
    assert_eq!(value(host.execute(call("plan")).await)["final_result"], 2);
    assert_eq!(names(&host, None), ["plan", "quick", "version"]);
    drop(finish);
    assert_eq!(answer(&host, "slow").await, Some(3));
}

#[tokio::test]
async fn at_the_start_a_search_and_a_grant_with_a_wildcard_wait_for_every_file() {
    let site = site("discovery = 'search'\ncomponent.relay.calls = ['*']");
    site.install("relay", "relay.wasm");
    let (host, finish) = compiling(&site).await;
    let search = || ToolCall::new("find_tools", json!({"query": "slow"}));
    for early in [search(), forward("slow", json!({}))] {
        assert_fails(host.execute(hurried(early)).await, Timeout, "still loading");
    }
    drop(finish);
    assert_eq!(value(host.execute(search()).await)["tools"][0]["name"], "slow");
}

#[tokio::test]
async fn the_wait_ends_at_the_time_limit_and_is_recorded_however_it_ends() {
    let site = site(AUDIT);
    let (host, finish) = compiling(&site).await;
    let late = host.execute(hurried(call("slow"))).await;
    assert!(late.error.as_ref().unwrap().retryable);
    assert_fails(late, Timeout, "after 20ms, tools that this call may need were still loading");
    assert_fails(host.chain(hurried(call("slow")), |_| None).await, Timeout, "still loading");
    tokio::time::timeout(Duration::from_millis(20), host.execute(call("slow"))).await.unwrap_err();

    let mut patient = pin!(host.execute(call("slow")));
    tokio::time::timeout(Duration::from_millis(20), &mut patient).await.unwrap_err();
    drop(finish);
    assert_eq!(value(patient.await), 3);
    let ends: Vec<_> = audit_lines(&site).iter().map(|line| json!([line["tool"], line["outcome"]])).collect();
    assert_eq!(json!(ends), json!([["slow", "timeout"], ["chain", "timeout"], ["slow", "cancelled"], ["slow", "ok"]]));
}

#[tokio::test]
async fn a_tool_waits_for_those_that_the_config_lets_it_call() {
    let site = site(
        "[component.relay]\ncalls = ['plan']\n[composite.plan]\nsteps = [{ tool = 'slow' }]
         [composite.any]\ntools = ['any', 'slow']",
    );
    site.install("relay", "relay.wasm");
    let (host, finish) = compiling(&site).await;
    let written = ToolCall::new("any", json!({"workflow": [{"tool": "slow"}]}));
    let mut waiting = Vec::new();
    for call in [call("plan"), written, forward("plan", json!({}))] {
        waiting.push(start(&host, call.clone()));
        assert_fails(host.execute(hurried(call)).await, Timeout, "still loading");
    }
    drop(finish);
    for call in waiting {
        assert_eq!(value(call.await.unwrap())["final_result"], 3);
    }
}

#[tokio::test]
async fn a_forbidden_tool_still_looks_like_one_that_does_not_exist() {
    let site = site("[caller.a]\ndeny = ['version']");
    let (host, finish) = compiling(&site).await;
    for name in ["version", "absent"] {
        assert_fails(host.execute(hurried(call(name)).caller("a")).await, Timeout, "still loading");
    }
    drop(finish);
    assert_fails(host.execute(call("version").caller("a")).await, UnknownTool, "The tools are slow.");
}

#[tokio::test]
async fn a_call_that_waited_runs_under_the_config_that_has_come_meanwhile() {
    let site = site("");
    let (host, finish) = compiling(&site).await;
    let waiting = start(&host, call("slow"));
    site.write("toolcell.toml", format!("{AUDIT}\n[tool.version]\nenabled = false"));
    eventually("the edit holds", async || host.tools().is_empty()).await;
    drop(finish);
    assert_eq!(value(waiting.await.unwrap()), 3);
    assert_eq!(audit_lines(&site)[0]["tool"], "slow");
}
