//! Plain `env` grants.

use serde_json::json;
use toolcell::Error;

use super::operator::Project;
use super::{builder, host, value};

#[tokio::test]
async fn a_guest_inherits_no_variable() {
    assert_eq!(value(host("").await.call("environment", json!({})).await), json!({}));
}

#[tokio::test]
async fn a_variable_is_in_the_environment_and_in_wasi_config() {
    let host = host("env = { UNITS = 'celsius', EMPTY = '' }").await;
    let all = json!({ "UNITS": "celsius", "EMPTY": "" });
    assert_eq!(value(host.call("environment", json!({})).await), all);
    assert_eq!(value(host.call("settings", json!({ "key": "UNITS" })).await), json!({ "one": "celsius", "all": all }));
    assert_eq!(value(host.call("settings", json!({ "key": "PATH" })).await)["one"], json!(null));
}

#[tokio::test]
async fn only_the_named_variable_comes_from_the_host() {
    let project = Project::new("env = { REGION = { from_env = 'HOST_REGION' } }");
    let run = project.env("HOST_REGION", "north").env("HOST_OTHER", "hidden").call("environment", json!({})).await;
    assert_eq!(run.result["structured"], json!({ "REGION": "north" }));
}

#[tokio::test]
async fn a_variable_that_cannot_be_granted_fails_at_load() {
    for (line, words) in [("env.A = { from_env = 'TOOLCELL_UNSET' }", "is not set"), ("env.'A=B' = ''", "not a name")] {
        let Err(Error::Config(error)) = builder(line).build().await else { panic!("{line} is not a config error") };
        assert!(error.line == Some(2) && error.message.contains(words), "{error}");
    }
}
