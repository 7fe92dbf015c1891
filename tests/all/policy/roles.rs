//! Which section a caller who has signed in gets.

use serde_json::json;
use toolcell::config::CallerConfig;
use toolcell::{Caller, ErrorKind, Host, Toolbox};
use toolcell_tests::Site;

use crate::outcome::{assert_fails, value};
use crate::rig::{builder, echo, eventually, forward, host, refusal};

const AUTH: &str = "[auth]\nissuer = 'http://127.0.0.1:1'\naudience = 'http://127.0.0.1:2/mcp'\nrole_claim = 'role'";

fn tools(host: &Host, name: &str, roles: &[&str]) -> Vec<String> {
    let roles = Vec::from_iter(roles.iter().map(ToString::to_string));
    host.tools_of(Caller::new(name, &roles)).into_iter().map(|tool| tool.name).collect()
}

#[tokio::test]
async fn a_users_own_section_comes_first_then_the_first_role_as_written() {
    let sections = "[caller.'role:zeta']\nallow = ['echo']\n[caller.'role:alpha']\nallow = ['nap']
        [caller.'user:ann']\nallow = ['mirror']\n[caller.'*']\nallow = ['narrate']";
    let added = CallerConfig::default().allow("forward");
    let host = builder(&format!("{AUTH}\n{sections}")).caller("role:added", added).build().await.unwrap();
    assert_eq!(tools(&host, "user:ann", &["zeta"]), ["mirror"]);
    assert_eq!(tools(&host, "user:bo", &["alpha", "zeta"]), ["echo"]);
    assert_eq!(tools(&host, "user:bo", &["added", "other", "alpha"]), ["nap"]);
    assert_eq!(tools(&host, "user:bo", &["other", "user:ann"]), ["narrate"]);
}

#[tokio::test]
async fn an_edit_that_misspells_a_role_lifts_no_restriction() {
    let config = |role: &str| format!("{AUTH}\n[caller.'*']\n[caller.'role:{role}']\nallow = ['echo']");
    let site = Site::new(&["echo"], &config("guest"));
    let host = site.builder().watch(true).build().await.unwrap();
    site.write("toolcell.toml", config("geust"));
    eventually("the edit is in force", async || tools(&host, "user:bo", &["geust"]) == ["echo"]).await;
    assert_eq!(tools(&host, "user:ann", &["guest"]), ["echo"]);
}

#[tokio::test]
async fn with_no_section_a_user_has_no_tools() {
    let host = host(AUTH).await;
    assert!(tools(&host, "user:ann", &["admin"]).is_empty() && host.status().has_tokens);
}

#[tokio::test]
async fn inner_calls_keep_the_section_and_rates_go_by_the_user() {
    let section = "[caller.'role:support']\nallow = ['forward', 'echo']\nrate = '3/day'";
    let host = host(&format!("component.relay.calls = ['*']\n{AUTH}\n{section}")).await;
    let as_ann = async |call: toolcell::ToolCall| host.execute(call.caller("user:ann").role("support")).await;
    assert_eq!(value(as_ann(forward("echo", json!({"text": "hi"}))).await), "hi");
    assert!(as_ann(forward("nap", json!({"ms": 0}))).await.text().contains("no tool named"));
    assert_fails(as_ann(echo("hi")).await, ErrorKind::RateLimited, "3/day");
    value(host.execute(echo("hi").caller("user:bo").role("support")).await);
}

#[tokio::test]
async fn sign_in_that_cannot_hold_is_refused() {
    for (config, expected) in [
        (AUTH.replace("127.0.0.1:1", "login.example"), "2: auth.issuer: must be an https://"),
        (format!("{AUTH}\njwks_url = 'http://login.example/keys'"), "5: auth.jwks_url: must be an https://"),
        (AUTH.replace("http://127.0.0.1:2/mcp", "tools"), "3: auth.audience: must be this server's URL"),
        (AUTH.replace("role_claim = 'role'", "[caller.'role:a']"), "4: caller.role:a: nobody has a role"),
    ] {
        let error = refusal(builder(&config)).await;
        assert!(error.contains(expected), "{error}");
    }
}
