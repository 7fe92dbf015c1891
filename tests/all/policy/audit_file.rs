//! The audit log as a file that is shared, rotated, cut short or lost.

use std::collections::HashSet;
use std::fs;
use std::io::Write;
use std::process::Stdio;

use futures::future::join_all;
use serde_json::json;
use toolcell::ErrorKind::Unavailable;
use toolcell::ToolCall;
use toolcell_tests::Site;

use crate::outcome::{assert_fails, value};
use crate::rig::{Probe, audit_lines, echo, eventually, start};

fn site() -> Site {
    Site::new(&["echo"], "[audit]\npath = 'audit.jsonl'\narguments = true")
}

/// Puts a folder in the log's place, which stops even the superuser.
fn break_log(site: &Site) {
    fs::remove_file(site.path("audit.jsonl")).unwrap();
    fs::create_dir(site.path("audit.jsonl")).unwrap();
}

fn mend_log(site: &Site) {
    fs::remove_dir(site.path("audit.jsonl")).unwrap();
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn lines_stay_whole_when_hosts_and_processes_write_at_once() {
    let (site, text) = (site(), "x".repeat(20_000));
    let hosts = [site.builder().build().await.unwrap(), site.builder().build().await.unwrap()];
    let spawn = |_| site.cli().args(["call", "echo", &json!({"text": text}).to_string()]).stdout(Stdio::null()).spawn();
    let mut processes: Vec<_> = (0..3).map(spawn).map(Result::unwrap).collect();

    let mut calls = processes.len();
    while calls < 100 || processes.iter_mut().any(|process| process.try_wait().unwrap().is_none()) {
        for result in join_all(hosts.iter().cycle().take(16).map(|host| start(host, echo(&text)))).await {
            value(result.unwrap());
            calls += 1;
        }
    }
    let lines = audit_lines(&site);
    assert!(lines.iter().all(|line| line["arguments"]["text"] == text));
    assert_eq!(lines.iter().map(|line| line["id"].to_string()).collect::<HashSet<_>>().len(), calls);
}

#[tokio::test]
async fn after_a_kill_every_answered_call_has_a_whole_line() {
    let site = site();
    let answers = fs::File::create(site.path("answers")).unwrap();
    let mut server =
        site.cli().arg("serve").stdin(Stdio::piped()).stdout(answers).stderr(Stdio::null()).spawn().unwrap();
    let mut requests = server.stdin.take().unwrap();
    let client = std::thread::spawn(move || {
        let hello =
            json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}});
        writeln!(requests, "{}", json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello})).unwrap();
        let call = |id: u32| {
            let params = json!({"name": "echo", "arguments": {"text": format!("{id} {}", "x".repeat(10_000))}});
            json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params}).to_string()
        };
        (1..).try_for_each(|id| writeln!(requests, "{}", call(id))).unwrap_err()
    });
    let answered = || -> Vec<String> {
        let answers = site.read("answers");
        let answers = answers.lines().filter_map(|line| serde_json::from_str::<serde_json::Value>(line).ok());
        let succeeded = answers.filter(|answer| answer["result"]["isError"] != true);
        succeeded.filter_map(|answer| Some(answer["result"]["content"][0]["text"].as_str()?.to_owned())).collect()
    };
    eventually("calls are answered", async || answered().len() >= 30).await;
    server.kill().unwrap();
    server.wait().unwrap();
    client.join().unwrap();

    // A kill can cut a line that spans pages. The next start removes it.
    site.builder().build().await.unwrap();
    let recorded: HashSet<_> = audit_lines(&site).iter().map(|line| line["arguments"]["text"].to_string()).collect();
    assert!(answered().into_iter().all(|text| recorded.contains(&json!(text).to_string())));
}

#[tokio::test]
async fn a_line_that_was_cut_anywhere_is_removed_at_the_next_start() {
    let site = site();
    let host = site.builder().build().await.unwrap();
    value(host.execute(echo(&"x".repeat(100_000))).await);
    let line = site.read("audit.jsonl");
    for (before, cut) in [("", 5), (&*line, 1), (&line, 11), (&line, 200), (&line, line.len() - 2)] {
        site.write("audit.jsonl", [before, &line[..cut]].concat());
        site.builder().build().await.unwrap();
        assert!(site.read("audit.jsonl") == before, "cut at {cut}");
    }
}

