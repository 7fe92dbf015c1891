//! `retryable` is a promise that repeating the call is safe.

use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;
use toolcell::{ErrorKind, Hints, Host, ToolCall, ToolError, ToolResult};
use toolcell_tests::Site;

use crate::rig::{Probe, builder, spec};

#[track_caller]
fn assert_safe_to_repeat(result: &ToolResult, kind: ErrorKind) {
    let error = result.error.as_ref().unwrap();
    assert!(error.kind == kind && error.retryable && !result.text().contains("may have been"), "{error:?}");
}

#[track_caller]
fn assert_may_have_been_applied(result: &ToolResult, kind: ErrorKind) {
    let (error, text) = (result.error.as_ref().unwrap(), result.text());
    assert!(error.kind == kind && !error.retryable && error.retry_after_ms.is_none(), "{error:?}");
    assert!(text.contains("may have been applied") && !text.contains("Try again"), "{text}");
}

/// The result of a composite that makes `first`, and then a call that is over its rate.
async fn then_over_a_rate(first: &str) -> ToolResult {
    let config = format!(
        "[component.disk]\nmounts = [{{ host = 'notes', guest = '/notes', write = true }}]\ndatabases = ['d']\n\
         [database.d]\nurl = 'sqlite:d.db'\nwrite = true\n\
         [component.memory]\nstate = '1KiB'\n\
         [tool.echo]\nrate = '1/day'\n\
         [composite.both]\nsteps = [{first}, {{ tool = 'echo', arguments = {{ text = 'hi' }} }}]"
    );
    let site = Site::new(&["disk", "echo", "memory"], &config);
    site.write("notes/a", "");
    let host = site.builder().build().await.unwrap();
    host.call("echo", json!({"text": "uses up the rate"})).await;
    host.call("both", json!({})).await
}

#[tokio::test]
async fn a_composite_is_retryable_only_until_a_step_has_changed_something() {
    let read = "{ tool = 'file', arguments = { op = 'read', path = '/notes/a' } }";
    assert_safe_to_repeat(&then_over_a_rate(read).await, ErrorKind::RateLimited);
    for write in [
        "{ tool = 'file', arguments = { op = 'append', path = '/notes/a', n = 1 } }",
        "{ tool = 'query', arguments = { database = 'd', sql = 'CREATE TABLE t (a)' } }",
        "{ tool = 'remember', arguments = { key = 'a', text = 'b' } }",
    ] {
        assert_may_have_been_applied(&then_over_a_rate(write).await, ErrorKind::RateLimited);
    }
}

#[tokio::test]
async fn a_chain_is_not_retryable_after_a_native_tool_has_run() {
    let host = Probe::new().attach(builder("[tool.tick]\nrate = '1/day'")).build().await.unwrap();
    let tick = || ToolCall::new("tick", json!({}));
    assert_may_have_been_applied(&host.chain(tick(), |_| Some(tick())).await, ErrorKind::RateLimited);
    assert_safe_to_repeat(&host.chain(tick(), |_| None).await, ErrorKind::RateLimited);
}

#[tokio::test]
async fn a_timeout_is_retryable_only_for_a_tool_that_is_read_only_or_idempotent() {
    let mut idempotent = Hints::default();
    idempotent.idempotent = Some(true);
    let never = |_| std::future::pending::<Result<String, ToolError>>();
    let host = builder("[limits]\ntimeout = '20ms'\n[tool.reads]\nread_only = true")
        .native(spec("writes"), never)
        .native(spec("reads"), never)
        .native(spec("sets").hints(idempotent), never);
    let host = host.build().await.unwrap();
    assert_may_have_been_applied(&host.call("writes", json!({})).await, ErrorKind::Timeout);
    assert_safe_to_repeat(&host.call("reads", json!({})).await, ErrorKind::Timeout);
    assert_safe_to_repeat(&host.call("sets", json!({})).await, ErrorKind::Timeout);
    assert_safe_to_repeat(&host.call("nap", json!({"ms": 60_000})).await, ErrorKind::Timeout);
}

#[tokio::test]
async fn a_native_tool_may_say_itself_that_it_is_safe_to_repeat() {
    let busy = |_| async { Err::<String, _>(ToolError::new("Busy.").retryable()) };
    let host = builder("").native(spec("busy"), busy).build().await.unwrap();
    assert_safe_to_repeat(&host.call("busy", json!({})).await, ErrorKind::ToolError);
}

/// A host for the `net` guest, and a listener that it may reach.
async fn net_host() -> (Host, TcpListener, String, Site) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    let site = Site::new(&["net"], &format!("[component.net]\nhttp = ['{url}']"));
    (site.builder().build().await.unwrap(), listener, url, site)
}

/// The result of one request to a server that answers with `status`, or hangs up.
async fn request(method: &str, status: Option<u16>) -> ToolResult {
    let (host, listener, url, _site) = net_host().await;
    let server = async {
        let (mut stream, mut head) = (listener.accept().await.unwrap().0, Vec::new());
        while !head.ends_with(b"\r\n\r\n") {
            head.push(stream.read_u8().await.unwrap());
        }
        if let Some(status) = status {
            stream.write_all(format!("HTTP/1.1 {status} No\r\ncontent-length: 0\r\n\r\n").as_bytes()).await.unwrap();
        }
    };
    tokio::join!(host.call("expect_success", json!({"url": url, "method": method})), server).0
}

#[tokio::test]
async fn a_request_that_may_have_been_acted_on_is_not_retryable() {
    for status in [None, Some(500), Some(503), Some(504)] {
        assert_safe_to_repeat(&request("GET", status).await, ErrorKind::ToolError);
        // The SDK takes a PUT to be safe to repeat, but the host knows that the call may have done more.
        for method in ["POST", "PUT"] {
            assert_may_have_been_applied(&request(method, status).await, ErrorKind::ToolError);
        }
    }
}

#[tokio::test]
async fn a_request_that_was_turned_away_is_retryable() {
    assert_safe_to_repeat(&request("POST", Some(429)).await, ErrorKind::ToolError);

    // Bound but not listening, so that no other test can take the port.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("http://{}/", socket.local_addr().unwrap());
    let site = Site::new(&["net"], &format!("[component.net]\nhttp = ['{url}']"));
    let refused =
        site.builder().build().await.unwrap().call("expect_success", json!({"url": url, "method": "POST"})).await;
    assert_safe_to_repeat(&refused, ErrorKind::ToolError);
}
