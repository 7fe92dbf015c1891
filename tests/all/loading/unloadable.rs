//! A file that cannot load is reported by name, with the cause and what to do, and the rest load.

use std::fs::{self, File};
use std::path::Path;

use serde_json::json;
use toolcell::{Error, ErrorKind, LoadError};
use toolcell_tests::{builder, guest};

use super::folder;
use crate::handmade::{BURN, Provider, component, constant, function, wasm};
use crate::outcome::{names, value};

/// Why `bad.wasm`, which `make` creates, does not load beside a good file.
async fn fault_of(make: impl FnOnce(&Path)) -> LoadError {
    let dir = folder(&[("good.wasm", constant("good", 1))]);
    let path = dir.path().join("bad.wasm");
    make(&path);
    let host = builder().tools_dir(dir.path()).build().await.unwrap();
    assert_eq!(names(&host), ["good"]);
    assert_eq!(value(host.call("good", json!({})).await), 1);
    let [error] = host.load_errors().try_into().unwrap();
    assert_eq!(error.file, path);
    error
}

async fn fault(bytes: &[u8]) -> LoadError {
    fault_of(|path| fs::write(path, bytes).unwrap()).await
}

#[track_caller]
fn says(error: &LoadError, cause: &str, cure: &str) {
    assert!(error.cause.contains(cause) && error.cure.contains(cure), "expected {cause:?} and {cure:?} in: {error}");
}

