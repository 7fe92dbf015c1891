//! The setting that a refusal suggests works when it is pasted.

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

#[cfg(unix)]
#[test]
fn for_a_path_of_the_host_with_an_odd_name() {
    let site = Site::new("");
    site.write(r#"it's "my" [folder] é/a"#, "");
    site.follow_the_hint("file", &op("read", site.path(r#"it's "my" [folder] é/a"#).to_str().unwrap(), 0));
}

#[test]
fn for_each_cap() {
    for (limit, name, path) in [
        ("file_bytes", "write", "/out/a"),
        ("files_created", "make_files", "/out"),
        ("open_files", "hold_open", "/notes/todo.md"),
    ] {
        let setting = Site::new(&format!("{MOUNTS}limits.{limit} = 2")).follow_the_hint("file", &op(name, path, 3));
        assert!(setting.starts_with(&format!("limits.{limit} = ")), "{setting}");
    }
}

#[test]
fn none_is_given_that_would_be_refused_at_load() {
    let (result, log) = Site::new("").call("file", &op("write", "/tools/more.wasm", 1));
    assert_eq!(result["error"]["kind"], "denied");
    assert!(log.contains("was refused a change to /tools/more.wasm") && !log.contains("mounts = "), "{log}");
}