#[tokio::test]
async fn other_text_at_the_end_of_the_file_is_kept() {
    let site = site();
    site.write("audit.jsonl", r#"{"note": "no newline"}"#);
    value(site.builder().build().await.unwrap().execute(echo("hi")).await);
    let lines = audit_lines(&site);
    assert_eq!([&lines[0]["note"], &lines[1]["tool"]], ["no newline", "echo"]);
}

#[tokio::test]
async fn a_rotated_log_starts_again_without_a_signal() {
    let site = site();
    let host = site.builder().build().await.unwrap();
    value(host.execute(echo("old")).await);
    fs::rename(site.path("audit.jsonl"), site.path("audit.1")).unwrap();
    value(host.execute(echo("new")).await);
    assert_eq!((site.read("audit.1").lines().count(), audit_lines(&site).len()), (1, 1));
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&fs::metadata(site.path("audit.jsonl")).unwrap()) & 0o777, 0o600);
}

#[tokio::test]
async fn nothing_runs_while_the_log_cannot_be_written() {
    let (site, probe) = (site(), Probe::new());
    let host = probe.attach(site.builder()).build().await.unwrap();
    break_log(&site);
    let refused = host.call("tick", json!({})).await;
    assert!(refused.error.as_ref().unwrap().retryable);
    assert_fails(refused, Unavailable, "so nothing ran");
    assert_fails(host.chain(ToolCall::new("tick", json!({})), |_| None).await, Unavailable, "so nothing ran");
    assert_eq!(probe.calls(), 0);

    mend_log(&site);
    value(host.call("tick", json!({})).await);
    assert_eq!((probe.calls(), audit_lines(&site).len()), (1, 1));
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn nothing_runs_while_the_disk_is_full() {
    let (site, probe) = (site(), Probe::new());
    let host = probe.attach(site.builder()).build().await.unwrap();
    fs::remove_file(site.path("audit.jsonl")).unwrap();
    std::os::unix::fs::symlink("/dev/full", site.path("audit.jsonl")).unwrap();
    assert_fails(host.call("tick", json!({})).await, Unavailable, "so nothing ran");
    assert_eq!(probe.calls(), 0);
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_pipe_serves_only_while_it_has_a_reader() {
    use rustix::fs::{CWD, Mode, OFlags, mkfifoat, open};

    let (site, probe) = (site(), Probe::new());
    mkfifoat(CWD, site.path("audit.jsonl"), Mode::RUSR | Mode::WUSR).unwrap();
    let reader = open(site.path("audit.jsonl"), OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty()).unwrap();
    let host = probe.attach(site.builder()).build().await.unwrap();
    value(host.call("tick", json!({})).await);
    let line: serde_json::Result<serde_json::Value> =
        serde_json::Deserializer::from_reader(fs::File::from(reader)).into_iter().next().unwrap();
    assert_eq!(line.unwrap()["tool"], "tick");
    // A process that another test is starting can hold the reader for a moment.
    eventually("calls are refused", async || host.call("tick", json!({})).await.text().contains("nothing ran")).await;
}

#[tokio::test]
async fn a_result_that_cannot_be_recorded_is_withheld_and_its_line_comes_later() {
    let (site, probe) = (site(), Probe::new());
    let host = probe.attach(site.builder()).build().await.unwrap();
    let held = start(&host, ToolCall::new("hold", json!({})));
    probe.reached(1).await;
    break_log(&site);
    probe.release();
    assert_fails(held.await.unwrap(), Unavailable, "The tool ran, but");

    mend_log(&site);
    value(host.execute(echo("hi")).await);
    assert_eq!(audit_lines(&site).iter().map(|line| &line["tool"]).collect::<Vec<_>>(), ["hold", "echo"]);
}

#[tokio::test]
async fn calls_that_share_a_write_keep_the_promises_of_one() {
    let (site, probe) = (site(), Probe::new());
    let host = probe.attach(site.builder()).build().await.unwrap();
    let crowd = || join_all((0..32).map(|_| host.execute(echo("hi"))));
    for round in 1..=3 {
        assert!(crowd().await.iter().all(|result| !result.is_error()));
        assert_eq!(audit_lines(&site).len(), 32 * round);
    }

    break_log(&site);
    let (tick, refused) = tokio::join!(host.call("tick", json!({})), crowd());
    assert_fails(tick, Unavailable, "so nothing ran");
    assert_eq!(probe.calls(), 0);
    assert!(refused.iter().all(|result| result.error.as_ref().is_some_and(|error| error.kind == Unavailable)));

    mend_log(&site);
    value(host.execute(echo("hi")).await);
    let withheld = refused.iter().filter(|result| result.text().contains("The tool ran, but")).count();
    assert_eq!(audit_lines(&site).len(), withheld + 1);
}
