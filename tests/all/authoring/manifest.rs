//! The manifest, as `toolcell inspect` shows it.

use serde_json::{Value, json};
use toolcell_tests::Site;

use crate::handmade::component;
use crate::outcome::exits;

fn section(manifest: &Value) -> String {
    let bytes: String = manifest.to_string().bytes().map(|byte| format!("\\{byte:02x}")).collect();
    format!(r#"(@custom "toolcell:manifest" "{bytes}")"#)
}

fn inspect(items: &str) -> String {
    let site = Site::new(&[], "");
    site.write("a.wasm", component(&format!(r#"(export "seven" (func $seven)) {items}"#)));
    exits(0, site.cli().args(["inspect", "a.wasm"])).stdout
}

#[test]
fn its_text_cannot_steer_a_terminal_or_forge_a_line() {
    let needs = json!({"http": ["https://a.example"], "mounts": [{"guest": "/r", "write": true}]});
    let manifest =
        json!({"format": 1, "name": "a", "version": "1\u{1b}[2J", "description": "One\nTools", "needs": needs});
    let expected = r"
Manifest
  a 1\u{1b}[2J
  One\nTools

Needs, which only the config can grant
  http: https://a.example
  mounts: /r, to write
";
    let shown = inspect(&section(&manifest));
    assert!(shown.contains(expected), "{shown}");
}

#[test]
fn one_that_cannot_be_trusted_is_a_warning() {
    let good = section(&json!({"format": 1, "name": "a"}));
    for (items, warning) in [
        (section(&json!({"format": 2, "title": "a"})), "has format 2"),
        (section(&json!({"name": "a"})), "missing field `format`"),
        (section(&json!({"format": 1, "name": "a", "description": "x".repeat(70_000)})), "larger than 64KiB"),
        (section(&json!({"format": 1, "name": "a", "needs": {"http": ["https://a\r\u{202e}"]}})), r"a\r\u{202e}"),
        (good.repeat(2), "more than one manifest"),
    ] {
        let shown = inspect(&items);
        assert!(shown.contains(warning) && !shown.contains("\nManifest\n"), "{shown}");
    }
    assert!(!inspect(&format!("(component {good})")).contains("Manifest"), "an inner component's is not its own");
}
