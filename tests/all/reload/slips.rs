//! Misspelt names lift no restriction.

use serde_json::json;
use toolcell::ErrorKind::{self, Denied, OutOfFuel, RateLimited, UnknownTool};
use toolcell::{Host, ToolCall};
use toolcell_tests::Site;

use super::{answer, site, until_it_gives, until_reported, watch};
use crate::handmade::{BURN, function};
use crate::outcome::{assert_fails, kind};
use crate::rig::{constant, eventually, refusal};

/// Saves `config`, and waits until it is in force.
async fn edit(site: &Site, host: &Host, config: &str) {
    let mark = format!("Edit {}.", toolcell::Toolbox::status(host).revision);
    site.write("toolcell.toml", format!("{config}\n[composite.mark]\ndescription = '{mark}'\ntools = ['mark']"));
    eventually("the edit holds", async || host.tools().iter().any(|tool| tool.description.starts_with(&mark))).await;
}

async fn outcome(host: &Host, caller: &str) -> Option<ErrorKind> {
    kind(&host.execute(ToolCall::new("version", json!({})).caller(caller)).await)
}

#[tokio::test]
async fn while_a_name_matches_nothing_what_was_restricted_stays_so() {
    let cases = [
        ("[tool.NAME]\napproval = 'ask'", Denied),
        ("[tool.NAME]\nenabled = false", UnknownTool),
        ("[tool.NAME]\nrate = '1/day'", RateLimited),
        ("[tool.NAME]\nquota = '1/day'", RateLimited),
        ("[caller.x]\ndeny = ['NAME']", UnknownTool),
        ("[caller.x]\ndeny = ['NAME*']", UnknownTool),
    ];
    let check = async |(config, expected): (&str, ErrorKind)| {
        let site = site(&config.replace("NAME", "version"));
        let host = watch(&site).await;
        outcome(&host, "x").await;
        for name in ["release", "versions"] {
            edit(&site, &host, &config.replace("NAME", name)).await;
            assert_eq!(outcome(&host, "x").await, Some(expected), "{config} with {name}");
        }
        edit(&site, &host, "").await;
        assert_eq!(outcome(&host, "x").await, None, "{config}");
    };
    futures::future::join_all(cases.map(check)).await;
}

#[tokio::test]
async fn what_was_held_goes_when_the_file_comes_and_counts_each_call_once() {
    let site = site("[tool.version]\nrate = '2/day'");
    let host = watch(&site).await;
    edit(&site, &host, "[tool.version]\nrate = '100/day'\n[tool.wipe]\napproval = 'ask'").await;
    for expected in [None, None, Some(RateLimited)] {
        assert_eq!(outcome(&host, "x").await, expected);
    }
    site.write("tools/b.wasm", constant("wipe", 2));
    until_it_gives(&host, "version", Some(1)).await;
}

#[tokio::test]
async fn a_misspelt_component_keeps_its_pin_and_its_limits() {
    use sha2::{Digest, Sha256};

    let pin = hex::encode(Sha256::digest(constant("version", 1)));
    let config = |a, b| format!("[component.{a}]\nsha256 = '{pin}'\n[component.{b}]\nlimits = {{ fuel = 1000 }}");
    let site = site(&config("a", "b"));
    site.write("tools/b.wasm", function("burn", "(memory 2)", &format!("{BURN} (i32.const 0)")));
    let host = watch(&site).await;
    edit(&site, &host, &config("aa", "bb")).await;
    assert_fails(host.call("burn", json!({})).await, OutOfFuel, "of 1000 fuel");
    site.write("tools/a.wasm", constant("version", 2));
    until_reported(&host, "not the one that the config pins").await;
    assert_eq!(answer(&host, "version").await, Some(1));

    // A pin that is removed must not keep out the file that a new name waits for.
    edit(&site, &host, "[tool.wipe]\napproval = 'ask'").await;
    until_it_gives(&host, "version", Some(2)).await;
}

#[tokio::test]
async fn a_misspelt_caller_does_not_fall_to_the_section_for_all_others() {
    for (rest, expected) in
        [("deny = ['version']", UnknownTool), ("allow = []", UnknownTool), ("rate = '1/day'", RateLimited)]
    {
        let config = |name| format!("[caller.'*']\n[caller.{name}]\n{rest}");
        let site = site(&config("intern"));
        let host = watch(&site).await;
        outcome(&host, "intern").await;
        edit(&site, &host, &config("itnern")).await;
        assert_eq!(outcome(&host, "intern").await, Some(expected), "{rest}");
        edit(&site, &host, "[caller.'*']").await;
        assert_eq!(outcome(&host, "intern").await, None, "{rest}");
    }
}

#[tokio::test]
async fn a_token_keeps_its_count_under_another_name() {
    let config = |name| format!("[caller.{name}]\ntoken = 'dummy'\nquota = '1/day'");
    let site = site(&config("intern"));
    let host = watch(&site).await;
    assert_eq!(outcome(&host, "intern").await, None);
    edit(&site, &host, &config("itnern")).await;
    assert_eq!(outcome(&host, "itnern").await, Some(RateLimited));
}

#[tokio::test]
async fn a_new_restriction_binds_the_tool_that_it_misses_by_one_slip() {
    let site = site("[tool.verison]\napproval = 'ask'\n[caller.x]\ndeny = ['Version']");
    // Without a file that may yet load, the host would not start.
    site.write("tools/broken.wasm", "half");
    let host = watch(&site).await;
    assert_eq!(outcome(&host, "x").await, Some(UnknownTool));
    assert_fails(host.call("version", json!({})).await, Denied, "needs approval");

    site.write("toolcell.toml", "[component.aa]");
    assert!(refusal(site.builder()).await.contains("there is no aa.wasm"));
}

#[tokio::test]
async fn the_name_of_a_tool_that_has_gone_is_no_slip_for_its_neighbour() {
    let site = site("[tool.versions]\nenabled = false");
    site.write("tools/b.wasm", constant("versions", 2));
    let host = watch(&site).await;
    std::fs::remove_file(site.path("tools/b.wasm")).unwrap();
    eventually("it has gone", async || host.components().len() == 1).await;
    assert_eq!(answer(&host, "version").await, Some(1));
}

#[tokio::test]
async fn a_config_of_only_blank_lines_counts_as_emptied() {
    let site = site("[tool.version]\napproval = 'ask'");
    let host = watch(&site).await;
    site.write("toolcell.toml", "\u{feff}\r\n");
    until_reported(&host, "it is empty").await;
    assert_fails(host.call("version", json!({})).await, Denied, "needs approval");
}
