//! When the machine lets the host down, the error is clear and nothing is lost.

#![cfg(unix)]

mod cache;
mod compiler;
mod libraries;
mod loading;
mod machine;

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use serde_json::json;
use toolcell::{Compiler, Host};
use toolcell_tests::Site;

use crate::handmade::constant;
use crate::outcome::value;

/// A site with the tool `answer` and a cache of its own, which counts how often it compiles.
struct Rig {
    site: Site,
    compiled: Arc<AtomicUsize>,
}

impl Rig {
    fn new() -> Self {
        let site = Site::new(&[], "");
        site.write("tools/answer.wasm", constant("answer", 42));
        Self { site, compiled: Arc::default() }
    }

    async fn start_with(&self, compiler: Compiler) -> Host {
        let compiled = self.compiled.clone();
        let builder = Host::builder().compiler(compiler.on_start(move |_| compiled.fetch_add(1, SeqCst)));
        builder.cache_dir(self.site.path("cache")).tools_dir(self.site.path("tools")).build().await.unwrap()
    }

    async fn start(&self) -> Host {
        self.start_with(Compiler::default()).await
    }

    /// Starts a host and checks its answer. Gives how often that compiled.
    async fn compilations_to_answer(&self) -> usize {
        self.compiled.store(0, SeqCst);
        answers(&self.start().await).await;
        self.compiled.load(SeqCst)
    }

    fn cache_entries(&self) -> Vec<std::path::PathBuf> {
        let mut entries: Vec<_> =
            self.site.path("cache").read_dir().unwrap().map(|file| file.unwrap().path()).collect();
        entries.sort();
        entries
    }
}

async fn answers(host: &Host) {
    assert_eq!(value(host.call("answer", json!({})).await), 42);
}
