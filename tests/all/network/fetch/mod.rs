//! What the fetch example makes of pages.

mod content;
mod encodings;
mod meaning;

use serde_json::{Value, json};
use toolcell::config::ComponentConfig;
use toolcell::{Host, ToolResult};
use toolcell_tests::guest;

use super::mock::Mock;
use crate::outcome::value;

struct Web {
    mock: Mock,
    host: Host,
}

impl Web {
    async fn start() -> Self {
        let mock = Mock::start().await;
        let builder = toolcell_tests::builder().file(guest("fetch"));
        let host = builder.component("fetch", ComponentConfig::default().http(&mock.url)).build().await.unwrap();
        Self { mock, host }
    }

    async fn fetch(&self, headers: &[(&str, &str)], body: impl Into<Vec<u8>>, mut arguments: Value) -> ToolResult {
        self.mock.reply("/docs/page", headers, body);
        arguments["url"] = self.mock.at("/docs/page").into();
        self.host.call("fetch", arguments).await
    }

    /// What follows the line that names the source, with `SITE` for the server's origin.
    async fn read(&self, content_type: &str, body: impl Into<Vec<u8>>, arguments: Value) -> String {
        let text = value(self.fetch(&[("content-type", content_type)], body, arguments).await);
        text.as_str().unwrap().split_once('\n').unwrap().1.trim_start().replace(&self.mock.url, "SITE")
    }

    async fn assert_converts(&self, pages: &[(&str, &str)]) {
        let mut wrong = Vec::new();
        for &(html, expected) in pages {
            let text = self.read("text/html", html, json!({})).await;
            let after_note = text.strip_prefix("[This is the main content.").and_then(|rest| rest.split_once("\n\n"));
            let markdown = after_note.map_or(text.as_str(), |(_, markdown)| markdown);
            if markdown != expected {
                wrong.push(format!("{html}\n  gave     {markdown:?}\n  expected {expected:?}"));
            }
        }
        assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    }
}
