//! A call that can change something runs alone, and all others run side by side.

use std::sync::{Arc, Mutex};

use futures::future::join_all;
use serde_json::{Value, json};
use toolcell::model::{Answer, Format};
use toolcell::{Host, HostBuilder, ToolError};
use toolcell_tests::Site;

use crate::outcome::value;
use crate::rig::{builder, spec};

type Steps = Arc<Mutex<Vec<String>>>;

const CALLS: [&str; 6] = ["read", "read", "write", "write", "read", "read"];
const IN_ORDER: &str = "+0 +1 -0 -1 +2 -2 +3 -3 +4 +5 -4 -5";

/// Adds the tools `read` and `write`, which note `+n` as they start and `-n` as they end.
fn with_recorders(steps: &Steps) -> HostBuilder {
    ["read", "write"].into_iter().fold(builder("[tool.read]\nread_only = true"), |builder, name| {
        let steps = steps.clone();
        builder.native(spec(name), move |arguments| {
            let steps = steps.clone();
            async move {
                steps.lock().unwrap().push(format!("+{}", arguments["n"]));
                tokio::task::yield_now().await;
                steps.lock().unwrap().push(format!("-{}", arguments["n"]));
                Ok::<_, ToolError>("ok")
            }
        })
    })
}

async fn answer(host: &Host, calls: impl IntoIterator<Item = (&'static str, Value)>) -> Value {
    let block =
        |(index, (name, input))| json!({"type": "tool_use", "id": format!("c{index}"), "name": name, "input": input});
    let content: Vec<Value> = calls.into_iter().enumerate().map(block).collect();
    Answer::new(Format::Anthropic).run(host, &json!({"role": "assistant", "content": content})).await.unwrap()
}

fn numbered() -> impl Iterator<Item = (&'static str, Value)> {
    CALLS.into_iter().enumerate().map(|(n, name)| (name, json!({"n": n})))
}

#[tokio::test]
async fn a_turn_keeps_its_order_around_each_change() {
    let steps = Steps::default();
    answer(&with_recorders(&steps).build().await.unwrap(), numbered()).await;
    assert_eq!(steps.lock().unwrap().join(" "), IN_ORDER);
}

#[tokio::test]
async fn the_inner_calls_of_a_tool_are_a_turn_of_their_own() {
    let steps = Steps::default();
    let host = with_recorders(&steps).native_with_context(spec("all"), |_, context| async move {
        join_all(numbered().map(|(name, arguments)| context.call(name, arguments))).await;
        Ok::<_, ToolError>("ok")
    });
    value(host.build().await.unwrap().call("all", json!({})).await);
    assert_eq!(steps.lock().unwrap().join(" "), IN_ORDER);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_write_and_an_append_in_one_turn_are_both_kept() {
    let site = Site::new(&["disk"], "[component.disk]\nmounts = [{ host = 'notes', guest = '/notes', write = true }]");
    site.write("notes/a", "");
    let host = site.builder().build().await.unwrap();
    for _ in 0..30 {
        answer(
            &host,
            [("write", 3), ("append", 4)].map(|(op, n)| ("file", json!({"op": op, "path": "/notes/a", "n": n}))),
        )
        .await;
        assert_eq!(site.read("notes/a").len(), 7);
    }
}

#[tokio::test]
async fn what_a_tool_can_change_follows_from_its_grants() {
    let url = "url = 'https://api.example.com/'";
    for (config, tool, can_change) in [
        (String::new(), "file", false),
        ("[component.disk]\nmounts = [{ host = 'notes', guest = '/notes' }]".into(), "file", false),
        ("[component.disk]\nmounts = [{ host = 'notes', guest = '/notes', write = true }]".into(), "file", true),
        (format!("[component.disk]\nhttp = [{{ {url}, methods = ['GET', 'HEAD'] }}]"), "file", false),
        (format!("[component.disk]\nhttp = [{{ {url} }}]"), "file", true),
        ("[database.d]\nurl = 'sqlite:d.sql'\n[component.disk]\ndatabases = ['d']".into(), "file", false),
        ("[database.d]\nurl = 'sqlite:d.db'\nwrite = true\n[component.disk]\ndatabases = ['d']".into(), "file", true),
        ("[component.disk]\nstate = '1KiB'".into(), "file", true),
        ("[component.disk]\nstate = '1KiB'\n[tool.file]\nread_only = true".into(), "file", false),
        ("[component.relay]\ncalls = ['*']".into(), "forward", false),
        ("[component.relay]\ncalls = ['*']\n[component.disk]\nstate = '1KiB'".into(), "forward", true),
        ("[composite.plan]\ntools = ['forward']\n[component.relay]\ncalls = ['file']".into(), "plan", false),
        (
            "[composite.plan]\ntools = ['forward']\n[component.relay]\ncalls = ['file']\n[component.disk]\nstate = '1KiB'"
                .into(),
            "plan",
            true,
        ),
    ] {
        let site = Site::new(&["disk", "relay"], &config);
        site.write("notes/a", "");
        site.write("d.sql", "CREATE TABLE t (a);");
        let tools = site.builder().build().await.unwrap().tools();
        assert_eq!(tools.iter().find(|spec| spec.name == tool).unwrap().can_change(), can_change, "{config}");
    }
}
