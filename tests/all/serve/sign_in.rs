//! The server as an OAuth resource server.

use std::time::Duration;

use aws_lc_rs::hmac;
use futures::future::join_all;
use serde_json::{Value, json};

use super::issuer::{AUDIENCE, Issuer, Key, jwt};
use super::served::{ADMIN, CALLERS, Served, Tools, serve};
use super::wire::{LAST_WITH_SESSIONS, call, fetch, hello, mcp, names, reply, request, session, status, text, until};

const SECTIONS: &str = "[caller.'role:support']\nallow = ['whoami']\n[caller.'role:ops']\nmetrics = true";

async fn start() -> (Key, Issuer, Served, Tools) {
    let key = Key::new("first");
    let others = [json!({"kty": "oct", "kid": "shared", "k": "ZHVtbXk"}), json!({"kty": "future"}), json!(7)];
    let issuer = Issuer::start(Value::from_iter(others.into_iter().chain([key.jwk()]))).await;
    let (served, tools) = serve(&format!("{}{SECTIONS}{CALLERS}", issuer.config())).await;
    (key, issuer, served, tools)
}

async fn status_with(served: &Served, token: &str) -> u16 {
    status(served.get("/v1/tools").bearer_auth(token)).await
}

async fn let_pass(time: Duration) {
    tokio::time::pause();
    tokio::time::advance(time).await;
    tokio::time::resume();
}

