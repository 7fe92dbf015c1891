//! Instances that are made ahead of their calls. Only the server's log tells them from any other.

use std::fs;

use serde_json::json;
use tempfile::TempDir;

use super::process::Process;
use super::wire::{LAST_WITH_SESSIONS, hello, until};
use crate::handmade::function;
use crate::linked::Linked;
use crate::outcome::exits;

const MADE: &str = "an instance is ready for the next call";
const USED: &str = "running on an instance that was made ahead";
const DROPPED: &str = "dropped an instance that was made ahead";

struct Server(Process);

impl Server {
    /// Serves `linked` as the files `a` and `b`, which then share their code, beside a tool that needs 7 MiB.
    async fn start(linked: Linked<'_>, config: &str) -> Self {
        let dir = TempDir::new().unwrap();
        fs::create_dir(dir.path().join("tools")).unwrap();
        let large = function("large", "(memory 112)", "i32.const 7");
        for (name, wasm) in [("a", linked.build()), ("b", linked.build()), ("large", large)] {
            fs::write(dir.path().join(format!("tools/{name}.wasm")), wasm).unwrap();
        }
        fs::write(dir.path().join("toolcell.toml"), config).unwrap();
        exits(0, toolcell_tests::cli().arg("list").current_dir(&dir));
        let mut process = Process::start(dir, &["-vv"]);
        process.ask(hello(LAST_WITH_SESSIONS, json!({}))).await;
        Self(process)
    }

    async fn text(&mut self, tool: &str) -> String {
        self.0.call(tool, json!({})).await["content"][0]["text"].as_str().unwrap().to_owned()
    }

    fn logged(&self, words: &str) -> usize {
        self.0.log().matches(words).count()
    }

    /// Calls `tool`, and waits for the spare that follows.
    async fn text_and_spare(&mut self, tool: &str) -> String {
        let made = self.logged(MADE);
        let text = self.text(tool).await;
        until(async || self.logged(MADE) > made).await;
        text
    }
}

#[tokio::test]
async fn a_spare_is_fresh_and_has_its_own_calls_grants_and_limits() {
    let config = "[component.a]\nenv = { ONE = '1' }\n[component.b]\nlimits = { memory = '3MiB', fuel = 100000 }";
    let mut server = Server::start(Linked::default(), config).await;
    let calls = [
        ("a_count", "1"),
        ("a_count", "1"),
        ("b_variables", "0"),
        ("a_variables", "1"),
        ("b_grow", "-1"),
        ("a_grow", "32"),
    ];
    for (tool, text) in calls {
        assert_eq!(server.text_and_spare(tool).await, text, "{tool}");
    }
    assert!(server.text("b_spin").await.contains("fuel"));
    until(async || server.logged(USED) == calls.len()).await;
}

#[tokio::test]
async fn a_call_answers_for_its_spares_start_up() {
    let on_start = "(loop (br_if 0 (i32.lt_u (local.tee $turns (i32.add (local.get $turns) (i32.const 1)))
        (i32.const 10000))))";
    for (limit, words) in [("fuel = 1000", "fuel"), ("memory = '1MiB'", "memory")] {
        let config = format!("[component.b]\nlimits = {{ {limit} }}");
        let mut server = Server::start(Linked { on_start, ..Linked::default() }, &config).await;
        let alone = server.text("b_count").await;
        assert!(alone.contains(words), "{alone}");
        server.text_and_spare("a_count").await;
        assert_eq!(server.text("b_count").await, alone);
    }
}

#[tokio::test]
async fn a_guest_whose_start_up_calls_the_host_gets_no_spare() {
    let linked = Linked { on_start: "(i32.store (i32.const 16) (call $variables))", ..Linked::default() };
    let mut server = Server::start(linked, "[component.a]\nenv = { ONE = '1' }").await;
    assert_eq!(server.text("a_started").await, "1");
    server.0.until_logged("start-up depends on its call").await;
    assert_eq!([server.text("a_started").await, server.text("b_started").await], ["1", "0"]);
    assert_eq!(server.logged(MADE), 0);
}

#[tokio::test]
async fn a_spare_counts_against_the_hosts_memory_and_gives_way_to_a_call() {
    let config = "[host]\nmemory = '8MiB'\n[limits]\nmemory = '8MiB'\n[component.a]\nlimits = { memory = '3MiB' }";
    let mut server = Server::start(Linked::default(), config).await;
    server.text_and_spare("a_count").await;
    assert_eq!(server.text("large").await, "7");
    server.0.until_logged(DROPPED).await;
}

#[tokio::test]
async fn a_reload_drops_the_spares() {
    let mut server = Server::start(Linked::default(), "").await;
    server.text_and_spare("a_count").await;
    fs::write(server.0.dir.path().join("toolcell.toml"), "# edited").unwrap();
    server.0.until_logged(DROPPED).await;
}
