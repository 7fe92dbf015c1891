//! HTTP, secrets and environment variables, with real guests and servers on loopback.

mod caller_secrets;
mod caps;
mod env;
mod examples;
mod fetch;
pub(crate) mod mock;
mod operator;
mod properties;
mod records;
mod replies;
mod rotation;
mod rules;
mod secrets;
mod stub;
mod transport;

use serde_json::json;
use toolcell::config::Config;
use toolcell::{ErrorKind, Host, HostBuilder, ToolResult};
use toolcell_tests::guest;

use crate::outcome::{assert_fails, value};

/// A host for the `net` guest, with `lines` under `[component.net]`.
fn builder(lines: &str) -> HostBuilder {
    let config = Config::from_toml(&format!("[component.net]\n{lines}"), "toolcell.toml").unwrap();
    toolcell_tests::builder().file(guest("net")).config(config)
}

async fn host(lines: &str) -> Host {
    builder(lines).build().await.unwrap()
}

async fn get(host: &Host, url: impl Into<String>) -> ToolResult {
    host.call("request", json!({ "url": url.into() })).await
}

#[track_caller]
fn assert_ok(result: ToolResult) {
    assert_eq!(value(result)["status"], 200);
}

#[track_caller]
fn assert_denied(result: ToolResult, words: &str) {
    assert_fails(result, ErrorKind::Denied, words);
}