#[tokio::test]
async fn the_common_mistakes_are_named() {
    let echo = fs::read(guest("echo")).unwrap();
    let exported = |name| format!(r#"(instance $one (export "run" (func $seven))) (export "{name}" (instance $one))"#);
    let unknown = r#"(import "acme:db/query" (instance (export "run" (func)))) (export "run" (func $seven))"#;
    for (bytes, cause, cure) in [
        (Vec::new(), "empty", "again"),
        (b"version https://git-lfs.github.com/spec/v1\n".into(), "not WebAssembly", "wasm32-wasip2"),
        (echo[..6].into(), "cut short", "again"),
        (echo[..echo.len() / 2].into(), "cut short", "again"),
        (wasm("(module)"), "core module", "wasm32-wasip2"),
        (wasm("(component)"), "exports no functions", "Export"),
        (wasm(r#"(module (import "gojs" "debug" (func)) (func (export "_start")))"#), "imports gojs.debug", "wasip1"),
        (component(&exported("wasi:cli/run@0.3.0")), "WASI 0.3 component, which uses wasi:cli/run", "wasm32-wasip2"),
        (
            component(r#"(func (export "f") async (result s32) (canon lift (core func $i "seven")))"#),
            "async",
            "WASI 0.2",
        ),
        (component(&exported("wasi:http/incoming-handler@0.2.0")), "an HTTP server", "exports its tools"),
        (component(unknown), "acme:db/query", "compose"),
        (component(&exported("toolcell:tool/provider@2.0.0")), "provider@2.0.0", "upgrade toolcell"),
        (function("run", "", "i64.const 0"), "does not compile", "Build it again"),
    ] {
        says(&fault(&bytes).await, cause, cure);
    }
}

#[tokio::test]
async fn a_file_over_the_limit_is_refused_unread() {
    let error = fault_of(|path| File::create(path).unwrap().set_len((256 << 20) + 1).unwrap()).await;
    says(&error, "larger than 256MiB", "release");
}

#[cfg(unix)]
#[tokio::test]
async fn what_is_not_a_file_is_refused_without_waiting() {
    let fifo = |path: &Path| assert!(std::process::Command::new("mkfifo").arg(path).status().unwrap().success());
    says(&fault_of(fifo).await, "not a regular file", "Check");
    says(&fault_of(|path| fs::create_dir(path).unwrap()).await, "not a regular file", "Check");
    says(&fault_of(|path| std::os::unix::fs::symlink("absent", path).unwrap()).await, "No such file", "Check");
}

#[tokio::test]
async fn features_that_would_escape_the_limits_are_refused() {
    for items in ["(memory 1 1 shared)", "(memory i64 1)", "(tag)", "(type $s (struct)) (func (drop (struct.new $s)))"]
    {
        says(&fault(&function("run", items, "i32.const 0")).await, "does not compile", "without threads");
    }
}

#[tokio::test]
async fn too_many_memories_tables_or_instances_are_refused() {
    let instances = "(core instance (instantiate $empty))".repeat(300);
    for bytes in [
        function("run", &"(memory 0)".repeat(33), "i32.const 0"),
        function("run", &"(table 0 funcref)".repeat(33), "i32.const 0"),
        function("run", "(table 10000000 funcref)", "i32.const 0"),
        component(&format!(r#"(core module $empty) {instances} (export "run" (func $seven))"#)),
    ] {
        says(&fault(&bytes).await, "exceeds", "fewer memories, tables and modules");
    }
}

#[tokio::test]
async fn listing_its_tools_is_under_limits_too() {
    let hog = "(drop (memory.grow (i32.const 8192))) unreachable";
    for (provider, kind) in [
        (Provider { on_list: BURN, ..Provider::default() }, ErrorKind::OutOfFuel),
        (Provider { on_start: BURN, ..Provider::default() }, ErrorKind::OutOfFuel),
        (Provider { on_list: hog, ..Provider::default() }, ErrorKind::OutOfMemory),
        (Provider { on_list: "unreachable", ..Provider::default() }, ErrorKind::Trap),
    ] {
        let error = fault(&provider.build()).await;
        says(&error, "listing its tools", "Mend");
        assert_eq!(error.kind, Some(kind));
    }
}

#[tokio::test]
async fn a_malformed_list_of_tools_is_refused() {
    let many: Vec<_> = (0..1_025).map(|number| format!("tool{number}")).collect();
    let many: Vec<_> = many.iter().map(String::as_str).collect();
    for (names, cause) in
        [(&[][..], "no tools"), (&["a", "a"], "listed twice"), (&["a::b"], "a name has"), (&many, "more than 1024")]
    {
        says(&fault(&Provider { names, ..Provider::default() }.build()).await, cause, "it");
    }
}

#[tokio::test]
async fn a_schema_cannot_reach_out_or_be_costly_to_check() {
    let elsewhere = folder(&[("schema.json", b"{}".into())]);
    let file = format!("file://{}", elsewhere.path().join("schema.json").display());
    let with = |property| json!({"type": "object", "properties": {"a": property}}).to_string();
    for (schema, cause) in [
        ("{".to_owned(), "not JSON"),
        (json!({"oneOf": [{"type": "object"}, {"type": "array"}]}).to_string(), "at its root"),
        (with(json!({"$ref": file})), "not one of its own subschemas"),
        (with(json!({"$ref": "#/properties/a"})), "loop of $ref"),
        (with(json!({"pattern": "(a"})), "not a regular expression"),
        (with(json!({"description": "x".repeat(300_000)})), "larger than 256KiB"),
        (with((0..70).fold(json!({}), |inner, _| json!({"items": inner}))), "levels deep"),
    ] {
        says(&fault(&Provider { input_schema: &schema, ..Provider::default() }.build()).await, cause, "Mend");
    }
}

#[tokio::test]
async fn a_refused_schema_costs_only_its_own_tool() {
    let own_schemas = &["{", r#"{"type": "object", "minProperties": "two"}"#];
    let wasm = Provider { names: &["garbled", "invalid", "sound"], own_schemas, ..Provider::default() }.build();
    // The second host reads the list from the cache.
    for _ in 0..2 {
        let host = builder().bytes("mixed", wasm.clone()).build().await.unwrap();
        assert_eq!(names(&host), ["sound"]);
        assert_eq!(host.call("sound", json!({})).await.error, None);
        let [garbled, invalid] = host.load_errors().try_into().unwrap();
        says(&garbled, "the tool garbled: a schema is not JSON", "other tools are loaded");
        says(&invalid, "the tool invalid: its input schema is not valid", "other tools are loaded");
    }
    assert!(matches!(builder().bytes("mixed", wasm).strict(true).build().await, Err(Error::Load(_))));
}

#[tokio::test]
async fn two_sources_cannot_have_one_name() {
    let host = builder().bytes("a", constant("first", 1)).bytes("a", constant("second", 2)).build().await.unwrap();
    assert_eq!(names(&host), ["first"]);
    says(&host.load_errors()[0], "the same name", "Rename");
}

#[tokio::test]
async fn a_strict_host_fails_with_every_fault() {
    let dir = folder(&[("a.wasm", Vec::new()), ("b.wasm", wasm("(module)")), ("good.wasm", constant("good", 1))]);
    let Err(Error::Load(errors)) = builder().tools_dir(dir.path()).strict(true).build().await else { panic!() };
    assert_eq!(errors.iter().map(|error| error.file.file_name().unwrap()).collect::<Vec<_>>(), ["a.wasm", "b.wasm"]);
}

#[tokio::test]
async fn no_damage_to_a_file_breaks_the_host() {
    let whole = Provider::default().build();
    let damaged = (0..whole.len()).step_by(7).map(|at| {
        let mut bytes = whole.clone();
        bytes[at] ^= 0x55;
        (format!("at{at}"), bytes)
    });
    let host = damaged.fold(builder(), |builder, (name, bytes)| builder.bytes(name, bytes)).build().await.unwrap();
    assert_eq!(host.components().len() + host.load_errors().len(), whole.len().div_ceil(7));
    for error in host.load_errors() {
        assert!(!error.to_string().contains("panicked") && !error.cure.contains("fault in toolcell"), "{error}");
    }
    for tool in names(&host) {
        let result = host.call(&tool, json!({})).await;
        assert_ne!(result.error.map(|error| error.kind), Some(ErrorKind::Internal));
    }
}
