//! The example service, over HTTP.

#[path = "../../../host/example-tenants/src/service.rs"]
mod service;

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use reqwest::StatusCode;
use serde_json::{Value, json};
use toolcell::{Compiler, Engine};

use self::service::Tenant;

#[tokio::test(flavor = "multi_thread")]
async fn tenants_share_compiled_code_and_nothing_else() {
    let (tools, cache) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    std::fs::copy(toolcell_tests::guest("memory"), tools.path().join("memory.wasm")).unwrap();
    let compiled = Arc::new(AtomicUsize::new(0));
    let counter = compiled.clone();
    let compiler = Compiler::default().on_start(move |_| counter.fetch_add(1, Ordering::Relaxed));
    let engine = Engine::builder().cache_dir(cache.path()).compiler(compiler).build().unwrap();

    let token = |name| format!("token-of-the-tenant-{name}");
    let tenant =
        |name, allow, rate: &str, state| Tenant { name, token: token(name), allow, rate: rate.parse().unwrap(), state };
    let tenants = [tenant("acme", "*", "100/day", 4096), tenant("globex", "re*", "2/day", 100)];
    let app = service::app(&engine, tools.path(), tenants).await.unwrap();
    assert_eq!(compiled.load(Ordering::Relaxed), 1);

    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let base = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, app).into_future());
    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let list = |tenant, bearer| client.get(format!("{base}/{tenant}/tools")).bearer_auth(token(bearer)).send();
    let json = async |response: reqwest::Response| response.text().await.unwrap().parse::<Value>().unwrap();
    let call = async |tenant, tool: &str, arguments: &Value| {
        let request = client.post(format!("{base}/{tenant}/tools/{tool}")).bearer_auth(token(tenant));
        json(request.body(arguments.to_string()).send().await.unwrap()).await
    };

    assert_eq!(list("acme", "globex").await.unwrap().status(), StatusCode::UNAUTHORIZED);
    assert_eq!(json(list("acme", "acme").await.unwrap()).await.as_array().unwrap().len(), 4);
    assert_eq!(json(list("globex", "globex").await.unwrap()).await.as_array().unwrap().len(), 2);

    let (note, key) = (json!({"key": "k", "text": "x".repeat(200)}), json!({"key": "k"}));
    assert_eq!(call("acme", "remember", &note).await["is_error"], false);
    for (tool, arguments, kind) in [
        ("forget", &key, "unknown_tool"),
        ("recall", &key, "tool_error"),
        ("remember", &note, "denied"),
        ("recall", &key, "rate_limited"),
    ] {
        assert_eq!(call("globex", tool, arguments).await["error"]["kind"], kind);
    }
    assert_eq!(call("acme", "recall", &key).await["content"][0]["text"], note["text"]);
}
