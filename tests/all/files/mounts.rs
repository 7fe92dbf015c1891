//! What a mount gives, and what lies outside it.

use std::fs;

use toolcell::ErrorKind;
use toolcell::config::{ComponentConfig, Mount};

use super::site::{SECRET, Site, allowed, denied, failed, unread};
use super::{MOUNTS, file, file_to};

#[tokio::test]
async fn without_a_mount_there_are_no_files() {
    let site = Site::new("");
    let host = site.host().await;
    denied(file(&host, "read", "/notes/todo.md", 0).await, "access to /notes/todo.md (it has no folders)");
    denied(file(&host, "read", "secret.txt", 0).await, "access to /secret.txt");
    denied(file(&host, "list", "/", 0).await, "access to /");
    denied(file(&host, "write", "/out/new", 1).await, "a change to /out/new");
    let by_host_path = file(&host, "read", site.path("secret.txt").to_str().unwrap(), 0).await;
    assert_eq!(by_host_path.error.unwrap().kind, ErrorKind::Denied);
}

#[tokio::test]
async fn a_guest_that_does_without_a_refused_file_succeeds() {
    let site = Site::new("");
    assert_eq!(allowed(file(&site.host().await, "read_or_not", "/notes/todo.md", 0).await), "false");
}

#[tokio::test]
async fn a_read_only_mount_is_read_and_never_changed() {
    let site = Site::new(MOUNTS);
    fs::create_dir(site.path("notes/empty")).unwrap();
    site.write("out/mine", "");
    let host = site.host().await;
    assert!(allowed(file(&host, "read", "/notes/todo.md", 0).await).contains("buy tea"));

    for op in ["write", "append", "set_len", "touch", "remove"] {
        denied(file(&host, op, "/notes/todo.md", 1).await, "a change to /notes/todo.md, which is read-only");
    }
    for op in ["make_files", "make_dirs", "remove_dir"] {
        denied(file(&host, op, "/notes/empty", 1).await, "read-only");
    }
    denied(file_to(&host, "rename", "/notes/todo.md", "/out/taken").await, "read-only");
    denied(file_to(&host, "rename", "/out/mine", "/notes/todo.md").await, "read-only");
    assert_eq!(site.read("notes/todo.md"), "buy tea");
    assert_eq!(allowed(file(&host, "list", "/notes", 0).await), "2");
}

#[tokio::test]
async fn a_writable_mount_takes_every_ordinary_change() {
    let site = Site::new(MOUNTS);
    let host = site.host().await;
    allowed(file(&host, "write", "/out/é a", 200_000).await);
    allowed(file(&host, "append", "/out/é a", 5).await);
    assert_eq!(site.read("out/é a").len(), 200_005);
    allowed(file(&host, "set_len", "/out/é a", 3).await);
    allowed(file(&host, "touch", "/out/é a", 0).await);
    allowed(file(&host, "make_dirs", "/out", 2).await);
    allowed(file_to(&host, "rename", "/out/é a", "/out/0/b").await);
    allowed(file_to(&host, "rename", "/out/0", "/out/1/2").await);
    assert_eq!(site.read("out/1/2/b"), "xxx");
    allowed(file(&host, "remove", "/out/1/2/b", 0).await);
    allowed(file(&host, "remove_dir", "/out/1/2", 0).await);
    assert!(!site.path("out/1/2").exists());
}

#[tokio::test]
async fn a_missing_file_is_the_tools_own_error() {
    let site = Site::new(MOUNTS);
    failed(file(&site.host().await, "read", "/notes/done.md", 0).await, ErrorKind::ToolError, "No such file");
}

#[tokio::test]
async fn dots_move_inside_a_mount_but_not_out_of_it() {
    let site = Site::new(MOUNTS);
    site.write("notes/old/a", "");
    site.write("out/mine", "");
    let host = site.host().await;
    allowed(file(&host, "read", "/notes/old/../todo.md", 0).await);
    allowed(file(&host, "read", "/./notes//todo.md", 0).await);

    for path in
        ["/notes/../secret.txt", "/notes/old/../../secret.txt", "/out/../notes/todo.md", "/../notes/../secret.txt"]
    {
        unread(file(&host, "read", path, 0).await, "leads out of its folder");
    }
    unread(file(&host, "list", "/out/../secret.txt", 0).await, "leads out of its folder");
    for op in ["write", "remove", "make_dirs"] {
        denied(file(&host, op, "/out/../secret.txt", 1).await, "leads out of its folder");
    }
    denied(file_to(&host, "rename", "/out/../secret.txt", "/out/taken").await, "leads out");
    denied(file_to(&host, "rename", "/out/mine", "/out/../secret.txt").await, "leads out");
    unread(file(&host, "read", "/../secret.txt", 0).await, "the folders are /notes and /out");
    assert_eq!(site.read("secret.txt"), SECRET);
}

#[tokio::test]
async fn the_folders_above_a_mount_hold_only_the_way_to_it() {
    let site = Site::new("");
    let disk = ComponentConfig::default()
        .mount(Mount::new(site.path("notes"), "/home/me/notes/"))
        .mount(Mount::new(site.path("out"), "/home/out").writable());
    let host = site.builder().component("disk", disk).build().await.unwrap();
    for (folder, entries) in [("/", "1"), ("/home", "2"), ("/home/me", "1"), ("/home/out", "0")] {
        assert_eq!(allowed(file(&host, "list", folder, 0).await), entries, "{folder}");
    }
    allowed(file(&host, "write", "/home/out/a", 1).await);
    denied(file(&host, "write", "/home/a", 1).await, "a change to /home/a");
    unread(file(&host, "read", "/home/me/notes2/todo.md", 0).await, "was not found");
}

#[tokio::test]
async fn a_mount_can_be_the_root() {
    let site = Site::new("[component.disk]\nmounts = [{ host = 'notes', guest = '/' }]");
    let host = site.host().await;
    allowed(file(&host, "read", "todo.md", 0).await);
    unread(file(&host, "read", "../secret.txt", 0).await, "leads out");
}

#[tokio::test]
async fn a_large_folder_is_listed_whole() {
    let site = Site::new(MOUNTS);
    (0..1024).for_each(|index| site.write(format!("out/{index}"), ""));
    assert_eq!(allowed(file(&site.host().await, "list", "/out", 0).await), "1024");
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_name_that_is_not_utf_8_is_left_out_of_a_listing() {
    use std::os::unix::ffi::OsStrExt;

    let site = Site::new(MOUNTS);
    site.write(std::ffi::OsStr::from_bytes(b"notes/caf\xe9"), "");
    assert_eq!(allowed(file(&site.host().await, "list", "/notes", 0).await), "1");
}

#[tokio::test]
async fn a_folder_that_goes_away_is_unavailable_until_it_is_back() {
    let site = Site::new(MOUNTS);
    let host = site.host().await;
    fs::remove_dir_all(site.path("notes")).unwrap();
    failed(file(&host, "read", "/notes/todo.md", 0).await, ErrorKind::Unavailable, "/notes");
    site.write("notes/todo.md", "buy milk");
    assert!(allowed(file(&host, "read", "/notes/todo.md", 0).await).contains("buy milk"));
}
