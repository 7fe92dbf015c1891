//! A folder laid out as an operator would have it, for tests of files and databases.

use std::ops::Deref;

use serde_json::Value;
use toolcell::{ErrorKind, Host, ToolResult};

pub(crate) const SECRET: &str = "not for tools";

/// Holds `tools/disk.wasm`, `toolcell.toml`, `notes/todo.md`, an empty `out/`, and a `secret.txt` that is in no mount.
pub(crate) struct Site(toolcell_tests::Site);

impl Deref for Site {
    type Target = toolcell_tests::Site;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl Site {
    pub(crate) fn new(config: &str) -> Self {
        let site = toolcell_tests::Site::new(&["disk"], config);
        site.write("notes/todo.md", "buy tea");
        site.write("secret.txt", SECRET);
        std::fs::create_dir(site.path("out")).unwrap();
        Self(site)
    }

    pub(crate) async fn host(&self) -> Host {
        self.builder().build().await.unwrap()
    }

    /// The line and the message of the error that stops it from loading.
    pub(crate) async fn config_error(&self) -> (usize, String) {
        match self.builder().build().await.err() {
            Some(toolcell::Error::Config(error)) => (error.line.unwrap(), error.message),
            other => panic!("expected a config error, not {other:?}"),
        }
    }

    /// Calls a tool through the CLI, and gives the result and the operator's log.
    pub(crate) fn call(&self, tool: &str, arguments: &Value) -> (Value, String) {
        let output = self.cli().args(["call", tool, &arguments.to_string(), "--json"]).output().unwrap();
        let log = String::from_utf8(output.stderr).unwrap();
        (serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("no result: {log}")), log)
    }

    /// Has a call refused, puts the suggested setting in the config, and has the same call succeed. Gives the setting.
    pub(crate) fn follow_the_hint(&self, tool: &str, arguments: &Value) -> String {
        let (result, log) = self.call(tool, arguments);
        assert_eq!(result["error"]["kind"], "denied", "{result}");
        let mut hint = log.split_once("toolcell.toml:\n").unwrap_or_else(|| panic!("no hint: {log}")).1.lines();
        let (section, setting) = (hint.next().unwrap(), hint.next().unwrap());
        assert!(!result.to_string().contains(section), "the model was shown the setting: {result}");

        let key = setting.split_inclusive(" = ").next().unwrap();
        let config = self.read("toolcell.toml");
        let mut lines: Vec<&str> = config.lines().filter(|line| !line.starts_with(key)).collect();
        match lines.iter().position(|line| *line == section) {
            Some(index) => lines.insert(index + 1, setting),
            None => lines.extend([section, setting]),
        }
        self.write("toolcell.toml", lines.join("\n"));
        let (result, log) = self.call(tool, arguments);
        assert_eq!(result["is_error"], false, "{setting}\n{result}\n{log}");
        setting.to_owned()
    }
}

#[track_caller]
pub(crate) fn allowed(result: ToolResult) -> String {
    assert!(!result.is_error(), "{}", result.text());
    result.text().to_string()
}

#[track_caller]
pub(crate) fn failed(result: ToolResult, kind: ErrorKind, words: &str) {
    let text = result.text().to_string();
    assert_eq!(result.error.map(|error| error.kind), Some(kind), "{text}");
    assert!(text.contains(words) && !text.contains(SECRET), "{text}");
    assert!(!text.contains(&format!("{}/.tmp", std::env::temp_dir().display())), "a host path: {text}");
}

#[track_caller]
pub(crate) fn denied(result: ToolResult, words: &str) {
    failed(result, ErrorKind::Denied, words);
}

/// A refused read leaves the error the tool's own.
#[track_caller]
pub(crate) fn unread(result: ToolResult, words: &str) {
    failed(result, ErrorKind::ToolError, words);
}
