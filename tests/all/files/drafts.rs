//! What the host does for any guest that replaces a file by moving a new one over it.

use std::fs::{self, File};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};

use serde_json::json;
use toolcell::{ErrorKind, Host, ToolResult};

use super::site::{SECRET, Site, allowed, denied, failed};
use super::{MOUNTS, file, file_to};

const DRAFT: &str = "/out/.toolcell-draft";

async fn replace(host: &Host, by_way_of: &str, path: &str) -> ToolResult {
    host.call("file", json!({"op": "write_and_rename", "path": by_way_of, "to": path, "n": 3})).await
}

#[tokio::test]
async fn a_replaced_file_keeps_its_mode_and_owner_but_not_setuid() {
    let site = Site::new(MOUNTS);
    let host = site.host().await;
    let path = site.path("out/a");
    for by_way_of in [DRAFT, "/out/a.tmp"] {
        for (before, after) in [(0o600, 0o600), (0o755, 0o755), (0o664, 0o664), (0o6750, 0o750)] {
            site.write("out/a", "old");
            // Only root can do this. For others, the owner to keep is their own.
            _ = chown(&path, Some(1234), Some(5678));
            fs::set_permissions(&path, PermissionsExt::from_mode(before)).unwrap();
            let old = fs::metadata(&path).unwrap();
            allowed(replace(&host, by_way_of, "/out/a").await);
            let new = fs::metadata(&path).unwrap();
            assert_eq!((new.mode() & 0o7777, new.uid(), new.gid()), (after, old.uid(), old.gid()));
            assert_eq!(site.read("out/a"), "xxx");
        }
    }
}

#[tokio::test]
async fn a_new_file_has_the_usual_mode_and_a_moved_one_its_own() {
    let site = Site::new(MOUNTS);
    let host = site.host().await;
    let mode = |path| fs::metadata(site.path(path)).unwrap().mode() & 0o777;
    allowed(replace(&host, DRAFT, "/out/new").await);
    assert_eq!(mode("out/new"), mode("notes/todo.md"));
    fs::set_permissions(site.path("out/new"), PermissionsExt::from_mode(0o700)).unwrap();
    site.write("out/other", "");
    allowed(file_to(&host, "rename", "/out/new", "/out/other").await);
    assert_eq!(mode("out/other"), 0o700);
}

#[tokio::test]
async fn a_draft_ends_with_its_call_and_one_left_by_a_killed_host_is_hidden_and_cleared() {
    let site = Site::new(MOUNTS);
    site.write("out/.toolcell-draft", "left behind");
    let host = site.host().await;
    assert_eq!(allowed(file(&host, "list", "/out", 0).await), "0");
    allowed(file(&host, "write", DRAFT, 10).await);
    allowed(file(&host, "write_and_remove", DRAFT, 3).await);
    assert!(replace(&host, DRAFT, "/out/absent/a").await.is_error());
    assert_eq!(fs::read_dir(site.path("out")).unwrap().count(), 0);
}

#[tokio::test]
async fn a_folder_has_one_draft_at_a_time() {
    let site = Site::new(MOUNTS);
    let host = site.host().await;
    let other_host = File::open(site.path("out")).unwrap();
    other_host.lock().unwrap();
    failed(replace(&host, DRAFT, "/out/a").await, ErrorKind::ToolError, "busy");
    other_host.unlock().unwrap();
    allowed(replace(&host, DRAFT, "/out/a").await);
}

#[tokio::test]
async fn a_move_beside_a_draft_replaces_nothing() {
    let site = Site::new(MOUNTS);
    site.write("out/a", "ours");
    site.write("out/b", "another program's");
    let host = site.host().await;
    failed(file_to(&host, "rename_beside_draft", "/out/a", "/out/b").await, ErrorKind::ToolError, "exists");
    denied(file_to(&host, "rename_beside_draft", "/out/../secret.txt", "/out/c").await, "leads out");
    allowed(file_to(&host, "rename_beside_draft", "/out/a", "/out/c").await);
    assert_eq!(
        ["out/b", "out/c"].map(|path| fs::read_to_string(site.path(path)).unwrap()),
        ["another program's", "ours"]
    );
}

#[tokio::test]
async fn a_draft_is_under_the_rules_for_any_file() {
    let site = Site::new(&format!("{MOUNTS}limits = {{ file_bytes = 100, files_created = 2 }}"));
    let host = site.host().await;
    denied(replace(&host, "/notes/.toolcell-draft", "/out/a").await, "read-only");
    denied(replace(&host, DRAFT, "/notes/todo.md").await, "read-only");
    denied(replace(&host, "/out/../.toolcell-draft", "/out/a").await, "leads out");
    denied(replace(&host, DRAFT, "/out/../secret.txt").await, "leads out");
    denied(file(&host, "write", DRAFT, 101).await, "more than 100 bytes");
    denied(file(&host, "write_and_remove", DRAFT, 3).await, "more than 2 new files");
    assert_eq!(site.read("secret.txt"), SECRET);
}
