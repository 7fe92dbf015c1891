//! A compiler in a child process that dies, hangs or is missing.

use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use toolcell::Compiler;
use toolcell_tests::cli;

use super::{Rig, answers};
use crate::handmade::function;
use crate::outcome::exits;

/// A program that runs `script`. Another process makes it, since one that this process has open cannot be run.
pub(super) fn program(rig: &Rig, script: &str) -> PathBuf {
    rig.site.write("script", format!("#!/bin/sh\n{script}\n"));
    exits(0, Command::new("install").args(["script", "compiler"]).current_dir(rig.site.path("")));
    rig.site.path("compiler")
}

/// Checks that the file fails to load for `cause`, that nothing is cached, and that the next start succeeds.
async fn fails_once(rig: &Rig, compiler: Compiler, cause: &str) {
    let [error] = rig.start_with(compiler).await.load_errors().try_into().unwrap();
    assert!(error.file.ends_with("answer.wasm") && error.cause.contains(cause), "{error}");
    assert_eq!(rig.cache_entries().len(), 0);
    answers(&rig.start_with(Compiler::child_process(cli().get_program())).await).await;
}

#[tokio::test]
async fn a_compiler_that_is_killed_halfway_leaves_nothing_behind() {
    let rig = Rig::new();
    fails_once(&rig, Compiler::child_process(program(&rig, "printf half; kill -9 $$")), "SIGKILL").await;
}

#[tokio::test]
async fn a_compiler_that_hangs_is_stopped() {
    let rig = Rig::new();
    let hanging = Compiler::capped_child_process(program(&rig, "exec sleep 600"), Duration::from_millis(50), 1 << 30);
    fails_once(&rig, hanging, "more than 50ms").await;
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_compiler_is_held_to_its_memory() {
    let starved = Compiler::capped_child_process(cli().get_program(), Duration::from_secs(60), 1 << 20);
    fails_once(&Rig::new(), starved, "up to 1MiB of memory").await;
}

#[tokio::test]
async fn a_program_that_is_missing_or_is_no_compiler_is_named_as_the_fault() {
    let rig = Rig::new();
    fails_once(&rig, Compiler::child_process(rig.site.path("absent")), "absent cannot run").await;
    let rig = Rig::new();
    fails_once(&rig, Compiler::child_process(program(&rig, "echo hello")), "gave no compiled code").await;
}

#[test]
fn the_command_compiles_once_and_says_so() {
    let Rig { site, .. } = Rig::new();
    site.write("tools/bad.wasm", function("run", "", "i64.const 0"));
    // Entries are staged in the cache itself, since the temporary directory may be on another file system.
    let places = [("TOOLCELL_CACHE_DIR", site.path("cache")), ("TMPDIR", site.path("absent"))];
    let call = || exits(0, site.cli().args(["call", "answer"]).envs(places.clone()));
    let cold = call();
    cold.warns("compiling answer");
    cold.warns("bad.wasm: it does not compile");
    assert!(cold.stdout == "42\n" && !call().stderr.contains("compiling answer"));
}
