//! What is public stays forever. A snapshot may gain lines, but none may change or go.
//!
//! The Rust API's snapshot is compared by `scripts/lint`, and the Python API's by the interop tests.

use std::collections::BTreeMap;
use std::fs;

use axum::body::{Body, to_bytes};
use axum::http::Request;
use serde_json::Value;
use toolcell::config::Config;
use toolcell_server::Server;
use toolcell_tests::repository;
use tower::ServiceExt;

fn assert_snapshot(name: &str, lines: impl IntoIterator<Item = String>) {
    let (path, now) =
        (repository().join("tests/surface").join(name), lines.into_iter().map(|line| line + "\n").collect::<String>());
    if std::env::var_os("UPDATE_SNAPSHOTS").is_some() {
        fs::write(&path, &now).unwrap();
    }
    assert_eq!(fs::read_to_string(path).unwrap(), now, "if this only adds, run again with UPDATE_SNAPSHOTS=1");
}

#[test]
fn commands_and_flags() {
    let mut root = toolcell_cli::definition();
    root.build();
    let commands = root.get_subcommands().filter(|command| command.get_name() != "help");
    let lines = commands.flat_map(|command| {
        command.get_arguments().map(|argument| {
            let values: Vec<_> =
                argument.get_possible_values().iter().map(|value| value.get_name().to_owned()).collect();
            let (short, default) = (argument.get_short(), argument.get_default_values());
            let parts = [
                Some(format!("{} {argument}", command.get_name())),
                short.map(|short| format!("-{short}")),
                argument.is_required_set().then(|| "required".to_owned()),
                default.first().map(|default| format!("default {}", default.display())),
                (!values.is_empty()).then(|| values.join("|")),
            ];
            parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
        })
    });
    assert_snapshot("flags.txt", lines);
}

/// Each route in the server's own OpenAPI document is asked for, and must answer with a status that it declares.
#[tokio::test]
async fn routes_and_their_statuses() {
    let server = Server::builder(toolcell_tests::builder().build().await.unwrap()).build().unwrap();
    let ask = async |method: &str, path: &str| {
        let request = Request::builder().method(method).uri(path).header("host", "localhost");
        server.clone().oneshot(request.body(Body::from("{}")).unwrap()).await.unwrap().map(Body::new)
    };
    let document = to_bytes(ask("GET", "/openapi.json").await.into_body(), usize::MAX).await.unwrap();
    let document: Value = serde_json::from_slice(&document).unwrap();
    let mut lines = Vec::new();
    for (path, methods) in BTreeMap::from_iter(document["paths"].as_object().unwrap()) {
        for (method, operation) in methods.as_object().unwrap() {
            let (method, declared) = (method.to_uppercase(), operation["responses"].as_object().unwrap());
            let query = if path == "/v1/answer" { "?format=prompt" } else { "" };
            let status = ask(&method, &(path.replace("{name}", "any") + query)).await.status();
            assert!(declared.contains_key(status.as_str()), "{method} {path} gave {status}");
            lines.push(format!("{method} {path}: {}", Vec::from_iter(declared.keys().cloned()).join(" ")));
        }
    }
    assert_snapshot("routes.txt", lines);
}

#[test]
fn every_config_key_is_still_read() {
    let path = repository().join("tests/surface/every-key.toml");
    Config::from_toml(&fs::read_to_string(&path).unwrap(), path).unwrap();
}