#[tokio::test]
async fn a_refusal_leads_to_the_metadata_and_that_to_the_issuer() {
    let (_key, issuer, served, _tools) = start().await;
    let path = "/.well-known/oauth-protected-resource/tools/mcp";
    let challenge = format!(r#"Bearer resource_metadata="http://127.0.0.1:1{path}""#);
    assert_eq!(served.post("/mcp", "{}").send().await.unwrap().headers()["www-authenticate"], challenge);
    let wrong = served.post("/mcp", "{}").bearer_auth("wrong").send().await.unwrap();
    assert_eq!(wrong.headers()["www-authenticate"], format!(r#"{challenge}, error="invalid_token""#));
    for path in [path, "/.well-known/oauth-protected-resource"] {
        let (_, metadata) = fetch(served.get(path)).await;
        assert_eq!(json!([metadata["resource"], metadata["authorization_servers"]]), json!([AUDIENCE, [issuer.url]]));
    }
    assert!(issuer.mock.requests().is_empty());
}

#[tokio::test]
async fn a_token_names_its_user_and_section_on_every_route() {
    let (key, issuer, served, _tools) = start().await;
    let [support, nobody] = [&["support"][..], &[]].map(|roles| key.sign(&issuer.claims("ann", roles)));
    assert_eq!(text(&fetch(served.call("whoami").bearer_auth(&support)).await.1), "user:ann");
    assert_eq!(names(&fetch(served.get("/v1/tools").bearer_auth(&support)).await.1), ["whoami"]);
    let answer = served.post("/v1/answer?format=prompt", "TOOL: whoami\nARGS: {}").bearer_auth(&support);
    assert_eq!(fetch(answer).await.1, "RESULT of whoami:\nuser:ann");
    assert_eq!(text(&fetch(served.call("whoami").bearer_auth(ADMIN)).await.1), "admin");

    let id = session(mcp(&served, &hello(LAST_WITH_SESSIONS, json!({}))).bearer_auth(&support)).await;
    let ask = async |message: Value, token: &str| {
        reply(mcp(&served, &message).header("mcp-session-id", &id).bearer_auth(token)).await["result"].take()
    };
    assert_eq!(text(&ask(call(1, "whoami", json!({})), &support).await), "user:ann");
    // A role that is lost does not live on in the session.
    assert_eq!(ask(request(2, "tools/list", json!({})), &nobody).await["tools"], json!([]));
    assert_eq!(issuer.fetches(), 1);
}

#[tokio::test]
async fn a_token_with_a_wrong_claim_is_refused() {
    let (key, issuer, served, _tools) = start().await;
    for (claim, value, why) in [
        ("iss", json!(format!("{}/", issuer.url)), "another issuer"),
        ("aud", json!("http://127.0.0.1:1"), "another audience"),
        ("exp", json!(1_000), "expired"),
        ("nbf", json!(3_999_999_999_u64), "not valid yet"),
        ("sub", json!(""), "subject"),
        ("iss", Value::Null, "lacks"),
        ("aud", Value::Null, "lacks"),
        ("exp", Value::Null, "lacks"),
        ("sub", Value::Null, "lacks"),
    ] {
        let mut claims = issuer.claims("ann", &["support"]);
        claims[claim] = value;
        claims.as_object_mut().unwrap().retain(|_, value| !value.is_null());
        let (code, refusal) = fetch(served.call("whoami").bearer_auth(key.sign(&claims))).await;
        assert!(code == 401 && refusal.to_string().contains(why), "{claims}: {code} {refusal}");
    }
}

#[tokio::test]
async fn only_the_issuers_public_keys_sign_and_wrong_tokens_share_a_fetch() {
    let (key, issuer, served, _tools) = start().await;
    let claims = issuer.claims("ann", &["support"]);
    assert_eq!(status_with(&served, &key.sign(&claims)).await, 200);
    let shared = |text: &[u8]| hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, b"dummy"), text).as_ref().to_vec();
    let wrong = [
        Key::new(key.id).sign(&claims),
        Key::new("unknown").sign(&claims),
        jwt(&json!({"alg": "none"}), &claims, |_| Vec::new()),
        jwt(&json!({"alg": "HS256", "kid": "shared"}), &claims, shared),
        jwt(&json!({"alg": "HS256", "kid": key.id}), &claims, shared),
    ];
    let statuses = join_all(wrong.iter().cycle().take(50).map(|token| status_with(&served, token))).await;
    assert_eq!(statuses, [401; 50]);
    assert!(issuer.fetches() < 10, "{}", issuer.fetches());
}

#[tokio::test]
async fn keys_follow_rotation() {
    let (old, issuer, served, _tools) = start().await;
    let (new, claims) = (Key::new("second"), issuer.claims("ann", &[]));
    assert_eq!(status_with(&served, &old.sign(&claims)).await, 200);
    issuer.publish(json!([old.jwk(), new.jwk()]));
    assert_eq!(status_with(&served, &new.sign(&claims)).await, 200);

    issuer.publish(json!([new.jwk()]));
    let_pass(Duration::from_secs(301)).await;
    // The connections from before have been idle for too long.
    until(async || served.get("/healthz").send().await.is_ok()).await;
    assert_eq!(status_with(&served, &old.sign(&claims)).await, 401);
}

#[tokio::test]
async fn requests_share_the_first_fetch_and_keys_in_use_are_fetched_ahead() {
    let (key, issuer, served, _tools) = start().await;
    let token = key.sign(&issuer.claims("ann", &[]));
    let ask_after = async |ms| {
        tokio::time::sleep(Duration::from_millis(ms)).await;
        status_with(&served, &token).await
    };
    assert_eq!(join_all((0..20).map(&ask_after)).await, [200; 20]);
    assert_eq!(issuer.fetches(), 1);

    let_pass(Duration::from_secs(241)).await;
    until(async || served.get("/healthz").send().await.is_ok()).await;
    assert_eq!(status_with(&served, &token).await, 200);
    until(async || issuer.fetches() == 2).await;
}

#[tokio::test]
async fn an_issuer_that_is_down_lets_nobody_new_in() {
    let (key, issuer, served, _tools) = start().await;
    let claims = issuer.claims("ann", &[]);
    issuer.go_down();
    assert_eq!([status_with(&served, &key.sign(&claims)).await, status_with(&served, ADMIN).await], [503, 200]);
    issuer.publish(json!([key.jwk()]));
    assert_eq!(status_with(&served, &key.sign(&claims)).await, 200);

    issuer.go_down();
    assert_eq!(status_with(&served, &Key::new("second").sign(&claims)).await, 503);
    for (minutes, expected) in [(10, 200), (51, 503)] {
        let_pass(Duration::from_secs(minutes * 60)).await;
        until(async || served.get("/healthz").send().await.is_ok()).await;
        assert_eq!(status_with(&served, &key.sign(&claims)).await, expected);
    }
}

#[tokio::test]
async fn metadata_of_another_issuer_is_not_trusted_and_a_given_jwks_url_needs_none() {
    let key = Key::new("first");
    let issuer = Issuer::start(json!([key.jwk()])).await;
    let metadata = json!({"issuer": issuer.mock.at("/other"), "jwks_uri": issuer.mock.at("/keys")});
    issuer.mock.page("/realm/.well-known/openid-configuration", "application/json", metadata);
    for (line, expected) in [(String::new(), 503), (format!("jwks_url = '{}'", issuer.mock.at("/keys")), 200)] {
        let (served, _tools) = serve(&(issuer.config() + &line)).await;
        assert_eq!(status_with(&served, &key.sign(&issuer.claims("ann", &[]))).await, expected);
    }
}

#[tokio::test]
async fn metrics_need_their_grant() {
    let (key, issuer, served, _tools) = start().await;
    let [ops, support] = ["ops", "support"].map(|role| key.sign(&issuer.claims("ann", &[role])));
    for (token, expected) in [(&*ops, 200), (&*support, 403), (ADMIN, 403)] {
        assert_eq!(status(served.get("/metrics").bearer_auth(token)).await, expected);
    }
}
