//! Commands and WASI 0.1 programs as tools, and what else published components import.

use serde_json::{Value, json};
use toolcell::config::{ComponentConfig, Mount};
use toolcell::{Content, ErrorKind, Host, LogLevel, ToolCall, ToolEvent};
use toolcell_tests::{Site, builder, guest};

use crate::handmade::wasm;
use crate::outcome::{assert_fails, exits, names, value};

async fn with(name: &str, bytes: Vec<u8>) -> Host {
    builder().bytes(name, bytes).strict(true).build().await.unwrap()
}

fn command() -> Vec<u8> {
    std::fs::read(guest("command")).unwrap()
}

#[tokio::test]
async fn a_command_is_one_tool_named_after_its_file() {
    let host = builder().bytes("first", command()).bytes("my program", command()).build().await.unwrap();
    assert_eq!(names(&host), ["first", "my_program"]);
    let shown = value(host.call("my_program", json!({"args": ["a b", "", "é"]})).await);
    assert_eq!(shown, r#"["my_program", "a b", "", "é"]"#);
    let text = "één\r\n".repeat(50_000);
    assert_eq!(value(host.call("first", json!({"stdin": text})).await), text);
    assert_eq!(value(host.call("first", json!({})).await), "");
    assert_fails(host.call("first", json!({"args": ["a\0b"]})).await, ErrorKind::InvalidArguments, "/args/0");
}

#[tokio::test]
async fn its_exit_status_decides_the_result() {
    let host = with("command", command()).await;
    let exit = async |status, stderr| host.call("command", json!({"args": ["exit", status, "out", stderr]})).await;
    assert_eq!(value(exit("0", "a warning").await), "out\n");
    assert_fails(exit("3", "no such city").await, ErrorKind::ToolError, ": no such city");
    assert_fails(exit("1", "").await, ErrorKind::ToolError, "The program failed: out");
    let long = format!("starting\n{}no such city", "één more\n".repeat(5_000));
    for part in [": starting", "more\nno such city"] {
        let failed = host.call("command", json!({"args": ["exit", "1", "", long]})).await;
        assert_fails(failed, ErrorKind::ToolError, part);
    }
    assert_fails(host.call("command", json!({"args": ["flood"]})).await, ErrorKind::OutputTooLarge, "1MiB");
}

#[tokio::test]
async fn it_has_its_grants_and_no_more_and_its_bytes_stay_exact() {
    let site = Site::new(&[], "");
    site.write("data/image", b"\xff\0\xfe");
    let grants = ComponentConfig::default().env("REGION", "eu").mount(Mount::new(site.path("data"), "/data"));
    let host = builder().bytes("a", command()).bytes("b", command()).component("a", grants).build().await.unwrap();
    assert_eq!(value(host.call("a", json!({"args": ["env", "REGION"]})).await), "eu");
    let cat = json!({"args": ["cat", "/data/image"]});
    let result = host.call("a", cat.clone()).await;
    let [Content::Resource { resource }] = &result.content[..] else { panic!("{result:?}") };
    assert_eq!(resource.blob.as_deref(), Some("/wD+"));
    assert_fails(host.call("b", cat).await, ErrorKind::Denied, "no folders");
}

/// As Go does, it takes all memory for its own, the pages that were there at its start and the ones that it adds.
const GREEDY_PROGRAM: &str = r#"(module
    (import "wasi_snapshot_preview1" "args_sizes_get" (func $sizes (param i32 i32) (result i32)))
    (import "wasi_snapshot_preview1" "args_get" (func $args (param i32 i32) (result i32)))
    (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
    (memory (export "memory") 1 3)
    (data (i32.const 100) "<")
    (data $closing ">")
    (func $expect (param i32 i32) (if (i32.ne (local.get 0) (local.get 1)) (then unreachable)))
    (func (export "_start")
        (call $expect (call $sizes (i32.const 0) (i32.const 4)) (i32.const 0))
        (call $expect (memory.grow (i32.const 2)) (i32.const 1))
        (call $expect (memory.grow (i32.const 1)) (i32.const -1))
        (call $expect (memory.size) (i32.const 3))
        (memory.fill (i32.const 1000) (i32.const 255) (i32.const 195608))
        (call $expect (call $args (i32.const 8) (i32.const 200)) (i32.const 0))
        (memory.copy (i32.const 101) (i32.load (i32.const 12)) (i32.const 2))
        (memory.init $closing (i32.const 103) (i32.const 0) (i32.const 1))
        (i32.store (i32.const 32) (i32.const 100))
        (i32.store (i32.const 36) (i32.const 4))
        (call $expect (call $write (i32.const 1) (i32.const 32) (i32.const 1) (i32.const 40)) (i32.const 0))
        (call $expect (i32.load (i32.const 32)) (i32.const 100))
        (call $expect (i32.load (i32.const 40)) (i32.const 4))))"#;

#[tokio::test]
async fn a_wasi_0_1_program_has_all_of_its_memory_to_itself() {
    let host = with("greedy", wasm(GREEDY_PROGRAM)).await;
    assert_eq!(value(host.call("greedy", json!({"args": ["hi"]})).await), "<hi>");
}

#[tokio::test]
async fn wasi_logging_is_there_with_and_without_its_version() {
    for version in ["@0.1.0-draft", ""] {
        let component = wasm(&format!(
            r#"(component
                (import "wasi:logging/logging{version}" (instance $logging
                    (type $enum (enum "trace" "debug" "info" "warn" "error" "critical"))
                    (export "level" (type $level (eq $enum)))
                    (export "log" (func (param "level" $level) (param "context" string) (param "message" string)))))
                (core module $data (memory (export "memory") 1) (data (i32.const 0) "disknearly full"))
                (core instance $data (instantiate $data))
                (core func $log (canon lower (func $logging "log") (memory (core memory $data "memory"))))
                (core module $m
                    (import "" "log" (func $log (param i32 i32 i32 i32 i32)))
                    (func (export "f")
                        (call $log (i32.const 3) (i32.const 0) (i32.const 4) (i32.const 4) (i32.const 11))))
                (core instance $i (instantiate $m (with "" (instance (export "log" (func $log))))))
                (func (export "check") (canon lift (core func $i "f"))))"#
        ));
        let first = with("logs", component).await.stream(ToolCall::new("check", json!({}))).next().await;
        let Some(ToolEvent::Log { level, message }) = first else { panic!("{first:?}") };
        assert_eq!((level, &*message), (LogLevel::Warning, "disk: nearly full"));
    }
}

#[test]
fn the_log_names_a_declared_need_that_a_failed_call_lacked() {
    let needs = json!({"env": ["REGION", "ZONE"], "mounts": [{"guest": "/data"}]});
    let manifest = json!({"format": 1, "name": "a", "description": "Does a job.", "needs": needs}).to_string();
    let section = wasm(&format!("(component (@custom \"toolcell:manifest\" {manifest:?}))"));
    let site = Site::new(&[], "[component.job]\nenv = { ZONE = 'a' }");
    site.write("tools/job.wasm", [&command()[..], &section[8..]].concat());
    let call = |status, args: Value| {
        exits(status, site.cli().args(["call", "job", &json!({"args": args}).to_string()])).stderr
    };

    assert!(exits(0, site.cli().arg("list")).stdout.contains("job  Does a job."));
    assert!(!call(0, json!(["env", "ZONE"])).contains("manifest"));
    let log = call(1, json!(["env", "REGION"]));
    assert!(log.contains("env: REGION") && !log.contains("ZONE") && !log.contains("/data"), "{log}");
    let log = call(1, json!(["cat", "/data/a"]));
    assert!(log.contains("mounts: /data, to read"), "{log}");
}
