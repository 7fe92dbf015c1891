//! Directories, files, bytes and pins.

use std::fs;

use serde_json::json;
use sha2::{Digest, Sha256};
use toolcell::config::ComponentConfig;
use toolcell::{Error, Host};
use toolcell_tests::builder;

use super::folder;
use crate::handmade::constant;
use crate::outcome::{names, value};

#[tokio::test]
async fn a_directory_a_file_and_bytes_load_together() {
    let (dir, other) = (folder(&[("a.wasm", constant("one", 1))]), folder(&[("b.bin", constant("two", 2))]));
    let builder = builder().tools_dir(dir.path()).file(other.path().join("b.bin")).bytes("c", constant("three", 3));
    let host = builder.strict(true).build().await.unwrap();
    assert_eq!(host.components().iter().map(|component| &component.name).collect::<Vec<_>>(), ["a", "b", "c"]);
    for (tool, number) in [("one", 1), ("two", 2), ("three", 3)] {
        assert_eq!(value(host.call(tool, json!({})).await), number);
    }
}

#[tokio::test]
async fn files_load_as_people_name_them_and_clutter_is_passed_over() {
    let dir = folder(&[
        ("LOUD.WASM", constant("loud", 0)),
        ("my tool (1) é.wasm", constant("spaced", 0)),
        ("._LOUD.wasm", b"a resource fork".into()),
        ("half.wasm.part", b"\0asm".into()),
        ("notes.txt", b"notes".into()),
    ]);
    let host = builder().tools_dir(dir.path()).strict(true).build().await.unwrap();
    assert_eq!(names(&host), ["loud", "spaced"]);
}

#[tokio::test]
async fn a_missing_directory_is_an_error_and_an_empty_one_is_not() {
    let dir = folder(&[]);
    assert_eq!(builder().tools_dir(dir.path()).build().await.unwrap().tools(), []);
    let error = builder().tools_dir(dir.path().join("absent")).build().await.unwrap_err();
    assert!(matches!(error, Error::Read { .. }) && error.to_string().contains("absent"), "{error}");
}

#[tokio::test]
async fn a_pin_refuses_any_other_bytes_before_they_are_compiled() {
    let mut wasm = constant("pinned", 1);
    let pin = ComponentConfig::default().sha256(hex::encode_upper(Sha256::digest(&wasm)));
    let load = |wasm: &[u8]| builder().bytes("a", wasm).component("a", pin.clone()).build();
    assert_eq!(names(&load(&wasm).await.unwrap()), ["pinned"]);

    // The compiler would refuse these too, in other words.
    wasm[0] ^= 1;
    let host = load(&wasm).await.unwrap();
    assert_eq!(host.tools(), []);
    assert!(host.load_errors()[0].cause.contains(&hex::encode(Sha256::digest(&wasm))));
}

#[tokio::test]
async fn a_warm_start_lists_each_tool_once_and_at_once() {
    let (dir, cache) = (folder(&[]), folder(&[]));
    let tools: Vec<_> = (10..40).map(|number| format!("tool{number}")).collect();
    tools.iter().for_each(|tool| fs::write(dir.path().join(format!("{tool}.wasm")), constant(tool, 0)).unwrap());
    for _ in 0..2 {
        let host = Host::builder().cache_dir(cache.path()).tools_dir(dir.path()).build().await.unwrap();
        assert_eq!(names(&host), tools);
    }
}
