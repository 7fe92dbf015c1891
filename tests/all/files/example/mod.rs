//! What the file tools' own cases cannot cover, since those must leave their sample as it is.

mod editing;
mod finding;
mod moving;
mod reading;
#[cfg(unix)]
mod whole;
mod writing;

use std::fs;

use serde_json::{Value, json};
use toolcell::{ErrorKind, Host, ToolResult};

use super::MOUNTS;
use super::site::{allowed, failed};

/// The file tools, with `/out` to write in.
struct Tools {
    site: toolcell_tests::Site,
    host: Host,
}

impl Tools {
    async fn new() -> Self {
        Self::with("").await
    }

    /// `settings` go in the component's section.
    async fn with(settings: &str) -> Self {
        let site = toolcell_tests::Site::new(&["files"], &(MOUNTS.replace("disk", "files") + settings));
        ["notes", "out"].into_iter().for_each(|folder| fs::create_dir(site.path(folder)).unwrap());
        Self { host: site.builder().build().await.unwrap(), site }
    }

    fn put(&self, name: &str, bytes: impl AsRef<[u8]>) {
        self.site.write(format!("out/{name}"), bytes);
    }

    fn bytes(&self, name: &str) -> Vec<u8> {
        fs::read(self.site.path("out").join(name)).unwrap()
    }

    /// Everything in `/out`, as any program sees it.
    fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(self.site.path("out")).unwrap();
        let mut names = Vec::from_iter(entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()));
        names.sort();
        names
    }

    /// Calls `tool` on the file `name` in `/out`.
    async fn call(&self, tool: &str, name: &str, mut arguments: Value) -> ToolResult {
        arguments["path"] = format!("/out/{name}").into();
        self.host.call(tool, arguments).await
    }

    async fn text(&self, tool: &str, name: &str, arguments: Value) -> String {
        allowed(self.call(tool, name, arguments).await)
    }

    async fn value(&self, tool: &str, name: &str, arguments: Value) -> Value {
        let result = self.call(tool, name, arguments).await;
        result.structured.clone().unwrap_or_else(|| panic!("{}", result.text()))
    }

    async fn refuses(&self, tool: &str, name: &str, arguments: Value, words: &str) {
        failed(self.call(tool, name, arguments).await, ErrorKind::ToolError, words);
    }
}

fn edit(old: &str, new: &str) -> Value {
    json!({"edits": [{"old_text": old, "new_text": new}]})
}

fn append(content: &str) -> Value {
    json!({"content": content, "append": true})
}

fn in_encoding(mut arguments: Value, encoding: &str) -> Value {
    arguments["encoding"] = encoding.into();
    arguments
}

/// Writes text as the bytes of a file.
type Save = fn(&str) -> Vec<u8>;

const UTF_16LE: Save = |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();

/// Each way to save any text that needs no `encoding` argument.
const SAVES: [Save; 4] = [
    |text| text.into(),
    |text| format!("\u{feff}{text}").into(),
    UTF_16LE,
    |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
];

const LINE_ENDINGS: [&str; 3] = ["\n", "\r\n", "\r"];

#[tokio::test]
async fn the_sample_config_asks_about_each_tool_that_writes() {
    let sample = fs::read_to_string(toolcell_tests::repository().join("toolcell.toml")).unwrap();
    let tools = Tools::new().await.host.tools();
    let writers = Vec::from_iter(tools.iter().filter(|tool| tool.hints.read_only != Some(true)));
    assert_eq!((tools.len(), writers.len()), (8, 4));
    for tool in writers {
        assert!(sample.contains(&format!("[tool.{}]\napproval = \"ask\"", tool.name)), "{}", tool.name);
    }
}
