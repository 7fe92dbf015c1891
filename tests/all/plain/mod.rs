//! Components that know nothing of toolcell, and the mapping between WIT and JSON.

mod commands;
mod descriptions;
mod exports;
mod mapping;
mod properties;

use toolcell::{Host, ToolSpec};
use toolcell_tests::{builder, guest};

async fn plain() -> Host {
    builder().file(guest("plain")).strict(true).build().await.unwrap()
}

fn spec(host: &Host, name: &str) -> ToolSpec {
    host.tools().into_iter().find(|tool| tool.name == name).unwrap()
}
