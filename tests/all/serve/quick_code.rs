//! A large component starts on quick code, and ends up on optimised code.

#![cfg(all(target_os = "linux", target_env = "gnu", target_arch = "x86_64"))]

use std::fs::{self, File};
use std::path::Path;

use serde_json::json;
use tempfile::TempDir;
use toolcell_tests::Site;

use super::process::{Process, command};
use super::wire::{LAST_WITH_SESSIONS, hello, until};
use crate::linked::{Linked, entries};
use crate::outcome::exits;

const SWITCHED: &str = "now runs on optimised code";

fn large() -> Linked<'static> {
    Linked { library_bytes: 2 << 20, ..Linked::default() }
}

/// How many parts `cache` has quick code for, and how many optimised.
fn parts(cache: &Path) -> [usize; 2] {
    ["quick", "code"].map(|kind| entries(cache, kind).len())
}

/// Stands in for an optimiser that is at work on another file.
fn hold_optimiser(cache: &Path) -> File {
    fs::create_dir_all(cache).unwrap();
    let lock = File::create(cache.join("optimiser.lock")).unwrap();
    lock.lock().unwrap();
    lock
}

async fn serve(cache: &Path, config: &str) -> Process {
    let dir = TempDir::new().unwrap();
    fs::create_dir(dir.path().join("tools")).unwrap();
    fs::write(dir.path().join("tools/large.wasm"), large().build()).unwrap();
    fs::write(dir.path().join("toolcell.toml"), config).unwrap();
    exits(0, toolcell_tests::cli().arg("list").current_dir(&dir).env("TOOLCELL_CACHE_DIR", cache));
    let mut process = Process::spawn(command(dir.path(), &["-vv"]).env("TOOLCELL_CACHE_DIR", cache), dir);
    process.ask(hello(LAST_WITH_SESSIONS, json!({}))).await;
    process
}

async fn text(process: &mut Process, tool: &str) -> String {
    process.call(tool, json!({})).await["content"][0]["text"].as_str().unwrap().to_owned()
}

async fn calls_succeed_across_the_switch(process: &mut Process) {
    until(async || {
        let has_switched = process.log().contains(SWITCHED);
        assert_eq!(text(process, "count").await, "1");
        has_switched
    })
    .await;
}

#[tokio::test]
async fn a_tool_in_use_moves_to_optimised_code_with_no_call_failed() {
    let cache = TempDir::new().unwrap();
    let lock = hold_optimiser(cache.path());
    let mut process = serve(cache.path(), "").await;
    assert_eq!((text(&mut process, "count").await.as_str(), parts(cache.path())), ("1", [2, 0]));
    drop(lock);
    calls_succeed_across_the_switch(&mut process).await;
    assert_eq!(parts(cache.path()), [0, 2]);
}

#[tokio::test]
async fn where_no_optimiser_can_start_the_server_does_that_work() {
    let cache = TempDir::new().unwrap();
    fs::create_dir(cache.path().join("optimiser.lock")).unwrap();
    calls_succeed_across_the_switch(&mut serve(cache.path(), "").await).await;
}

#[tokio::test]
async fn quick_code_is_held_to_every_limit() {
    let cache = TempDir::new().unwrap();
    let _lock = hold_optimiser(cache.path());
    let limits = [
        ("fuel = 100000", "spin", "fuel"),
        ("timeout = '200ms'\nfuel = 1000000000000000", "spin", "200ms"),
        ("memory = '3MiB'", "grow", "-1"),
    ];
    for (limit, tool, words) in limits {
        let said = text(&mut serve(cache.path(), &format!("[limits]\n{limit}")).await, tool).await;
        assert!(said.contains(words), "{limit}: {said}");
    }
    assert_eq!(parts(cache.path()), [2, 0]);
}

fn call(site: &Site) -> String {
    let printed = exits(0, site.cli().args(["call", "count"]).env("TOOLCELL_CACHE_DIR", site.path("cache")));
    assert_eq!(printed.stdout, "1\n");
    printed.stderr
}

#[tokio::test]
async fn a_client_that_leaves_early_finds_optimised_code_at_its_next_run() {
    let site = Site::new(&[], "");
    site.write("tools/large.wasm", large().build());
    assert!(call(&site).contains("compiling large"));
    until(async || parts(&site.path("cache")) == [0, 2]).await;
    assert!(!call(&site).contains("compiling"));

    // Its library is optimised by now, so another file needs no quick code.
    site.write("tools/large.wasm", Linked { on_start: "nop", ..large() }.build());
    let _lock = hold_optimiser(&site.path("cache"));
    call(&site);
    assert_eq!(parts(&site.path("cache")), [0, 3]);
}

#[tokio::test]
async fn a_run_that_finds_only_some_parts_optimised_compiles_nothing() {
    let site = Site::new(&[], "");
    let cache = site.path("cache");
    site.write("tools/large.wasm", large().build());
    exits(0, site.cli().arg("list").env("TOOLCELL_CACHE_DIR", &cache));
    // The optimiser cannot write the last part here, so it leaves the cache as a run would find it midway.
    fs::create_dir(entries(&cache, "list")[0].with_extension("toolcell-code")).unwrap();
    call(&site);
    until(async || entries(&cache, "code").iter().any(|entry| entry.is_file())).await;
    let _lock = hold_optimiser(&cache);
    assert!(!call(&site).contains("compiling"));
}

#[test]
fn an_optimiser_that_starts_late_does_not_bring_back_a_removed_cache() {
    let site = Site::new(&[], "");
    let job = [("TOOLCELL_OPTIMISE_JOB", "Optimised Roomy 4294967296 60")];
    let ended = site.cli().envs(job).env("TOOLCELL_CACHE_DIR", site.path("removed")).output().unwrap();
    assert_eq!((ended.status.code(), site.path("removed").exists()), (Some(1), false));
}

#[test]
fn what_the_quick_compiler_lacks_is_optimised_at_once() {
    let site = Site::new(&[], "");
    site.write("tools/large.wasm", Linked { in_library: "(func $again (return_call $again))", ..large() }.build());
    let _lock = hold_optimiser(&site.path("cache"));
    call(&site);
    assert_eq!(parts(&site.path("cache")), [0, 2]);
}
