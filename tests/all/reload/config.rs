//! Edits to the config.

use std::fs;
use std::io::Write;

use serde_json::json;
use toolcell::ErrorKind::{Denied, RateLimited};
use toolcell::config::ToolConfig;
use toolcell::{Host, Toolbox};
use toolcell_tests::builder_with_own_engine;

use super::{answer, site, until_it_gives, until_reported, watch};
use crate::outcome::{assert_fails, value};
use crate::rig::{Probe, constant, eventually, names, start};

const ASK: &str = "[tool.version]\napproval = 'ask'";

async fn until_described(host: &Host, description: &str) {
    eventually("the edit holds", async || host.tools().iter().any(|tool| tool.description == description)).await;
}

#[tokio::test]
async fn an_edit_restricts_and_another_lifts() {
    let site = site("[caller.a]\ntoken = 'dummy-old'");
    let host = watch(&site).await;
    site.write("toolcell.toml", format!("{ASK}\n[caller.a]\ntoken = 'dummy-new'"));
    until_it_gives(&host, "version", None).await;
    assert_eq!([host.authenticate("dummy-old"), host.authenticate("dummy-new")], [None, Some("a".into())]);
    site.write("toolcell.toml", "# No settings.");
    until_it_gives(&host, "version", Some(1)).await;
}

#[tokio::test]
async fn a_bad_empty_or_missing_config_keeps_the_last_good_one_and_is_reported() {
    let site = site(ASK);
    let builder = toolcell_tests::builder().optional_config_file(site.path("toolcell.toml"));
    let tools = site.path("tools");
    let builder = builder.configure(move |config| config.tools_dir = config.tools_dir.take().or(Some(tools.clone())));
    let host = builder.watch(true).build().await.unwrap();
    for (text, words) in [
        (Some("[tool.version]\naproval = 'ask'"), "did you mean `approval`?"),
        (Some("[audit]\npath = 'missing/audit.jsonl'"), "audit.path"),
        (Some("tools_dir = 'tols'"), "tols"),
        (Some(""), "it is empty"),
        (None, "toolcell.toml: No such file"),
    ] {
        match text {
            Some(text) => site.write("toolcell.toml", text),
            None => fs::remove_file(site.path("toolcell.toml")).unwrap(),
        }
        until_reported(&host, words).await;
        assert_fails(host.call("version", json!({})).await, Denied, "needs approval");
    }
    site.write("toolcell.toml", "[tool.version]");
    until_it_gives(&host, "version", Some(1)).await;
    assert_eq!(host.load_errors(), []);
}

#[tokio::test]
async fn an_optional_config_applies_once_it_exists() {
    let site = site("");
    let host = site.builder().optional_config_file(site.path("later.toml")).watch(true).build().await.unwrap();
    assert_eq!(answer(&host, "version").await, Some(1));
    site.write("later.toml", ASK);
    until_it_gives(&host, "version", None).await;
}

#[tokio::test]
async fn a_restriction_may_come_before_its_file_and_binds_it_from_the_start() {
    let site = site("");
    let host = watch(&site).await;
    site.write("toolcell.toml", "[tool.version]\ndescription = 'Edited.'\n[tool.wipe]\napproval = 'ask'");
    until_described(&host, "Edited.").await;
    site.write("tools/b.wasm", constant("wipe", 2));
    site.write("tools/c.wasm", constant("wipe", 3));
    eventually("both are listed", async || names(&host, None) == ["b_wipe", "c_wipe", "version"]).await;
    for name in ["b_wipe", "c_wipe"] {
        assert_fails(host.call(name, json!({})).await, Denied, "needs approval");
    }
}

#[tokio::test]
async fn counts_and_the_builders_settings_outlast_a_reload() {
    let site = site("[tool.version]\nrate = '1/day'");
    site.write("tools/b.wasm", constant("hidden", 2));
    let builder = site.builder().tool("hidden", ToolConfig::default().enabled(false));
    let host = builder.watch(true).build().await.unwrap();
    assert_eq!(answer(&host, "version").await, Some(1));
    site.write("toolcell.toml", "[tool.version]\nrate = '1/day'\ndescription = 'Edited.'");
    until_described(&host, "Edited.").await;
    assert_fails(host.call("version", json!({})).await, RateLimited, "1/day");
    assert_eq!(names(&host, None), ["version"]);
}

#[tokio::test]
async fn the_directory_and_the_caps_can_be_changed() {
    let (site, probe) = (site("tools_dir = 'tools'\n[host]\nconcurrency = 1"), Probe::new());
    let builder = builder_with_own_engine().config_file(site.path("toolcell.toml"));
    let host = probe.attach(builder).watch(true).build().await.unwrap();
    let calls = [(); 2].map(|()| start(&host, toolcell::ToolCall::new("hold", json!({}))));
    eventually("one call waits", async || host.status().queued == 1).await;

    site.write("next/a.wasm", constant("version", 2));
    site.write("toolcell.toml", "tools_dir = 'next'\n[host]\nconcurrency = 3");
    probe.reached(2).await;
    until_it_gives(&host, "version", Some(2)).await;
    probe.release();
    for call in calls {
        value(call.await.unwrap());
    }
    site.write("toolcell.toml", "tools_dir = 'next'\n[host]\nconcurrency = 10_000");
    until_reported(&host, "only with a restart").await;
}

#[tokio::test]
async fn nothing_applies_while_a_writer_stalls_halfway() {
    let site = site(ASK);
    let host = watch(&site).await;
    for description in ["In place.", "In a file that was moved there.", "In a new file."] {
        if description == "In a new file." {
            fs::remove_file(site.path("toolcell.toml")).unwrap();
        }
        let mut writer = fs::File::create(site.path("toolcell.toml")).unwrap();
        writeln!(writer, "[tool.version]\ndescription = '{description}'").unwrap();
        // As `touch` does.
        drop(fs::File::options().write(true).open(site.path("toolcell.toml")).unwrap());
        until_reported(&host, "still writing").await;
        assert_fails(host.call("version", json!({})).await, Denied, "needs approval");
        writeln!(writer, "approval = 'ask'").unwrap();
        drop(writer);
        until_described(&host, description).await;
        assert_eq!(host.load_errors(), []);

        site.write("new.toml", format!("{ASK}\ndescription = 'Moved.'"));
        fs::rename(site.path("new.toml"), site.path("toolcell.toml")).unwrap();
        until_described(&host, "Moved.").await;
    }
}
