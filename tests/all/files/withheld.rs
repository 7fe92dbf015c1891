//! A file that holds another component's secret is read, edited and written back.

use serde_json::{Value, json};
use toolcell::config::{ComponentConfig, Secret};
use toolcell::{ErrorKind, Host};
use toolcell_tests::guest;

use super::site::{Site, allowed, failed};

const KEY: &str = "dummy-7Lm0aYt5RbN2";
const CONFIG: &str = "
[component.files]
mounts = [{ host = 'out', guest = '/out', write = true }]
[component.disk]
databases = ['shop']
[database.shop]
url = 'sqlite:shop.db'
write = true
[component.relay]
calls = ['read_file']
[composite.copy]
steps = [
  { tool = 'read_file', arguments = { path = '/out/.env' }, output_var = 'text' },
  { tool = 'write_file', arguments = { path = '/out/.env', content = '${text}' } },
]";

async fn host(has_secret: bool) -> (Site, Host) {
    let site = Site::new(CONFIG);
    site.write("shop.db", "");
    site.write("out/.env", format!("KEY={KEY}\n"));
    let url = "http://127.0.0.1:1/";
    let mut echo = ComponentConfig::default().http(url);
    echo.secrets.extend(has_secret.then(|| Secret::new("key", KEY, url).header("x-key")));
    let builder = site.builder().file(guest("files")).file(guest("relay")).file(guest("echo"));
    let host = builder.component("echo", echo).build().await.unwrap();
    (site, host)
}

fn write(content: &str) -> Value {
    json!({"path": "/out/.env", "content": content})
}

fn edit(old: &str, new: &str) -> Value {
    json!({"path": "/out/.env", "edits": [{"old_text": old, "new_text": new}]})
}

#[tokio::test]
async fn an_edit_beside_a_secret_keeps_it_and_does_not_show_it() {
    let (site, host) = host(true).await;
    let diff = allowed(host.call("edit_file", edit("KEY=", "DEBUG=1\nKEY=")).await);
    assert!(diff.contains("+DEBUG=1\n KEY=[redacted]\n") && diff.contains("Text was withheld"), "{diff}");
    assert_eq!(site.read("out/.env"), format!("DEBUG=1\nKEY={KEY}\n"));
}

#[tokio::test]
async fn the_result_says_once_that_text_was_withheld() {
    let (site, host) = host(true).await;
    let read = json!({"path": "/out/.env"});
    let forwarded = host.call("forward", json!({"tool": "read_file", "arguments": read})).await;
    for text in [allowed(host.call("read_file", read.clone()).await), allowed(forwarded)] {
        assert!(text.starts_with("KEY=[redacted]\n") && !text.contains(KEY), "{text}");
        assert_eq!(text.matches("Text was withheld").count(), 1, "{text}");
    }
    site.write("out/.env", "As [redacted] said.");
    assert_eq!(allowed(host.call("read_file", read).await), "As [redacted] said.");
}

#[tokio::test]
async fn no_tool_that_can_change_something_takes_the_mask() {
    let (site, host) = host(true).await;
    let query = |sql: &str, parameters| json!({"database": "shop", "sql": sql, "parameters": parameters});
    allowed(host.call("query", query("CREATE TABLE t AS SELECT 'old' AS v", json!([]))).await);
    for (tool, arguments) in [
        ("write_file", write("KEY=[redacted]\nDEBUG=1\n")),
        ("edit_file", edit("KEY=[redacted]", "KEY=[redacted]\nDEBUG=1")),
        ("edit_file", edit("KEY=", "OLD=[redacted]\nKEY=")),
        ("query", query("UPDATE t SET v = '[redacted]'", json!([]))),
        ("query", query("UPDATE t SET v = ?", json!(["a [redacted] b"]))),
    ] {
        failed(host.call(tool, arguments).await, ErrorKind::InvalidArguments, "stands for a secret");
    }
    let copied = host.call("copy", json!({})).await;
    assert!(copied.is_error() && copied.text().contains("stands for a secret"), "{copied:?}");
    assert_eq!(site.read("out/.env"), format!("KEY={KEY}\n"));
    assert_eq!(host.call("query", query("SELECT v FROM t", json!([]))).await.value()["rows"], json!([["old"]]));

    allowed(host.call("search_files", json!({"query": "[redacted]"})).await);
    allowed(host.call("write_file", write("As [REDACTED] said.")).await);
}

#[tokio::test]
async fn with_no_secret_the_mask_is_ordinary_text() {
    let (site, host) = host(false).await;
    allowed(host.call("write_file", write("[redacted]")).await);
    assert_eq!(site.read("out/.env"), "[redacted]");
}
