//! What the tests of policy, composition, reloading and streaming share.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tokio::sync::Semaphore;
use toolcell::config::Config;
use toolcell::{Host, HostBuilder, ToolCall, ToolError, ToolResult, ToolSpec};
use toolcell_tests::{Site, guest};

/// `base` with the `echo` and `relay` guests under `config`.
pub(crate) fn with_guests(base: HostBuilder, config: &str) -> HostBuilder {
    base.file(guest("echo")).file(guest("relay")).config(Config::from_toml(config, "toolcell.toml").unwrap())
}

pub(crate) fn builder(config: &str) -> HostBuilder {
    with_guests(toolcell_tests::builder(), config)
}

pub(crate) async fn host(config: &str) -> Host {
    builder(config).build().await.unwrap()
}

pub(crate) fn echo(text: &str) -> ToolCall {
    ToolCall::new("echo", json!({ "text": text }))
}

/// A call of `tool` that is made by the `relay` guest.
pub(crate) fn forward(tool: &str, arguments: Value) -> ToolCall {
    ToolCall::new("forward", json!({ "tool": tool, "arguments": arguments }))
}

/// The spec of a native tool that takes any arguments.
pub(crate) fn spec(name: &str) -> ToolSpec {
    ToolSpec::new(name, "A native tool.", json!({"type": "object"}))
}

/// A tiny component whose one tool, `name`, gives `number`.
pub(crate) fn constant(name: &str, number: u32) -> Vec<u8> {
    wat::parse_str(format!(
        r#"(component
             (core module $m (func (export "f") (result i32) i32.const {number}))
             (core instance $i (instantiate $m))
             (func (export "{name}") (result u32) (canon lift (core func $i "f"))))"#
    ))
    .unwrap()
}

pub(crate) fn names(host: &Host, caller: Option<&str>) -> Vec<String> {
    host.tools_for(caller).into_iter().map(|tool| tool.name).collect()
}

pub(crate) fn audit_lines(site: &Site) -> Vec<Value> {
    site.read("audit.jsonl").lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// The error that `builder` gives.
pub(crate) async fn refusal(builder: HostBuilder) -> String {
    builder.build().await.unwrap_err().to_string()
}

/// Waits until `holds`. The limit only keeps a broken test from hanging.
pub(crate) async fn eventually(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    let start = Instant::now();
    while !holds().await {
        assert!(start.elapsed() < Duration::from_secs(40), "it never came about that {what}");
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

/// Watches and holds calls from outside. Its tool `tick` answers at once, and `hold` when it is released.
#[derive(Clone)]
pub(crate) struct Probe {
    calls: Arc<AtomicUsize>,
    released: Arc<Semaphore>,
}

impl Probe {
    pub(crate) fn new() -> Self {
        Self { calls: Arc::default(), released: Arc::new(Semaphore::new(0)) }
    }

    pub(crate) fn attach(&self, builder: HostBuilder) -> HostBuilder {
        [("tick", false), ("hold", true)].into_iter().fold(builder, |builder, (name, waits)| {
            let probe = self.clone();
            builder.native(spec(name), move |_| probe.clone().run(waits))
        })
    }

    async fn run(self, waits: bool) -> Result<&'static str, ToolError> {
        self.calls.fetch_add(1, Ordering::SeqCst);
        if waits {
            drop(self.released.acquire().await);
        }
        Ok("ok")
    }

    /// How many calls have reached either tool.
    pub(crate) fn calls(&self) -> usize {
        self.calls.load(Ordering::SeqCst)
    }

    pub(crate) async fn reached(&self, calls: usize) {
        eventually("the calls reach the probe", async || self.calls() >= calls).await;
    }

    /// Lets every call of `hold` end, from now on.
    pub(crate) fn release(&self) {
        self.released.close();
    }
}

/// Runs `call` in the background.
pub(crate) fn start(host: &Host, call: ToolCall) -> tokio::task::JoinHandle<ToolResult> {
    let host = host.clone();
    tokio::spawn(async move { host.execute(call).await })
}
