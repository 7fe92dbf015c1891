//! What is public stays forever. A snapshot may gain lines, but none may change or go.
//!
//! The Rust API's snapshot is compared by `scripts/lint`, and the Python API's by the interop tests.

use std::fs;

use serde_json::Value;
use toolcell::config::Config;
use toolcell_tests::repository;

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

#[test]
fn routes_and_their_statuses() {
    let document = fs::read_to_string(repository().join("host/server/src/http/openapi.json")).unwrap();
    let document: Value = serde_json::from_str(&document).unwrap();
    let members = |object: &Value| object.as_object().cloned().unwrap();
    let lines = members(&document["paths"]).into_iter().flat_map(|(path, methods)| {
        members(&methods).into_iter().map(move |(method, operation)| {
            let statuses: Vec<_> = members(&operation["responses"]).keys().cloned().collect();
            format!("{} {path}: {}", method.to_uppercase(), statuses.join(" "))
        })
    });
    assert_snapshot("routes.txt", lines);
}

#[test]
fn every_config_key_is_still_read() {
    let path = repository().join("tests/surface/every-key.toml");
    Config::from_toml(&fs::read_to_string(&path).unwrap(), path).unwrap();
}
