//! What a tool's author uses. `tests/interop/test_authoring.py` builds new projects with the real toolchains.

mod build;
mod cases;
mod examples;
mod manifest;
mod new;
mod pinned;
mod save;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

/// How a command ended.
#[derive(Debug)]
struct Ran {
    status: i32,
    stdout: String,
    stderr: String,
}

fn run(command: &mut Command) -> Ran {
    let output = command.output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Ran { status: output.status.code().unwrap(), stdout, stderr }
}

impl Ran {
    #[track_caller]
    fn assert_passed(&self, count: usize) {
        assert!(self.status == 0 && self.stdout.ends_with(&format!("\n{count} passed, 0 failed\n")), "{self:#?}");
    }

    #[track_caller]
    fn assert_refused(&self, reason: &str) {
        assert!(self.status == 2 && self.stderr.contains(reason), "{reason}: {self:#?}");
    }
}

fn in_repository(path: impl AsRef<Path>) -> PathBuf {
    toolcell_tests::repository().join(path)
}

fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(path).unwrap()
}
