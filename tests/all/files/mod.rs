//! Mounts, through the `disk` guest.

mod caps;
#[cfg(unix)]
mod drafts;
mod example;
mod hints;
#[cfg(unix)]
mod links;
mod load;
mod mounts;
#[cfg(unix)]
mod moved;
mod probes;
pub(crate) mod site;
mod withheld;

use serde_json::{Value, json};
use toolcell::{Host, ToolResult};

const MOUNTS: &str = r#"[component.disk]
mounts = [{ host = "notes", guest = "/notes" }, { host = "out", guest = "/out", write = true }]
"#;

fn op(op: &str, path: &str, n: u32) -> Value {
    json!({"op": op, "path": path, "n": n})
}

async fn file(host: &Host, name: &str, path: &str, n: u32) -> ToolResult {
    host.call("file", op(name, path, n)).await
}

async fn file_to(host: &Host, name: &str, path: &str, to: &str) -> ToolResult {
    host.call("file", json!({"op": name, "path": path, "to": to})).await
}
