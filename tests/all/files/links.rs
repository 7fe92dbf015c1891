//! Symlinks, hard links, FIFOs and sockets.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use serde_json::json;

use super::site::{SECRET, Site, allowed, denied, unread};
use super::{file, file_to, op};

/// `wasi` starts its paths at the first mount.
const MOUNTS: &str = r#"[component.disk]
mounts = [{ host = "out", guest = "/out", write = true }, { host = "notes", guest = "/notes" }]
"#;

#[tokio::test]
async fn a_symlink_is_followed_only_inside_its_mount() {
    let site = Site::new(MOUNTS);
    site.write("out/real", "inside");
    symlink("real", site.path("out/near")).unwrap();
    symlink("../secret.txt", site.path("out/far")).unwrap();
    symlink(site.path("secret.txt"), site.path("out/absolute")).unwrap();
    symlink("..", site.path("out/up")).unwrap();
    symlink("../planted", site.path("out/dangling")).unwrap();
    let host = site.host().await;

    assert!(allowed(file(&host, "read", "/out/near", 0).await).contains("inside"));
    assert_eq!(allowed(file(&host, "list", "/out", 0).await), "6");
    for path in ["/out/far", "/out/absolute", "/out/up/secret.txt", "/out/dangling"] {
        unread(file(&host, "read", path, 0).await, "leads out of its folder");
        denied(file(&host, "write", path, 1).await, "leads out of its folder");
    }
    unread(file(&host, "list", "/out/up/", 0).await, "leads out");
    unread(host.call("wasi", op("open", "up/", 0)).await, "leads out");
    allowed(host.call("wasi", op("is_folder", ".", 0)).await);
    assert!(host.call("wasi", op("is_folder", "up/", 0)).await.is_error());
    allowed(file(&host, "remove", "/out/far", 0).await);
    assert_eq!(site.read("secret.txt"), SECRET);
    assert!(!site.path("planted").exists());
}

#[tokio::test]
async fn a_guest_makes_no_links() {
    let site = Site::new(MOUNTS);
    let host = site.host().await;
    denied(host.call("wasi", json!({"op": "symlink", "path": "link", "to": "../secret.txt"})).await, "symlink");
    denied(file_to(&host, "hard_link", "/notes/todo.md", "/out/link").await, "hard link");
    denied(file_to(&host, "hard_link", "/out/../secret.txt", "/out/link").await, "hard link");
    assert_eq!(fs::read_dir(site.path("out")).unwrap().count(), 0);
}

#[tokio::test]
async fn a_hard_linked_file_is_read_but_not_changed() {
    let site = Site::new(MOUNTS);
    fs::hard_link(site.path("notes/todo.md"), site.path("out/linked")).unwrap();
    let host = site.host().await;
    allowed(file(&host, "read", "/out/linked", 0).await);
    for op in ["write", "append", "set_len"] {
        denied(file(&host, op, "/out/linked", 1).await, "hard-linked");
    }
    assert_eq!(site.read("notes/todo.md"), "buy tea");
}

/// Otherwise one call could move it under a name that another has found safe to write to, and is about to open.
#[tokio::test]
async fn a_hard_linked_file_stays_where_it_is() {
    let site = Site::new(MOUNTS);
    site.write("out/folder/plain", "");
    fs::hard_link(site.path("secret.txt"), site.path("out/folder/linked")).unwrap();
    let host = site.host().await;
    denied(file_to(&host, "rename", "/out/folder/linked", "/out/folder/plain").await, "hard-linked");
    denied(file_to(&host, "rename", "/out/folder", "/out/moved").await, "hard-linked");

    // A new file may take its name, which is how such a file is edited.
    allowed(file_to(&host, "rename", "/out/folder/plain", "/out/folder/linked").await);
    allowed(file_to(&host, "rename", "/out/folder", "/out/moved").await);
    assert_eq!(site.read("secret.txt"), SECRET);
}

#[tokio::test]
async fn a_move_cannot_aim_a_symlink_elsewhere() {
    let site = Site::new(MOUNTS);
    site.write("out/a/b/c/file", "");
    site.write("out/whole/c/file", "");
    symlink("../../secret.txt", site.path("out/a/b/link")).unwrap();
    symlink("../c/file", site.path("out/whole/c/link")).unwrap();
    let host = site.host().await;
    denied(file_to(&host, "rename", "/out/a/b/link", "/out/a/link").await, "symlink would then point");
    denied(file_to(&host, "rename", "/out/a/b/link/", "/out/a/link").await, "symlink would then point");
    denied(file_to(&host, "rename", "/out/a/b", "/out/b").await, "symlink would then point");
    allowed(file_to(&host, "rename", "/out/whole", "/out/a/whole").await);
}

#[tokio::test]
async fn a_fifo_or_socket_is_refused_and_not_waited_on() {
    let site = Site::new(MOUNTS);
    assert!(Command::new("mkfifo").args([site.path("notes/pipe"), site.path("out/pipe")]).status().unwrap().success());
    symlink("pipe", site.path("notes/link")).unwrap();
    let _socket = std::os::unix::net::UnixListener::bind(site.path("notes/socket")).unwrap();
    let host = site.host().await;
    for path in ["/notes/pipe", "/notes/link", "/notes/socket"] {
        unread(file(&host, "read", path, 0).await, "is a FIFO, socket or device");
    }
    denied(file(&host, "write", "/out/pipe", 1).await, "FIFO");
    denied(host.call("wasi", op("touch", "pipe", 0)).await, "FIFO");
    denied(file_to(&host, "rename", "/out/pipe", "/out/todo.md").await, "FIFO");
    assert_eq!(allowed(file(&host, "list", "/notes", 0).await), "4");
}
