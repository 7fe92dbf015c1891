//! A setting is enforced or refused.

use serde_json::json;
use toolcell::ErrorKind::UnknownTool;
use toolcell::config::{CompositeConfig, HostConfig, ToolConfig};
use toolcell::{Error, ToolError};
use toolcell_tests::Site;

use crate::outcome::{assert_fails, value};
use crate::rig::{builder, echo, host, refusal, spec};

#[tokio::test]
async fn each_bad_config_gets_its_message() {
    // This keeps the guests loaded for all the cases.
    let _good = host("").await;
    let site = Site::new(&["echo", "relay"], "");
    let mut wrong = Vec::new();
    for case in include_str!("bad-configs.txt").split("\n\n") {
        let (config, expected) = case.split_once("\n=> ").unwrap();
        site.write("toolcell.toml", config);
        let message = site.builder().build().await.map_or_else(|error| error.to_string(), |_| "it loads".into());
        let message = message.replace(site.path("").to_str().unwrap(), "");
        if message != expected.trim_end() {
            wrong.push(format!("{config}\n=> {message}"));
        }
    }
    assert!(wrong.is_empty(), "these messages differ:\n\n{}", wrong.join("\n\n"));
}

#[test]
fn the_command_line_stops_at_a_bad_config() {
    let site = Site::new(&["echo"], "[tool.ecko]\napproval = 'ask'");
    let output = site.cli().args(["call", "echo", r#"{"text": "hi"}"#]).output().unwrap();
    assert_eq!((output.status.code(), &*output.stdout), (Some(2), &b""[..]));
    let log = String::from_utf8(output.stderr).unwrap();
    assert!(log.contains("toolcell.toml:1: tool.ecko: no tool matches `ecko`; did you mean `echo`?"), "{log}");
}

#[tokio::test]
async fn the_builders_settings_are_checked_like_the_files() {
    let misspelt = builder("").tool("ecko", ToolConfig::default().enabled(false));
    assert_eq!(refusal(misspelt).await, "tool.ecko: no tool matches `ecko`; did you mean `echo`?");

    let caps = builder("").configure(|config| config.host = HostConfig::default().queue(1));
    assert_eq!(refusal(caps).await, "host: this host shares an engine, so the caps are that engine's to set");

    let native = |name| builder("").native(spec(name), |_| async { Ok::<_, ToolError>("ok") });
    let twice = native("plan").composite("plan", CompositeConfig::over("Runs a plan.", ["echo"]));
    assert_eq!(refusal(twice).await, "composite.plan: a native tool has this name");
    assert!(matches!(native("my tool").build().await, Err(Error::Native { .. })));
}

#[tokio::test]
async fn a_section_may_wait_for_a_file_that_failed_to_load() {
    let site = Site::new(&["echo"], "[tool.later]\nenabled = false");
    site.write("tools/later.wasm", "half");
    let host = site.builder().build().await.unwrap();
    assert_eq!(value(host.execute(echo("hi")).await), "hi");
    assert!(matches!(site.builder().strict(true).build().await, Err(Error::Load(_))));
}

#[tokio::test]
async fn a_file_as_people_save_it_binds_or_names_its_fault() {
    let site = Site::new(&["echo"], "\u{feff}[tool.echo]\r\nenabled = false\r\n");
    let host = site.builder().build().await.unwrap();
    assert_fails(host.call("echo", json!({})).await, UnknownTool, "There are no tools");

    let utf16: Vec<u8> = "\u{feff}[tool.echo]".encode_utf16().flat_map(u16::to_le_bytes).collect();
    site.write("toolcell.toml", utf16);
    assert!(refusal(site.builder()).await.ends_with("it is not UTF-8; save it as that"));

    site.write("toolcell.toml", "#".repeat(5 << 20));
    assert!(refusal(site.builder()).await.ends_with("it is larger than 4MiB"));
}

#[tokio::test]
async fn only_an_optional_file_may_be_missing() {
    let site = Site::new(&["echo"], "");
    assert!(matches!(site.builder().config_file(site.path("none.toml")).build().await, Err(Error::Read { .. })));
    let host = site.builder().optional_config_file(site.path("none.toml")).build().await.unwrap();
    assert_eq!(value(host.execute(echo("hi")).await), "hi");
}

#[cfg(unix)]
#[tokio::test]
async fn a_broken_link_is_not_a_missing_file() {
    let site = Site::new(&["echo"], "");
    std::os::unix::fs::symlink("moved.toml", site.path("link.toml")).unwrap();
    let built = site.builder().optional_config_file(site.path("link.toml")).build().await;
    assert!(matches!(built, Err(Error::Read { .. })));
}
