//! A file that comes under a running host, and offers a name that is in use.

use std::fs;

use serde_json::json;
use toolcell::ErrorKind::Denied;
use toolcell::{Host, ToolCall};

use super::{answer, site, until_it_gives, until_reported, watch};
use crate::outcome::{assert_fails, value};
use crate::rig::{constant, eventually, names};

async fn until_listed(host: &Host, expected: &[&str]) {
    eventually(&format!("the tools are {expected:?}"), async || names(host, None) == expected).await;
}

#[tokio::test]
async fn a_serving_tool_keeps_its_name_until_the_config_is_edited() {
    let site = site("[caller.x]\nallow = ['version']");
    let host = watch(&site).await;
    site.write("tools/0.wasm", constant("version", 2));
    until_reported(&host, "0.wasm: the name `version` is in use").await;
    assert_eq!(names(&host, None), ["_0_version", "version"]);
    assert_eq!(names(&host, Some("x")), ["version"]);
    assert_eq!(value(host.execute(ToolCall::new("version", json!({})).caller("x")).await), 1);

    site.write("tools/a.wasm", constant("version", 3));
    eventually("it is rebuilt under its name", async || answer(&host, "version").await.unwrap() == 3).await;
    site.write("toolcell.toml", "# Edited.");
    until_listed(&host, &["_0_version", "a_version"]).await;
    assert_eq!(host.load_errors(), []);
}

#[tokio::test]
async fn the_newcomer_is_restricted_too_and_gets_the_name_once_it_is_free() {
    let site = site("[tool.version]\napproval = 'ask'");
    let host = watch(&site).await;
    site.write("tools/b.wasm", constant("version", 2));
    until_listed(&host, &["b_version", "version"]).await;
    assert_fails(host.call("b_version", json!({})).await, Denied, "needs approval");
    fs::remove_file(site.path("tools/a.wasm")).unwrap();
    until_listed(&host, &["version"]).await;
    assert_eq!(host.load_errors(), []);
}

#[tokio::test]
async fn a_qualified_name_outlasts_its_clash_and_a_rebuilt_file_cannot_take_it() {
    let site = site("");
    site.write("tools/b.wasm", constant("version", 2));
    let host = watch(&site).await;
    site.write("tools/b.wasm", constant("a-version", 3));
    until_it_gives(&host, "b_a_version", Some(3)).await;
    assert_eq!(answer(&host, "a_version").await, Some(1));
}
