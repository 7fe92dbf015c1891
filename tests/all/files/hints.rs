//! The setting that a refusal suggests works when it is pasted.

use serde_json::json;

use super::site::Site;
use super::{MOUNTS, op};

#[test]
fn for_a_folder_beside_the_config() {
    let site = Site::new("");
    let setting = site.follow_the_hint("file", &op("read", "/notes/todo.md", 0));
    assert_eq!(setting, r#"mounts = [{ host = "notes", guest = "/notes" }]"#);

    // Each hint keeps what was granted before.
    let setting = site.follow_the_hint("file", &op("write", "/out/new", 1));
    assert_eq!(Some(&*setting), MOUNTS.lines().nth(1));
    let setting = site.follow_the_hint("file", &op("append", "/notes/todo.md", 1));
    assert_eq!(setting.matches("write = true").count(), 2);
}

#[test]
fn for_a_file_whose_folders_are_still_to_be_made() {
    let site = Site::new("");
    site.install("files", "files.wasm");
    let setting = site.follow_the_hint("write_file", &json!({"path": "/out/a/b/new", "content": "x"}));
    assert_eq!(setting, r#"mounts = [{ host = "out", guest = "/out", write = true }]"#);
}

#[cfg(unix)]
#[test]
fn for_a_path_of_the_host_with_an_odd_name() {
    let site = Site::new("");
    site.write(r#"it's "my" [folder] é/a"#, "");
    site.follow_the_hint("file", &op("read", site.path(r#"it's "my" [folder] é/a"#).to_str().unwrap(), 0));
}

#[test]
fn for_each_cap_and_it_keeps_the_other_limits() {
    for (limit, name, path) in [
        ("file_bytes", "write", "/out/a"),
        ("files_created", "make_files", "/out"),
        ("open_files", "hold_open", "/notes/todo.md"),
    ] {
        let site = Site::new(&format!("{MOUNTS}limits = {{ timeout = '1m', {limit} = 2 }}"));
        let setting = site.follow_the_hint("file", &op(name, path, 3));
        assert!(setting.starts_with(&format!(r#"limits = {{ timeout = "1m", {limit} = "#)), "{setting}");
    }
}

#[test]
fn none_is_given_that_would_be_refused_at_load() {
    let (result, log) = Site::new("").call("file", &op("write", "/tools/more.wasm", 1));
    assert_eq!(result["error"]["kind"], "denied");
    assert!(log.contains("was refused a change to /tools/more.wasm") && !log.contains("mounts = "), "{log}");
}

#[test]
fn none_is_given_for_the_hosts_own_files_a_hidden_folder_or_one_that_is_missing() {
    let site = Site::new("[audit]\npath = 'logs/audit.jsonl'\n[database.shop]\nurl = 'sqlite:data/shop.sql'");
    ["logs/old", "data/shop.sql", ".keys/a"].into_iter().for_each(|file| site.write(file, ""));
    let config = site.path("toolcell.toml");
    let paths = ["notes.txt", "/logs/old", "/data/a", "/tools/a", "/.keys/a", "/absent/a", config.to_str().unwrap()];
    for path in paths {
        let (_, log) = site.call("file", &op("read", path, 0));
        assert!(log.contains("was refused access to") && !log.contains("mounts = "), "{log}");
    }
}

#[test]
fn for_a_component_with_an_odd_name() {
    let site = Site::new("");
    std::fs::rename(site.path("tools/disk.wasm"), site.path("tools/disk [1] it's.wasm")).unwrap();
    site.follow_the_hint("file", &op("read", "/notes/todo.md", 0));
}
