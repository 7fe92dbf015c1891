//! How `toolcell serve` starts and stops.

use serde_json::json;
use tempfile::TempDir;

use super::process::{Process, command, site};
use super::wire::{LAST_WITH_SESSIONS, call, hello, names, request, soon, text, with_progress};

#[tokio::test]
async fn it_starts_before_its_tools_directory_exists() {
    let dir = TempDir::new().unwrap();
    std::fs::write(dir.path().join("toolcell.toml"), "tools_dir = \"later\"").unwrap();
    let mut server = Process::start(dir, &[]);
    server.ask(hello(LAST_WITH_SESSIONS, json!({}))).await;
    let list = || request(1, "tools/list", json!({}));
    assert_eq!(server.ask(list()).await["result"]["tools"], json!([]));
    server.until_logged("toolcell.toml").await;
    server.until_logged("later").await;

    let later = server.dir.path().join("later");
    std::fs::create_dir(&later).unwrap();
    std::fs::copy(toolcell_tests::guest("echo"), later.join("echo.wasm")).unwrap();
    assert_eq!(server.next().await["method"], "notifications/tools/list_changed");
    assert!(names(&server.ask(list()).await["result"]["tools"]).contains(&"echo"));
}

#[tokio::test]
async fn a_setting_that_cannot_hold_is_refused() {
    let dir = TempDir::new().unwrap();
    std::fs::write(dir.path().join("toolcell.toml"), "[caller.bot]").unwrap();
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let taken = taken.local_addr().unwrap().to_string();
    for (flags, cause) in [
        (&["--http", "0", "--caller", "bot"][..], "--caller"),
        (&["--http", "0", "--allow-origin", "*"], "origin"),
        (&["--http", &taken], "cannot listen"),
        (&["--http", "70000"], "port"),
        (&["--allow-host", "a.example"], "--http"),
        (&["--drain-timeout", "5"], "unit"),
    ] {
        let output = soon(command(dir.path(), flags).output()).await.unwrap();
        let log = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(2) && log.contains(cause), "{flags:?}: {log}");
    }
}

#[tokio::test]
async fn the_end_of_stdin_lets_calls_finish() {
    let mut server = Process::greeted("", &[], LAST_WITH_SESSIONS).await;
    server.send(call(1, "nap", json!({"ms": 300}))).await;
    server.close_input();
    assert_eq!(text(&server.next().await["result"]), "ok");
    assert!(server.exit().await.success());
}

#[tokio::test]
async fn a_client_that_leaves_without_a_word_ends_it() {
    let mut server = Process::start(TempDir::new().unwrap(), &[]);
    server.close_input();
    assert!(server.exit().await.success());
}

#[cfg(unix)]
#[tokio::test]
async fn sigterm_cancels_what_outlasts_the_drain() {
    let mut server = Process::greeted("", &["--drain-timeout", "100ms"], LAST_WITH_SESSIONS).await;
    server.ask(with_progress(call(1, "nap", json!({"ms": 600_000})))).await;
    server.terminate();
    assert_eq!(server.next().await["result"]["_meta"]["toolcell/error"]["kind"], "cancelled");
    assert!(server.exit().await.success());
}

#[cfg(unix)]
#[tokio::test]
async fn a_second_signal_does_not_wait() {
    let mut server = Process::start(site(""), &["--http", "0", "--drain-delay", "1h"]);
    server.until_logged("http://127.0.0.1:").await;
    server.terminate();
    server.until_logged("stopping").await;
    server.terminate();
    assert_eq!(server.exit().await.code(), Some(1));
}

/// Node starts its servers so.
#[cfg(unix)]
#[tokio::test]
async fn it_speaks_on_socket_pairs() {
    use std::os::fd::OwnedFd;
    use tokio::io::{AsyncReadExt, AsyncWriteExt};

    let pair = || {
        let (ours, theirs) = std::os::unix::net::UnixStream::pair().unwrap();
        ours.set_nonblocking(true).unwrap();
        (tokio::net::UnixStream::from_std(ours).unwrap(), OwnedFd::from(theirs))
    };
    let (dir, (mut input, stdin), (mut output, stdout)) = (site(""), pair(), pair());
    let mut child = command(dir.path(), &[]).stdin(stdin).stdout(stdout).spawn().unwrap();
    let long = "x".repeat(500_000);
    let message = super::wire::stateless(call(1, "test_custom_headers", json!({"region": long})), json!({}));
    soon(input.write_all(format!("{message}\n").as_bytes())).await.unwrap();
    drop(input);
    let mut reply = Vec::new();
    soon(output.read_to_end(&mut reply)).await.unwrap();
    assert_eq!(text(&serde_json::from_slice::<serde_json::Value>(&reply).unwrap()["result"]), long);
    assert!(soon(child.wait()).await.unwrap().success());
}
