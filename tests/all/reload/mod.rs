//! A host that watches its files and its config.

mod calls;
mod compiling;
mod config;
mod files;
mod names;
mod slips;

use std::time::Duration;

use serde_json::json;
use toolcell::Host;
use toolcell_tests::Site;

use crate::rig::{constant, eventually};

/// A site whose `a.wasm` has the tool `version`, which gives 1.
fn site(config: &str) -> Site {
    let site = Site::new(&[], config);
    site.write("tools/a.wasm", constant("version", 1));
    site
}

async fn watch(site: &Site) -> Host {
    site.builder().watch(true).build().await.unwrap()
}

async fn answer(host: &Host, tool: &str) -> Option<u64> {
    host.call(tool, json!({})).await.value().as_u64()
}

async fn until_it_gives(host: &Host, tool: &str, expected: Option<u64>) {
    eventually(&format!("{tool} gives {expected:?}"), async || answer(host, tool).await == expected).await;
}

async fn until_reported(host: &Host, words: &str) {
    let is_reported = async || host.load_errors().iter().any(|error| error.to_string().contains(words));
    eventually(&format!("an error says {words:?}"), is_reported).await;
}

/// Long enough for a change to have been seen, where a test expects it to do nothing.
async fn several_looks() {
    tokio::time::sleep(Duration::from_millis(800)).await;
}
