//! Each part of a rule allows what it names and refuses the rest.

use serde_json::json;

use super::mock::Mock;
use super::{assert_denied, assert_ok, get, host, value};

#[tokio::test]
async fn nothing_is_granted_by_default() {
    let mock = Mock::start().await;
    let result = get(&host("").await, mock.at("/page")).await;
    assert_denied(result, &format!("GET {}/page", mock.url));
    assert_eq!(mock.connections(), 0);
}

#[tokio::test]
async fn a_granted_request_arrives_whole() {
    let mock = Mock::start().await;
    let host = host(&format!("http = ['{}']", mock.url)).await;
    let body = "é".repeat(100_000);
    let request = json!({ "url": mock.at("/a?b=c%20d"), "method": "PUT", "headers": { "x-a": "b" }, "body": body });
    let response = value(host.call("request", request).await);
    assert_eq!(response, json!({ "status": 200, "length": "5", "echo": null, "body": "hello" }));
    assert_eq!(mock.requests(), ["PUT /a?b=c%20d"]);
    assert_eq!(mock.last().body(), &body);
    assert_eq!(mock.last_header("x-a").unwrap(), "b");
    assert_eq!(mock.last_header("host").unwrap(), format!("127.0.0.1:{}", mock.port));
    assert!(mock.last_header("user-agent").unwrap().starts_with("toolcell/"));
}

#[tokio::test]
async fn a_rule_opens_one_scheme_host_and_port() {
    let (granted, other) = (Mock::start().await, Mock::start().await);
    let host = host(&format!("http = [{{ url = '{}', private = true }}]", granted.url)).await;
    for url in [other.url.clone(), granted.url.replace("http", "https"), granted.url.replace("127.0.0.1", "localhost")]
    {
        assert_denied(get(&host, &url).await, &url);
    }
    assert_eq!((granted.connections(), other.connections()), (0, 0));
    assert_ok(get(&host, &granted.url).await);
}

#[tokio::test]
async fn a_star_opens_every_port() {
    let host = host("http = ['http://127.0.0.1:*']").await;
    for mock in [Mock::start().await, Mock::start().await] {
        assert_ok(get(&host, &mock.url).await);
    }
}

#[tokio::test]
async fn a_path_prefix_cannot_be_left() {
    let mock = Mock::start().await;
    let host = host(&format!("http = ['{}/v1']", mock.url)).await;
    for path in ["/", "/v10", "/v1/../admin", "/v1/%2e%2e/admin", "/v1/..%2fadmin"] {
        assert_denied(get(&host, mock.at(path)).await, &mock.url);
    }
    assert_ok(get(&host, mock.at("/x/%2e%2e/v1/items")).await);
    assert_eq!(mock.requests(), ["GET /v1/items"]);

    assert_ok(host.call("request", json!({ "url": mock.at("/v1"), "headers": { "X-Original-URL": "/admin" } })).await);
    assert_eq!(mock.last_header("x-original-url"), None);
}

#[tokio::test]
async fn only_the_named_methods_pass() {
    let mock = Mock::start().await;
    let host = host(&format!("http = [{{ url = '{}', methods = ['GET', 'POST'] }}]", mock.url)).await;
    let send = |method, headers| host.call("request", json!({ "url": mock.url, "method": method, "headers": headers }));
    assert_ok(send("GET", json!({})).await);
    assert_ok(send("POST", json!({})).await);
    assert_denied(send("DELETE", json!({})).await, "DELETE");
    assert_denied(send("POST", json!({ "X-HTTP-Method-Override": "DELETE" })).await, "POST");
    assert_eq!(mock.requests(), ["GET /", "POST /"]);
}

#[tokio::test]
async fn no_rule_allows_a_tunnel_a_trace_or_a_password() {
    let mock = Mock::start().await;
    let host = host(&format!("http = ['{}']", mock.url)).await;
    for method in ["CONNECT", "TRACE", "PURGE"] {
        assert_denied(host.call("request", json!({ "url": mock.url, "method": method })).await, "never allowed");
    }
    let upload = json!({ "authority": format!("user:password@127.0.0.1:{}", mock.port), "path": "/", "kib": 0 });
    assert_eq!(value(host.call("upload", upload).await), "ErrorCode::HttpRequestDenied");
    assert_eq!(mock.connections(), 0);
}

#[tokio::test]
async fn each_redirect_hop_is_judged() {
    let (first, second, third) = (Mock::start().await, Mock::start().await, Mock::start().await);
    let host = host(&format!("http = ['{}', '{}']", first.url, second.url)).await;
    let by_way_of = |mock: &Mock, url: &str| mock.at(&format!("/redirect?to={url}"));
    assert_ok(get(&host, by_way_of(&first, &second.url)).await);
    assert_denied(get(&host, by_way_of(&first, &by_way_of(&second, &third.url))).await, &third.url);
    assert_eq!((second.requests().len(), third.connections()), (2, 0));
}

#[tokio::test]
async fn any_host_means_any_public_host() {
    let mock = Mock::start().await;
    let host = host("http = ['http://*:*']").await;
    for spelling in ["127.0.0.1", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]", "localhost"] {
        assert_denied(get(&host, format!("http://{spelling}:{}", mock.port)).await, &mock.port.to_string());
    }
    assert_eq!(mock.connections(), 0);
}

#[tokio::test]
async fn a_name_leads_to_a_private_address_only_by_opting_in() {
    let mock = Mock::start().await;
    let origin = format!("http://localhost:{}", mock.port);
    let host = host(&format!("http = ['{origin}/out', {{ url = '{origin}/in', private = true }}]")).await;
    assert_ok(get(&host, format!("{origin}/in")).await);
    // That left a connection in the pool, which this one must not get.
    assert_denied(get(&host, format!("{origin}/out")).await, "its address is private");
    assert_eq!(mock.requests(), ["GET /in"]);
}

#[tokio::test]
async fn raw_sockets_stay_shut_under_any_rule() {
    let mock = Mock::start().await;
    let host = host(&format!("http = [{{ url = '{}', private = true }}]", mock.url)).await;
    let worked = value(host.call("sockets", json!({ "port": mock.port })).await);
    assert_eq!(worked, json!({ "connect": false, "listen": false, "udp": false, "lookup": false }));
    assert_eq!(mock.connections(), 0);
}
