//! Canned replies in place of the network.

use axum::http::Response;
use serde_json::json;
use toolcell::ErrorKind;
use toolcell::config::{ComponentConfig, Secret};

use super::mock::Mock;
use super::{assert_denied, assert_fails, assert_ok, builder, get, value};

#[tokio::test]
async fn a_stub_answers_what_the_rules_allow() {
    let mock = Mock::start().await;
    let host = builder(&format!("http = ['{}/v1']", mock.url)).http_stub(|request| match request.uri().path() {
        "/v1/missing" => Err("no canned reply".into()),
        _ => {
            let head = format!("{} {} {:?}", request.method(), request.uri(), request.headers()["x-a"]);
            Ok(Response::builder().status(201).header("x-echo", head).body(request.into_body()).unwrap())
        }
    });
    let host = host.build().await.unwrap();
    let request = json!({ "url": mock.at("/v1?q"), "method": "POST", "headers": { "x-a": "b" }, "body": "sent" });
    let echo = format!("POST {}/v1?q \"b\"", mock.url);
    let expected = json!({ "status": 201, "length": null, "echo": echo, "body": "sent" });
    assert_eq!(value(host.call("request", request).await), expected);
    assert_fails(get(&host, mock.at("/v1/missing")).await, ErrorKind::ToolError, "no canned reply");
    assert_denied(get(&host, mock.at("/v2")).await, "/v2");
    assert_eq!(mock.connections(), 0);
}

#[tokio::test]
async fn a_stub_is_given_no_secret_and_is_capped_like_a_server() {
    let mock = Mock::start().await;
    let secret = Secret::new("KEY", "dummy-key", &mock.url).query("key");
    let limits = toolcell::Limits::default().http_bytes(1 << 10);
    let grants = ComponentConfig::default().http(&mock.url).secret(secret).limits(limits);
    let host = builder("").component("net", grants).http_stub(|request| match request.uri().query() {
        None => Ok(Response::new(Vec::new())),
        Some(_) => Ok(Response::new(vec![0; 2000])),
    });
    let host = host.build().await.unwrap();
    assert_ok(get(&host, &mock.url).await);
    assert_denied(get(&host, mock.at("/?large")).await, "1KiB");
}

#[tokio::test]
async fn a_wildcard_covers_subdomains_only() {
    let host = builder("http = ['https://*.a.localhost']").http_stub(|_| Ok(Response::new(Vec::new())));
    let host = host.build().await.unwrap();
    for name in ["b.a.localhost", "c.B.A.localhost"] {
        assert_ok(get(&host, format!("https://{name}")).await);
    }
    for name in ["a.localhost", "ba.localhost", "b.a.localhost.c.localhost"] {
        assert_denied(get(&host, format!("https://{name}")).await, name);
    }
}
