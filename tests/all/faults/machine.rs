//! The command on a machine that is short of disk, address space or descriptors.

#![cfg(target_os = "linux")]

use std::fs::File;
use std::process::Command;

use toolcell_tests::{Site, cache_dir, cli};

use super::Rig;
use crate::handmade::function;
use crate::outcome::exits;

/// The command in `site`, after the shell command `limit`, with a cache of its own.
fn limited(site: &Site, limit: &str) -> Command {
    let mut command = Command::new("sh");
    command.arg("-c").arg(format!(r#"{limit}; exec "$0" "$@""#)).arg(cli().get_program());
    command.current_dir(site.path("")).env("TOOLCELL_CACHE_DIR", site.path("cache"));
    command
}

fn full_disk() -> File {
    File::options().write(true).open("/dev/full").unwrap()
}

#[test]
fn a_full_disk_costs_only_the_cache() {
    let rig = Rig::new();
    // With the signal ignored, a write past the limit fails as one to a full disk does.
    let printed = exits(0, limited(&rig.site, "trap '' XFSZ; ulimit -f 1").args(["call", "answer"]));
    assert_eq!(printed.stdout, "42\n");
    printed.warns("cannot write to the cache");
    assert!(rig.cache_entries().iter().all(|entry| entry.extension().unwrap() == "toolcell-list"));
    assert_eq!(exits(0, limited(&rig.site, "true").args(["call", "answer"])).stdout, "42\n");
}

#[test]
fn output_that_cannot_be_written_is_an_error_and_a_log_that_cannot_is_not() {
    let Rig { site, .. } = Rig::new();
    for arguments in [&["list"][..], &["call", "answer"], &["inspect", "tools/answer.wasm"], &["completions", "bash"]] {
        exits(2, site.cli().args(arguments).stdout(full_disk())).warns("No space left");
    }
    assert_eq!(exits(0, limited(&site, "true").args(["call", "answer"]).stderr(full_disk())).stdout, "42\n");

    let unruly = Site::new(&["unruly"], "");
    let announced = ["call", "sleep", r#"{"ms": 1, "announce": true}"#];
    assert_eq!(exits(0, unruly.cli().args(announced).stderr(full_disk())).stdout, "ok\n");
}

#[test]
fn a_reader_that_has_left_changes_no_exit_status() {
    let site = Site::new(&["unruly"], "");
    for (status, arguments) in [(0, &["list"][..]), (0, &["call", "ping"]), (1, &["call", "fail"])] {
        let (_, writer) = std::io::pipe().unwrap();
        assert!(!exits(status, site.cli().args(arguments).stdout(writer)).stderr.contains("pipe"));
    }
}

#[test]
fn with_little_address_space_calls_work_and_limits_hold() {
    let site = Site::new(&["unruly"], "limits.memory = '64MiB'");
    site.write("tools/stray.wasm", function("stray", "(memory 1)", "(i32.load (i32.const 0x10000000))"));
    let call = |status, arguments: &[&str]| {
        let mut command = limited(&site, "ulimit -v 3000000");
        exits(status, command.env("TOOLCELL_CACHE_DIR", cache_dir()).arg("call").args(arguments)).stdout
    };
    assert_eq!(call(0, &["allocate", r#"{"mib": 48}"#]), "ok\n");
    assert!(call(1, &["allocate"]).contains("its limit is 64MiB"));
    assert!(call(1, &["stray"]).contains("out of bounds"));
}

#[test]
fn a_tool_is_not_blamed_for_memory_that_the_system_refuses() {
    let site = Site::new(&[], "host.memory = '4GiB'\nlimits.memory = '4GiB'");
    site.write("tools/large.wasm", function("run", "(memory 60000)", "i32.const 0"));
    let printed = exits(1, limited(&site, "ulimit -v 3000000").args(["call", "run", "--json"]));
    assert_eq!(printed.json()["error"]["kind"], "internal");
    printed.warns("Cannot allocate memory");
}

#[test]
fn with_few_descriptors_many_files_still_load() {
    let site = Site::new(&[], "");
    for number in 0..80 {
        let data = r#"(memory 1) (data (i32.const 0) "\2a")"#;
        site.write(
            format!("tools/{number}.wasm"),
            function(&format!("tool{number}"), data, "(i32.load (i32.const 0))"),
        );
    }
    for _cold_then_warm in 0..2 {
        assert_eq!(exits(0, limited(&site, "ulimit -n 64").args(["call", "tool79", "--strict"])).stdout, "42\n");
    }
}

#[test]
fn with_too_few_descriptors_the_error_says_so() {
    let Rig { site, .. } = Rig::new();
    let works = |descriptors: &u32| {
        let mut command = limited(&site, &format!("ulimit -n {descriptors}"));
        let output = command.args(["call", "answer", "--strict"]).output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        let is_clear = output.status.code() == Some(2) && stderr.contains("Too many open files");
        assert!(output.stdout == b"42\n" || is_clear, "with {descriptors}: {output:?}");
        output.status.success()
    };
    assert!((8..64).find(works).is_some_and(|enough| enough > 8));
}

#[test]
fn a_soft_limit_on_descriptors_is_raised() {
    let Rig { site, .. } = Rig::new();
    assert_eq!(exits(0, limited(&site, "ulimit -S -n 12").args(["call", "answer"])).stdout, "42\n");
}
