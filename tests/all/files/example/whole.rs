//! A write is whole or not at all, and changes nothing about a file but its bytes.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

use futures::future::join_all;
use serde_json::{Value, json};
use toolcell_tests::{cache_dir, cli};

use super::super::site::denied;
use super::{Tools, allowed, append, edit};

/// Each way to change a file that holds "old": the tool, its arguments and what the file then holds.
fn changes() -> [(&'static str, Value, String); 4] {
    let (short, long) = ("s".repeat(3000), "l".repeat(9000));
    [
        ("write_file", json!({"content": long}), long.clone()),
        ("write_file", append(&short), format!("old{short}")),
        ("write_file", append(&long), format!("old{long}")),
        ("edit_file", edit("old", &long), long),
    ]
}

#[tokio::test]
async fn a_file_keeps_its_mode_and_a_symlink_stays_one() {
    let tools = Tools::new().await;
    let (real, link) = (tools.site.path("out/bin/real"), tools.site.path("out/link"));
    tools.put("bin/real", "");
    fs::set_permissions(&real, PermissionsExt::from_mode(0o750)).unwrap();
    symlink("../bin/real", tools.site.path("out/bin/near")).unwrap();
    symlink("bin/near", &link).unwrap();
    for (tool, arguments, expected) in changes() {
        tools.put("bin/real", "old");
        tools.text(tool, "link", arguments).await;
        assert!(tools.bytes("bin/real") == expected.as_bytes() && link.is_symlink());
        assert_eq!(fs::metadata(&real).unwrap().permissions().mode() & 0o777, 0o750);
    }
    assert_eq!(tools.value("file_info", "link", json!({})).await["link_to"], "bin/near");

    fs::remove_file(&real).unwrap();
    tools.text("write_file", "link", json!({"content": "new"})).await;
    assert_eq!(tools.bytes("bin/real"), b"new");
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_file_keeps_its_extended_attributes() {
    let tools = Tools::new().await;
    tools.put("a", "old");
    let (path, mut value) = (tools.site.path("out/a"), [0; 3]);
    rustix::fs::setxattr(&path, "user.tag", b"red", rustix::fs::XattrFlags::empty()).unwrap();
    tools.text("edit_file", "a", edit("old", "new")).await;
    rustix::fs::getxattr(&path, "user.tag", &mut value).unwrap();
    assert_eq!(&value, b"red");
}

#[tokio::test]
async fn a_link_that_cannot_be_kept_is_refused() {
    let tools = Tools::new().await;
    tools.site.write("notes/a", "old");
    fs::hard_link(tools.site.path("notes/a"), tools.site.path("out/hard")).unwrap();
    symlink("../notes/a", tools.site.path("out/far")).unwrap();
    symlink("loop", tools.site.path("out/loop")).unwrap();
    for (tool, arguments, _) in changes() {
        denied(tools.call(tool, "hard", arguments.clone()).await, "hard-linked");
        denied(tools.call(tool, "far", arguments.clone()).await, "leads out");
        tools.refuses(tool, "loop", arguments, "loop").await;
    }
    assert_eq!(tools.bytes("hard"), b"old");
}

#[tokio::test]
async fn a_program_that_has_a_log_open_keeps_it_after_an_append() {
    let tools = Tools::new().await;
    tools.put("log", "1");
    let mut log = File::options().append(true).open(tools.site.path("out/log")).unwrap();
    tools.text("write_file", "log", append("2")).await;
    log.write_all(b"3").unwrap();
    assert_eq!(tools.bytes("log"), b"123");
}

#[tokio::test]
async fn a_write_past_the_calls_cap_leaves_the_old_file() {
    let tools = Tools::with("limits = { file_bytes = 1000 }").await;
    tools.put("a", "old");
    for (tool, arguments, _) in changes() {
        denied(tools.call(tool, "a", arguments).await, "more than 1000 bytes");
        assert_eq!((tools.bytes("a"), tools.names()), (b"old".into(), vec!["a".into()]));
    }
}

#[tokio::test]
async fn a_full_disk_is_named_and_leaves_the_old_file() {
    let tools = Tools::new().await;
    // Just under the limit below, which has to leave room for the guest's memory image.
    let old = format!("old{}", ".".repeat((1 << 20) - 1000));
    tools.put("a", &old);
    // This fills the cache, which the command could not write to.
    tools.text("file_info", "a", json!({})).await;
    let replacement = ("write_file", json!({"content": "n".repeat(2 << 20)}), String::new());
    for (tool, mut arguments, _) in changes().into_iter().skip(1).chain([replacement]) {
        arguments["path"] = "/out/a".into();
        tools.site.write("arguments", arguments.to_string());
        let mut command = Command::new("sh");
        // With the signal ignored, a write past the limit fails part-way, as one to a full disk does.
        command.args(["-c", r#"trap '' XFSZ; ulimit -f 2048; exec "$0" call "$1" - < arguments"#]);
        command.arg(cli().get_program()).arg(tool).env("TOOLCELL_CACHE_DIR", cache_dir());
        let printed = String::from_utf8(command.current_dir(tools.site.path("")).output().unwrap().stdout).unwrap();
        assert!(printed.contains("the disk is full") && !printed.contains("os error"), "{printed}");
        assert!(tools.bytes("a") == old.as_bytes() && tools.names() == ["a"]);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn of_four_writes_at_once_one_is_left_whole() {
    let tools = Tools::new().await;
    let contents = [("a", 400_000), ("b", 300_000), ("c", 200_000), ("d", 100_000)].map(|(c, n)| c.repeat(n));
    join_all(contents.iter().map(|content| tools.text("write_file", "a", json!({"content": content})))).await;
    assert!(contents.contains(&tools.site.read("out/a")));
    assert_eq!(tools.names(), ["a"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn appends_and_edits_that_overlap_in_two_hosts_are_all_kept() {
    let tools = Tools::new().await;
    let other = tools.site.builder().build().await.unwrap();
    tools.put("a", String::from_iter((0..18).map(|n| format!("<{n}>\n"))));
    let line = |n: usize| format!("[{n}]{}\n", " ".repeat(n % 3 * 3000));
    let calls = (0..18).map(|n| {
        let (tool, mut arguments) = match n % 3 {
            0 => ("edit_file", edit(&format!("<{n}>\n"), &line(n))),
            _ => ("write_file", append(&line(n))),
        };
        arguments["path"] = "/out/a".into();
        let host = [&tools.host, &other][n % 2];
        async move { host.call(tool, arguments).await }
    });
    let results = join_all(calls).await;
    let text = tools.site.read("out/a");
    for (n, result) in results.into_iter().enumerate() {
        allowed(result);
        assert_eq!(text.matches(&line(n)).count(), 1, "{n}");
    }
    assert_eq!(tools.names(), ["a"]);
}
