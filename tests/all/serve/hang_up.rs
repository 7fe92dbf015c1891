//! A client that hangs up on the real command: its guest stops, its call is audited, and nobody else notices.

use std::path::Path;

use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::TcpStream;

use super::process::{Process, site};
use super::wire::{LAST_WITH_SESSIONS, call, fetch, soon, until, with_progress};

/// One call runs at a time and no limit ends it, so a guest that ran on would block every later call.
const CONFIG: &str = r#"
host = { concurrency = 1 }
limits = { timeout = "1h", fuel = 1_000_000_000_000_000 }
audit = { path = "audit.jsonl" }
"#;

/// The tool and outcome of each audited call.
fn audited(dir: &Path) -> Vec<String> {
    let log = std::fs::read_to_string(dir.join("audit.jsonl")).unwrap();
    let lines = log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    lines.map(|line| format!("{} {}", line["tool"].as_str().unwrap(), line["outcome"].as_str().unwrap())).collect()
}

#[tokio::test]
async fn over_http_its_guest_stops_and_the_next_call_runs() {
    let server = Process::start(site(CONFIG), &["--http", "0"]);
    let address = server.address().await;
    let send = async |tool: &str, length: usize, body: &str| {
        let head = format!("POST /v1/tools/{tool}/call HTTP/1.1\r\nhost: localhost\r\naccept: text/event-stream");
        let mut stream = TcpStream::connect(address).await.unwrap();
        stream.write_all(format!("{head}\r\ncontent-length: {length}\r\n\r\n{body}").as_bytes()).await.unwrap();
        stream
    };

    // What came of this body would be whole arguments, but the request is not whole, so nothing may run.
    drop(send("link", 100, "{}").await);
    for (tool, arguments) in [("churn", "{}"), ("nap", r#"{"ms": 3600000}"#)] {
        let mut lines = BufReader::new(send(tool, arguments.len(), arguments).await).lines();
        while !soon(lines.next_line()).await.unwrap().unwrap().contains("started") {}
    }

    let client = reqwest::Client::builder().no_proxy().build().unwrap();
    let add = client.post(format!("http://{address}/v1/tools/add/call")).body(r#"{"a": 1, "b": 2}"#);
    assert_eq!(fetch(add).await.1["structured"], json!({"sum": 3}));
    until(async || audited(server.dir.path()).len() >= 3).await;
    let mut calls = audited(server.dir.path());
    calls.sort();
    assert_eq!(calls, ["add ok", "churn cancelled", "nap cancelled"]);
}

#[tokio::test]
async fn on_stdio_the_server_ends_and_audits_what_it_cancelled() {
    let mut server = Process::greeted(CONFIG, &["--drain-timeout", "100ms"], LAST_WITH_SESSIONS).await;
    assert_eq!(server.ask(with_progress(call(1, "churn", json!({})))).await["params"]["message"], "started");
    let (status, dir) = server.hang_up().await;
    assert!(status.success());
    assert_eq!(audited(dir.path()), ["churn cancelled"]);
}
