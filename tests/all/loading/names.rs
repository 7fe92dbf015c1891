//! Names are valid for every provider, distinct and stable.

use std::collections::BTreeSet;

use serde_json::json;
use toolcell::ErrorKind::UnknownTool;
use toolcell::config::Config;
use toolcell::{Host, HostBuilder, ToolSpec};
use toolcell_tests::builder;

use crate::handmade::{Provider, component, constant};
use crate::outcome::{ended, names, value};

/// Each file has a tool `search` that gives the file's place in `files`.
fn with_search_in(files: &[&str]) -> HostBuilder {
    files.iter().zip(0..).fold(builder(), |builder, (file, place)| builder.bytes(*file, constant("search", place)))
}

fn assert_valid(host: &Host) {
    for name in names(host) {
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
        let starts_well = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
        assert!(name.len() <= 64 && starts_well && name.chars().all(is_allowed), "{name}");
    }
}

#[tokio::test]
async fn two_files_with_one_name_are_told_apart_by_file() {
    let host = with_search_in(&["docs", "web"]).build().await.unwrap();
    assert_eq!(names(&host), ["docs_search", "web_search"]);
    assert_eq!(value(host.call("web_search", json!({})).await), 1);
    ended(&host.call("search", json!({})).await, UnknownTool, "Call docs_search or web_search");
}

#[tokio::test]
async fn an_sdk_tool_that_is_listed_under_another_name_still_runs() {
    let sdk = Provider { names: &["search"], structured: Some("5"), ..Provider::default() };
    let host = with_search_in(&["web"]).bytes("sdk", sdk.build()).build().await.unwrap();
    assert_eq!(value(host.call("sdk_search", json!({})).await), 5);
}

#[tokio::test]
async fn two_interfaces_of_one_file_are_told_apart_by_interface() {
    let wasm = component(
        r#"(instance $each (export "get" (func $seven)))
           (export "a:b/user-names" (instance $each))
           (export "a:b/groups@1.0.0" (instance $each))
           (export "a:b/groups@2.0.0" (instance $each))"#,
    );
    let host = builder().bytes("directory", wasm).build().await.unwrap();
    let names = names(&host);
    assert!(names.len() == 3 && names[..2].iter().all(|name| name.starts_with("groups_get_")), "{names:?}");
    assert_eq!(names[2], "user_names_get");
}

#[tokio::test]
async fn awkward_file_names_give_valid_distinct_and_stable_names() {
    let long = "x".repeat(70);
    let files = ["7z", "a.b", "a b", "a_b", "-", "é", &format!("{long}1"), &format!("{long}2")];
    let host = with_search_in(&files).build().await.unwrap();
    assert_valid(&host);
    let mut reached = BTreeSet::new();
    for name in names(&host) {
        reached.insert(value(host.call(&name, json!({})).await).to_string());
    }
    assert_eq!(reached.len(), files.len());

    let reversed: Vec<_> = files.into_iter().rev().collect();
    assert_eq!(names(&with_search_in(&reversed).build().await.unwrap()), names(&host));
}

#[tokio::test]
async fn a_long_function_name_is_shortened() {
    let host = builder().bytes("a", constant(&"long-".repeat(20)[..99], 4)).build().await.unwrap();
    assert_valid(&host);
    assert_eq!(value(host.call(&names(&host)[0], json!({})).await), 4);
}

#[tokio::test]
async fn a_native_tool_keeps_its_name() {
    let spec = ToolSpec::new("search", "", json!({"type": "object"}));
    let host = with_search_in(&["web"]).native(spec, |_| async { Ok("native") }).build().await.unwrap();
    assert_eq!(names(&host), ["search", "web_search"]);
    assert_eq!(value(host.call("search", json!({})).await), "native");
}

#[tokio::test]
async fn dropping_in_a_file_cannot_lift_a_restriction() {
    let config = Config::from_toml("tool.search.enabled = false", "toolcell.toml").unwrap();
    let host = with_search_in(&["docs", "web"]).config(config).build().await.unwrap();
    assert_eq!(host.tools(), []);
    ended(&host.call("web_search", json!({})).await, UnknownTool, "no tool named");
}
