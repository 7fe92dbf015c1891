//! The audit log when it is locked, stalled or a socket, and when its process is killed.
#![cfg(unix)]

use std::fs::{self, File};
use std::io::Read;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::Stdio;

use serde_json::{Value, json};
use toolcell::ErrorKind::Unavailable;
use toolcell_tests::Site;

use crate::outcome::{assert_fails, exits, value};
use crate::rig::{Probe, audit_lines, eventually};

const AUDITED: &str = "[audit]\npath = 'audit.jsonl'\n";

fn markers(site: &Site) -> Vec<std::path::PathBuf> {
    let paths = fs::read_dir(site.path("")).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "running")).collect()
}

fn outcomes(site: &Site) -> Vec<String> {
    audit_lines(site).iter().map(|line| format!("{} {}", line["tool"], line["outcome"]).replace('"', "")).collect()
}

// On one thread, so that a call which blocked it would never end.
#[tokio::test]
async fn a_lock_that_another_process_holds_stops_neither_the_start_nor_the_deadline() {
    let (site, probe) = (Site::new(&[], &format!("{AUDITED}[limits]\ntimeout = '1s'")), Probe::new());
    let holder = File::create(site.path("audit.jsonl")).unwrap();
    holder.lock().unwrap();
    let host = probe.attach(site.builder()).build().await.unwrap();
    let refused = host.call("tick", json!({})).await;
    assert!(refused.error.as_ref().unwrap().retryable);
    assert_fails(refused, Unavailable, "so nothing ran");
    assert_eq!(probe.calls(), 0);

    holder.unlock().unwrap();
    eventually("calls run again", async || !host.call("tick", json!({})).await.is_error()).await;
    assert_eq!(outcomes(&site).last().unwrap(), "tick ok");
    assert!(markers(&site).is_empty());
}

#[test]
fn stderr_may_be_a_socket() {
    let site = Site::new(&["echo"], "[audit]\npath = '/dev/stderr'");
    let (mut ours, theirs) = UnixStream::pair().unwrap();
    exits(0, site.cli().args(["call", "echo", r#"{"text": "hi"}"#]).stderr(OwnedFd::from(theirs)));
    let mut printed = String::new();
    ours.read_to_string(&mut printed).unwrap();
    let line: Value = serde_json::from_str(printed.lines().last().unwrap()).unwrap();
    assert_eq!([&line["tool"], &line["outcome"]], ["echo", "ok"]);
}

/// A site whose log was left by a process that was killed during a call that can change something.
async fn killed_in_a_call() -> Site {
    let site = Site::new(&["relay"], &format!("{AUDITED}arguments = true\n[component.relay]\nstate = '1KiB'"));
    let mut process = site.cli().args(["call", "nap", r#"{"ms": 60000}"#]).stdout(Stdio::null()).spawn().unwrap();
    let is_written = |marker: &std::path::PathBuf| fs::read(marker).is_ok_and(|line| line.ends_with(b"\n"));
    eventually("the call starts", async || markers(&site).iter().any(is_written)).await;

    site.builder().build().await.unwrap();
    assert!(outcomes(&site).is_empty(), "a call that another process is running is not interrupted");
    process.kill().unwrap();
    process.wait().unwrap();
    site
}

#[tokio::test]
async fn a_call_that_was_killed_gets_one_line_at_the_next_start() {
    let site = killed_in_a_call().await;
    for _ in 0..2 {
        value(site.builder().build().await.unwrap().call("nap", json!({"ms": 0})).await);
    }
    assert_eq!(outcomes(&site), ["nap interrupted", "nap ok", "nap ok"]);
    assert_eq!(audit_lines(&site)[0]["arguments"], json!({"ms": 60000}));
    assert!(markers(&site).is_empty());
}

#[tokio::test]
async fn a_kill_just_after_a_calls_line_adds_no_second_one() {
    let site = killed_in_a_call().await;
    site.write("audit.jsonl", fs::read_to_string(&markers(&site)[0]).unwrap().replace("interrupted", "ok"));
    value(site.builder().build().await.unwrap().call("burn", json!({"rounds": 0})).await);
    assert_eq!(outcomes(&site), ["nap ok", "burn ok"]);
}

#[tokio::test]
async fn the_hash_of_the_arguments_does_not_depend_on_the_order_of_keys() {
    let site = Site::new(&[], AUDITED);
    let host = Probe::new().attach(site.builder()).build().await.unwrap();
    value(host.call("tick", json!({"b": [{"d": 1, "c": 2}], "a": 3})).await);
    let sorted = <sha2::Sha256 as sha2::Digest>::digest(r#"{"a":3,"b":[{"c":2,"d":1}]}"#);
    assert_eq!(audit_lines(&site)[0]["arguments_sha256"], hex::encode(sorted));
}
