//! `toolcell call`.

use std::fs::File;

use serde_json::json;
use toolcell_tests::Site;

use crate::outcome::exits;

#[test]
fn a_call_prints_its_text_and_nothing_else() {
    let site = Site::new(&["echo"], "");
    let printed = exits(0, site.cli().args(["call", "echo", r#"{"text": "a\tb é"}"#]));
    assert_eq!(printed.stdout, "a\tb é\n");
    assert_eq!(exits(0, site.cli().args(["call", "echo", r#"{"text": ""}"#])).stderr, "");
}

#[test]
fn arguments_come_from_stdin_however_they_were_saved() {
    let site = Site::new(&["echo"], "");
    let from_stdin = |status, bytes: &[u8]| {
        site.write("arguments.json", bytes);
        exits(status, site.cli().args(["call", "echo", "-"]).stdin(File::open(site.path("arguments.json")).unwrap()))
    };
    assert_eq!(from_stdin(0, "\u{feff}{\r\n  \"text\": \"hi\"\r\n}\r\n".as_bytes()).stdout, "hi\n");
    from_stdin(2, b"\xff\xfe{\0}\0").warns("not UTF-8");
}

#[test]
fn json_gives_the_whole_result() {
    let site = Site::new(&["plain"], "");
    let mut result = exits(0, site.cli().args(["call", "same_u8", r#"{"value": "5"}"#, "--json"])).json();
    let (usage, repairs) = (result["usage"].take(), result["repairs"].take());
    assert_eq!(result.as_object_mut().unwrap().remove("call_id").unwrap().as_str().unwrap().len(), 32);
    let content = json!([{"type": "text", "text": "5"}]);
    assert_eq!(
        result,
        json!({"tool": "same_u8", "is_error": false, "content": content, "structured": 5, "repairs": null, "usage": null})
    );
    assert_eq!(repairs[0]["path"], "/value");
    assert!(["wall_ms", "fuel", "peak_memory_bytes"].iter().all(|key| usage[key].as_f64() > Some(0.0)), "{usage}");
}

#[test]
fn a_failed_call_exits_with_1_and_prints_what_a_model_would_read() {
    let site = Site::new(&["unruly"], "limits.fuel = 10_000_000");
    for (tool, arguments, kind) in [
        ("absent", "{}", "unknown_tool"),
        ("flood", "{", "invalid_arguments"),
        ("fail", "{}", "tool_error"),
        ("exit", "{}", "trap"),
        ("spin", "{}", "out_of_fuel"),
    ] {
        let result = exits(1, site.cli().args(["call", tool, arguments, "--json"])).json();
        assert_eq!((&result["is_error"], &result["error"]["kind"]), (&json!(true), &json!(kind)));
        assert_eq!(
            result["content"][0]["text"],
            exits(1, site.cli().args(["call", tool, arguments])).stdout.trim_end()
        );
    }
}

#[test]
fn what_a_guest_prints_goes_only_to_the_log_bounded_and_escaped() {
    let site = Site::new(&["unruly"], "");
    let arguments = json!({"text": "\u{1b}[2Jnoise", "times": 20_000}).to_string();
    let quiet = exits(0, site.cli().args(["call", "print", &arguments]));
    assert!(quiet.stdout == "ok\n" && !quiet.stderr.contains("noise"), "{quiet:?}");

    let verbose = exits(0, site.cli().args(["call", "print", &arguments, "--verbose"]));
    assert_eq!(verbose.stdout, "ok\n");
    for words in [r"print stdout: \u{1b}[2Jnoise", r"print stderr: \u{1b}[2Jnoise", "bytes dropped"] {
        verbose.warns(words);
    }
    assert!(!verbose.stderr.contains('\u{1b}') && verbose.stderr.lines().count() < 4_000);
}

#[test]
fn a_backtrace_goes_to_the_operator_alone() {
    let site = Site::new(&[], "");
    site.write(
        "tools/crash.wasm",
        crate::handmade::function("run", "(func $culprit unreachable)", "call $culprit i32.const 0"),
    );
    let printed = exits(1, site.cli().args(["call", "run"]));
    printed.warns("culprit");
    assert!(printed.stdout.contains("crashed") && !printed.stdout.contains("culprit"), "{printed:?}");
}

#[test]
fn a_guest_cannot_read_the_commands_stdin_or_environment() {
    let site = Site::new(&["unruly"], "# private");
    let stdin = File::open(site.path("toolcell.toml")).unwrap();
    let seen = exits(0, site.cli().args(["call", "look_around"]).env("HOME", site.path("")).stdin(stdin)).json();
    assert_eq!(seen, json!({"stdin": "", "arguments": [], "environment": [], "files": 0}));
}

#[cfg(unix)]
#[test]
fn an_interrupt_ends_a_spinning_call_in_good_order() {
    use std::io::{BufRead, BufReader};

    use rustix::process::{Pid, Signal, kill_process};

    let site = Site::new(&["unruly"], "audit.path = 'audit.jsonl'");
    let mut command = site.cli();
    command.args(["call", "spin", r#"{"announce": true}"#]).stderr(std::process::Stdio::piped());
    let mut child = command.spawn().unwrap();
    let mut stderr = BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(stderr.any(|line| line.unwrap() == "started"));
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(1));
    assert!(site.read("audit.jsonl").contains(r#""cancelled""#));
}
