//! Settings that are read from files, and again when those change. No host here watches its config unless it says so.

use std::fs::remove_file;

use serde_json::json;
use toolcell::{Host, Toolbox};
use toolcell_tests::Site;

use super::caller_secrets::{ALICE, BOB, key_sent, request, site};
use super::mock::Mock;
use super::value;
use crate::rig::{eventually, refusal};

async fn until_sent(host: &Host, mock: &Mock, caller: &str, key: Option<&str>) {
    let is_sent = async || key_sent(host, mock, request(mock).caller(caller)).await.as_deref() == key;
    eventually(&format!("{caller} sends {key:?}"), is_sent).await;
}

#[tokio::test]
async fn a_callers_key_follows_its_file_and_its_loss_stops_nobody_else() {
    let mock = Mock::start().await;
    let site = site(&mock, "");
    remove_file(site.path("keys/alice")).unwrap();
    let host = site.builder().build().await.unwrap();
    assert_eq!(key_sent(&host, &mock, request(&mock).caller("alice")).await, None);
    for (text, key) in [(ALICE, Some(ALICE)), ("dummy-second-key\n", Some("dummy-second-key")), ("", None)] {
        site.write("keys/alice", text);
        until_sent(&host, &mock, "alice", key).await;
        assert_eq!(key_sent(&host, &mock, request(&mock).caller("bob")).await.unwrap(), BOB);
    }
    remove_file(site.path("keys/bob")).unwrap();
    until_sent(&host, &mock, "bob", None).await;
}

#[tokio::test]
async fn a_key_rotates_while_the_config_is_broken() {
    let mock = Mock::start().await;
    let site = site(&mock, "");
    let host = site.builder().watch(true).build().await.unwrap();
    site.write("toolcell.toml", "oops");
    eventually("the fault is seen", async || !host.load_errors().is_empty()).await;
    site.write("keys/bob", "dummy-second-key");
    until_sent(&host, &mock, "bob", Some("dummy-second-key")).await;
}

#[tokio::test]
async fn a_components_settings_follow_their_files_and_keep_the_last_good_value() {
    let mock = Mock::start().await;
    let config = "[component.net]
        env.REGION = { from_file = 'region' }
        http = [{ from_file = 'url' }]
        secrets = [{ from_file = 'key', url = { from_file = 'url' }, header = 'Authorization' }]
        [caller.a]
        token = { from_file = 'token' }";
    let site = Site::new(&["net"], config);
    for (file, text) in [("region", "north\r\n"), ("url", &mock.url), ("token", "dummy-old")] {
        site.write(file, text);
    }
    let error = refusal(site.builder()).await;
    assert!(error.contains("toolcell.toml:4: component.net.secrets: cannot read"), "{error}");

    site.write("key", "dummy-first-key");
    let host = site.builder().build().await.unwrap();
    let region = async || value(host.call("environment", json!({})).await)["REGION"].take();
    assert_eq!(region().await, "north");
    site.write("region", "south");
    site.write("key", "dummy-second-key");
    until_sent(&host, &mock, "a", Some("dummy-second-key")).await;
    eventually("the region changes", async || region().await == "south").await;

    site.write("key", "");
    site.write("token", "dummy-new");
    eventually("the token changes", async || host.authenticate("dummy-new").is_some()).await;
    site.write("region", "east");
    eventually("a bad file holds up no other", async || region().await == "east").await;
    assert_eq!(key_sent(&host, &mock, request(&mock)).await.unwrap(), "dummy-second-key");
    site.write("key", "dummy-third-key");
    until_sent(&host, &mock, "a", Some("dummy-third-key")).await;
}

#[tokio::test]
async fn a_token_that_is_lost_or_shared_lets_nobody_in() {
    let site = Site::new(&[], "caller.a.token.from_file = 'a'\ncaller.b.token.from_file = 'b'");
    site.write("a", "dummy-a\n");
    site.write("b", "dummy-b\n");
    let host = site.builder().build().await.unwrap();
    assert_eq!(host.authenticate("dummy-a").unwrap(), "a");
    site.write("b", "dummy-a");
    eventually("the token names nobody", async || host.authenticate("dummy-a").is_none()).await;
    remove_file(site.path("a")).unwrap();
    eventually("it is b's alone", async || host.authenticate("dummy-a").as_deref() == Some("b")).await;
    remove_file(site.path("b")).unwrap();
    eventually("it is gone", async || host.authenticate("dummy-a").is_none()).await;
    assert!(host.status().has_tokens);
}
