//! Assertions on how a call or a command ended.

use std::process::Command;

use serde_json::Value;
use toolcell::{ErrorKind, Host, ToolResult};

/// The value of a call that must have succeeded.
#[track_caller]
pub(crate) fn value(result: ToolResult) -> Value {
    assert!(!result.is_error(), "{result:?}");
    result.value()
}

/// Checks that a call ended as `expected`, with a short text that has `words`.
#[track_caller]
pub(crate) fn ended(result: &ToolResult, expected: ErrorKind, words: &str) {
    let text = result.text();
    assert_eq!(kind(result), Some(expected), "{}: {text:.300}", result.tool);
    assert!(text.contains(words) && text.chars().count() < 2_000, "{}: expected {words:?} in {text}", result.tool);
}

#[track_caller]
pub(crate) fn assert_fails(result: ToolResult, expected: ErrorKind, words: &str) {
    ended(&result, expected, words);
}

pub(crate) fn kind(result: &ToolResult) -> Option<ErrorKind> {
    result.error.as_ref().map(|error| error.kind)
}

pub(crate) fn names(host: &Host) -> Vec<String> {
    host.tools().into_iter().map(|tool| tool.name).collect()
}

/// What a command printed.
#[derive(Debug)]
pub(crate) struct Printed {
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Printed {
    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }

    #[track_caller]
    pub(crate) fn warns(&self, words: &str) {
        assert!(self.stderr.contains(words), "expected {words:?} in {self:?}");
    }
}

/// Runs `command`, which must exit with `status`.
#[track_caller]
pub(crate) fn exits(status: i32, command: &mut Command) -> Printed {
    let output = command.output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    let printed = Printed { stdout, stderr };
    assert_eq!(output.status.code(), Some(status), "{command:?}: {printed:?}");
    printed
}
