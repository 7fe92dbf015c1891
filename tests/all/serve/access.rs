//! Tokens, `Host` and `Origin`.

use reqwest::Method;
use serde_json::json;
use toolcell::Toolbox;

use super::served::{ADMIN, CALLERS, SUPPORT, serve, serve_with};
use super::wire::{call, fetch, mcp, names, reply, request, stateless, status, text, until};

#[tokio::test]
async fn every_route_but_the_probes_needs_a_token() {
    let (served, _tools) = serve(CALLERS).await;
    for path in ["/v1/tools", "/v1/tools/echo/call", "/v1/answer", "/mcp", "/metrics", "/openapi.json", "/other"] {
        for method in [Method::GET, Method::POST, Method::OPTIONS] {
            let response = served.request(method, path).send().await.unwrap();
            assert_eq!(response.status(), 401, "{path}");
            assert_eq!(response.headers()["www-authenticate"], "Bearer");
        }
    }
    for header in ["Bearer", "Bearer ", "Bearer admin-token", ADMIN, &format!("Basic {ADMIN}")] {
        assert_eq!(status(served.get("/v1/tools").header("authorization", header)).await, 401, "{header}");
    }
    assert_eq!(status(served.get("/v1/tools").header("authorization", format!("bearer  {ADMIN}"))).await, 200);
    for probe in ["/healthz", "/readyz"] {
        assert_eq!(status(served.get(probe).header("host", "pod.example")).await, 200);
    }
}

#[tokio::test]
async fn a_token_brings_its_callers_permissions_to_every_route() {
    let (served, _tools) = serve(CALLERS).await;
    let get = async |path| fetch(served.get(path).bearer_auth(SUPPORT)).await.1;
    assert_eq!(names(&get("/v1/tools").await), ["echo", "whoami"]);
    let paths = get("/openapi.json").await["paths"].take();
    assert!(paths["/v1/tools/echo/call"].is_object() && paths["/v1/tools/hold/call"].is_null());
    assert_eq!(fetch(served.call("hold").bearer_auth(SUPPORT)).await.1["error"]["kind"], "unknown_tool");
    let answer = served.post("/v1/answer?format=prompt", "TOOL: whoami\nARGS: {}").bearer_auth(SUPPORT);
    assert_eq!(fetch(answer).await.1, "RESULT of whoami:\nsupport");

    let ask = async |message| reply(mcp(&served, &stateless(message, json!({}))).bearer_auth(SUPPORT)).await;
    assert_eq!(names(&ask(request(1, "tools/list", json!({}))).await["result"]["tools"]), ["echo", "whoami"]);
    assert_eq!(text(&ask(call(2, "whoami", json!({}))).await["result"]), "support");
}

#[tokio::test]
async fn each_caller_has_its_own_rate() {
    let (served, _tools) = serve(&format!("{CALLERS}rate = \"1/hour\"")).await;
    for (token, expected) in [(SUPPORT, 200), (SUPPORT, 429), (ADMIN, 200)] {
        assert_eq!(status(served.call("echo").bearer_auth(token)).await, expected);
    }
}

#[tokio::test]
async fn removing_the_last_token_opens_nothing() {
    let (served, tools) = serve(CALLERS).await;
    std::fs::write(tools.dir.path().join("toolcell.toml"), "[caller.admin]").unwrap();
    until(async || !tools.host.status().has_tokens).await;
    assert_eq!(status(served.call("echo")).await, 401);
    assert_eq!(status(served.call("echo").bearer_auth(ADMIN)).await, 401);
}

#[tokio::test]
async fn other_sites_are_refused() {
    let (served, _tools) = serve("").await;
    let list = stateless(request(1, "tools/list", json!({})), json!({}));
    for (header, value) in [("host", "other.example"), ("origin", "https://other.example"), ("origin", "null")] {
        let (code, refusal) = fetch(served.call("echo").header(header, value)).await;
        assert_eq!(code, 403);
        assert!(refusal["error"]["message"].as_str().unwrap().contains(&format!("--allow-{header}")), "{refusal}");
        assert_eq!(status(mcp(&served, &list).header(header, value)).await, 403);
    }
}

#[tokio::test]
async fn an_allowed_origin_gets_cors_headers() {
    let origin = "https://app.example";
    let (served, _tools) = serve_with(CALLERS, |server| server.allow_origin(origin)).await;
    let preflight = served.request(Method::OPTIONS, "/mcp").header("access-control-request-headers", "authorization");
    let response = preflight.header("origin", origin).send().await.unwrap();
    assert_eq!(response.headers()["access-control-allow-headers"], "authorization");
    let response = served.call("echo").header("origin", origin).bearer_auth(ADMIN).send().await.unwrap();
    assert_eq!(response.status(), 200);
    assert_eq!(response.headers()["access-control-allow-origin"], origin);
}
