//! `toolcell build` and `toolcell dev`, with a script in cargo's place. The interop tests use the real toolchains.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::process::{Child, Command, Stdio};

use serde_json::json;
use toolcell_tests::Site;

use super::{Ran, run};
use crate::handmade::constant;
use crate::outcome::exits;

const MANIFEST: &str = r#"
name = "tickets"
version = "1.2.0"
description = """Reads and
answers tickets."""
include = ["private-notes"]

[needs]
http = ["https://api.example.com/v1/"]
secrets = [{ name = "tickets", url = "https://api.example.com/v1/", header = "Authorization", format = "Bearer {}" }]
env = ["REGION"]
mounts = [{ guest = "/reports", write = false }]
state = "1MiB"
databases = ["shop"]
calls = ["get_*"]
"#;

/// A Rust project in `my tool`, whose build gives whatever is in its `src/lib.rs`.
fn project() -> Site {
    let site = Site::new(&[], "");
    let cargo =
        r#"echo "{\"filenames\": [\"$PWD/target/made.wasm\"]}"; mkdir -p target; cp src/lib.rs target/made.wasm"#;
    for (name, script) in [("bin/cargo", cargo), ("bin/rustc", "echo /")] {
        site.write(name, format!("#!/bin/sh\nPATH=/usr/bin:/bin\n{script}\n"));
        fs::set_permissions(site.path(name), fs::Permissions::from_mode(0o755)).unwrap();
    }
    site.write("my tool/Cargo.toml", "");
    site.write("my tool/tool.toml", MANIFEST);
    site.write("my tool/src/lib.rs", constant("answer", 1));
    site
}

fn command(site: &Site, arguments: &[&str]) -> Command {
    let mut command = site.cli();
    command.env("PATH", site.path("bin")).args(arguments);
    command
}

fn build(site: &Site) -> Ran {
    run(&mut command(site, &["build", "my tool", "--out", "tools"]))
}

#[test]
fn a_build_embeds_the_manifest_however_it_was_saved_and_fills_the_cache() {
    let expected = json!({
        "format": 1,
        "name": "tickets",
        "version": "1.2.0",
        "description": "Reads and\nanswers tickets.",
        "needs": {
            "http": ["https://api.example.com/v1/"],
            "secrets": [
                {"name": "tickets", "url": "https://api.example.com/v1/", "header": "Authorization", "format": "Bearer {}"},
            ],
            "env": ["REGION"],
            "mounts": [{"guest": "/reports", "write": false}],
            "state": "1MiB",
            "databases": ["shop"],
            "calls": ["get_*"],
        },
    });
    for manifest in [MANIFEST.to_owned(), format!("\u{feff}{}", MANIFEST.replace('\n', "\r\n"))] {
        let site = project();
        site.write("my tool/tool.toml", manifest);
        let uncached =
            |arguments: &[&str]| exits(0, command(&site, arguments).env("TOOLCELL_CACHE_DIR", site.path("cache")));
        uncached(&["build", "my tool", "--out", "tools"]).warns("compiling tickets");
        let called = uncached(&["call", "answer"]);
        assert!(called.stdout == "1\n" && !called.stderr.contains("compiling"), "{called:?}");
        assert_eq!(uncached(&["inspect", "tools/tickets.wasm", "--json"]).json()["manifest"], expected);
    }
}

#[test]
fn a_failed_build_leaves_the_last_good_file() {
    let site = project();
    assert_eq!(build(&site).status, 0);
    site.write("my tool/src/lib.rs", "no component");
    let ran = build(&site);
    assert!(ran.status == 1 && ran.stderr.contains("not WebAssembly"), "{ran:#?}");
    assert_eq!(exits(0, site.cli().args(["call", "answer"])).stdout, "1\n");
    assert_eq!(fs::read_dir(site.path("tools")).unwrap().count(), 1);
}

#[test]
fn a_slip_in_the_manifest_is_refused_with_its_line() {
    let site = project();
    for (manifest, reason) in [
        ("name = '../up'", "tool.toml:1: a name has"),
        ("name = 'a'\n[needs]\nhtpp = []", "tool.toml:3: unknown"),
        ("name = 'a'\n[needs]\nstate = 'much'", "tool.toml:3: expected a size"),
        ("name = 'a'\nneeds.mounts = [{ guest = '/a', host = '/etc' }]", "`host`"),
    ] {
        site.write("my tool/tool.toml", manifest);
        build(&site).assert_refused(reason);
    }
    fs::remove_file(site.path("my tool/tool.toml")).unwrap();
    build(&site).assert_refused("It needs only this line: name = \"my_tool\"");
    run(&mut command(&site, &["build", "bin"])).assert_refused("is no tool's project");
}

#[test]
fn a_missing_toolchain_is_named_with_where_to_get_it() {
    for (language, advice) in
        [("rust", "https://rustup.rs"), ("python", "Python 3.10 or later"), ("ts", "Node.js 20 or later")]
    {
        let site = Site::new(&[], "");
        exits(0, site.cli().args(["new", "words", "--lang", language]));
        exits(1, &mut command(&site, &["build", "words"])).warns(advice);
    }
}

#[test]
fn a_script_that_writes_another_file_than_the_manifest_names_is_told_so() {
    let site = Site::new(&[], "");
    for (name, script) in [("bin/node", ""), ("bin/npm", "[ $1 = install ] || . ./script")] {
        site.write(name, format!("#!/bin/sh\nPATH=/usr/bin:/bin\n{script}\n"));
        fs::set_permissions(site.path(name), fs::Permissions::from_mode(0o755)).unwrap();
    }
    site.write("my tool/wit/world.wit", "");
    site.write("my tool/app.js", constant("answer", 2));
    site.write("my tool/tool.toml", "name = 'word-count'");
    let build = |status| exits(status, &mut command(&site, &["build", "my tool", "--out", "tools"]));

    site.write("my tool/script", "true");
    build(1).warns("must write word-count.wasm");
    site.write("my tool/script", "cp app.js word_count.wasm");
    site.write("my tool/word-count.wasm", constant("answer", 1));
    build(1).warns("write name = \"word_count\"");
    site.write("my tool/tool.toml", "name = 'word_count'");
    build(0);
    assert_eq!(exits(0, site.cli().args(["call", "answer"])).stdout, "2\n");
}

struct Stopped(Child);

impl Drop for Stopped {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

#[test]
fn dev_runs_the_cases_at_each_save_and_outlives_a_broken_one() {
    let site = project();
    site.write("my tool/cases.toml", "[[case]]\ntool = 'answer'\ntext = '2'");
    let (reader, writer) = std::io::pipe().unwrap();
    let mut dev = command(&site, &["dev", "my tool"]);
    let _dev = Stopped(dev.stdin(Stdio::null()).stdout(writer.try_clone().unwrap()).stderr(writer).spawn().unwrap());
    drop(dev);
    let mut lines = BufReader::new(reader).lines().map(Result::unwrap);
    let mut round = || lines.by_ref().take_while(|line| !line.starts_with("Waiting")).collect::<Vec<_>>().join("\n");

    assert!(round().contains("0 passed, 1 failed"));
    site.write("my tool/src/lib.rs", "no component");
    assert!(round().contains("not WebAssembly"));
    site.write("my tool/src/lib.rs", constant("answer", 2));
    assert!(round().contains("1 passed, 0 failed"));
}
