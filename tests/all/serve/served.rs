//! A server in this process, over native tools that a test can hold up and watch.

use std::convert::identity;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use reqwest::{Client, Method, RequestBuilder, Response};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::net::TcpListener;
use tokio::sync::{Notify, Semaphore};
use tokio::task::JoinHandle;
use toolcell::{CallContext, Host, ToolError, ToolEvent, ToolSpec, Toolbox};
use toolcell_server::{Server, ServerBuilder, ServerError};

use super::wire::until;

pub(super) const CALLERS: &str = r#"
[caller.admin]
token = "admin-token-0123456789"

[caller.support]
token = "support-token-0123456789"
allow = ["echo", "whoami"]
"#;
pub(super) const ADMIN: &str = "admin-token-0123456789";
pub(super) const SUPPORT: &str = "support-token-0123456789";
pub(super) const FLOOD_CHUNK: usize = 64 << 10;

pub(super) struct Tools {
    pub(super) host: Arc<Host>,
    /// Each permit lets one call of `hold` end.
    pub(super) gate: Arc<Semaphore>,
    /// How many chunks `flood` has sent.
    pub(super) flooded: Arc<AtomicUsize>,
    pub(super) dir: TempDir,
}

impl Tools {
    pub(super) async fn new(config: &str) -> Self {
        let dir = TempDir::new().unwrap();
        std::fs::create_dir(dir.path().join("tools")).unwrap();
        // No deadline may end a call that a test expects to be cancelled.
        std::fs::write(dir.path().join("toolcell.toml"), format!("{config}\n[limits]\ntimeout = \"1h\"")).unwrap();
        let (gate, flooded) = (Arc::new(Semaphore::new(0)), Arc::new(AtomicUsize::new(0)));
        let spec = |name: &str| ToolSpec::new(name, "A tool for tests.", json!({"type": "object"}));
        let (held, count) = (gate.clone(), flooded.clone());
        let host = toolcell_tests::builder_with_own_engine()
            .config_file(dir.path().join("toolcell.toml"))
            .tools_dir(dir.path().join("tools"))
            .watch(true)
            .native(spec("echo"), async |arguments: Value| Ok::<_, ToolError>(arguments))
            .native_with_context(spec("whoami"), async |_, context: CallContext| {
                Ok::<_, ToolError>(context.caller().unwrap_or("operator").to_owned())
            })
            .native_with_context(spec("hold"), move |_, context: CallContext| {
                let held = held.clone();
                async move {
                    context.emit(ToolEvent::Chunk { text: "holding".to_owned() }).await;
                    held.acquire().await?.forget();
                    Ok::<_, ToolError>("released")
                }
            })
            .native_with_context(spec("flood"), move |_, context: CallContext| {
                let count = count.clone();
                async move {
                    while count.fetch_add(1, Ordering::SeqCst) < 100_000 {
                        context.emit(ToolEvent::Chunk { text: "x".repeat(FLOOD_CHUNK) }).await;
                    }
                    Ok::<_, ToolError>("drained")
                }
            })
            .build()
            .await
            .unwrap();
        Self { host: Arc::new(host), gate, flooded, dir }
    }

    pub(super) async fn until_running(&self, calls: usize) {
        until(async || self.host.status().running == calls).await;
    }
}

pub(super) struct Served {
    pub(super) address: SocketAddr,
    client: Client,
    stop: Arc<Notify>,
    task: JoinHandle<Result<(), ServerError>>,
}

pub(super) async fn serve(config: &str) -> (Served, Tools) {
    serve_with(config, identity).await
}

pub(super) async fn serve_with(config: &str, set_up: impl FnOnce(ServerBuilder) -> ServerBuilder) -> (Served, Tools) {
    let tools = Tools::new(config).await;
    (Served::start(set_up(Server::builder(tools.host.clone()))).await, tools)
}

impl Served {
    pub(super) async fn start(builder: ServerBuilder) -> Self {
        let (server, listener) = (builder.build().unwrap(), TcpListener::bind("127.0.0.1:0").await.unwrap());
        let address = listener.local_addr().unwrap();
        let stop = Arc::new(Notify::new());
        let stopped = stop.clone().notified_owned();
        let task = tokio::spawn(async move { server.serve_http(listener, stopped).await });
        Self { address, client: Client::builder().no_proxy().build().unwrap(), stop, task }
    }

    pub(super) fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, format!("http://{}{path}", self.address))
    }

    pub(super) fn get(&self, path: &str) -> RequestBuilder {
        self.request(Method::GET, path)
    }

    pub(super) fn post(&self, path: &str, body: impl ToString) -> RequestBuilder {
        self.request(Method::POST, path).body(body.to_string())
    }

    pub(super) fn call(&self, tool: &str) -> RequestBuilder {
        self.post(&format!("/v1/tools/{tool}/call"), "{}")
    }

    pub(super) async fn stream(&self, tool: &str) -> Response {
        self.call(tool).header("accept", "text/event-stream").send().await.unwrap()
    }

    pub(super) fn stop(&self) {
        self.stop.notify_one();
    }

    pub(super) async fn end(self) -> Result<(), ServerError> {
        super::wire::soon(self.task).await.unwrap()
    }
}
