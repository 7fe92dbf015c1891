//! The caps on one call.

use super::site::{Site, allowed, denied};
use super::{file, op};

fn site(limits: &str) -> Site {
    let mounts = "mounts = [{ host = 'out', guest = '/out', write = true }]";
    Site::new(&format!("[component.disk]\n{mounts}\nlimits = {{ {limits} }}"))
}

#[tokio::test]
async fn bytes_written_are_capped_for_each_call() {
    let site = site("file_bytes = 1000");
    let host = site.host().await;
    for (op, most) in [("write", 1000), ("append", 1000), ("rewrite", 10)] {
        allowed(file(&host, op, "/out/a", most).await);
        denied(file(&host, op, "/out/a", most + 1).await, "more than 1000 bytes of writing");
    }
    denied(file(&host, "write", "/out/big", 5_000_000).await, "writing");
    assert!(site.read("out/big").len() <= 1000);
}

#[tokio::test]
async fn a_hole_counts_as_written() {
    let site = site("file_bytes = 1000");
    let host = site.host().await;
    for (tool, name, path, most) in
        [("file", "set_len", "/out/a", 1000), ("file", "write_far", "/out/b", 999), ("wasi", "write_at", "c", 999)]
    {
        denied(host.call(tool, op(name, path, most + 1)).await, "writing");
        allowed(host.call(tool, op(name, path, most)).await);
    }
    allowed(file(&host, "write_far", "/out/b", 1500).await);
}

#[tokio::test]
async fn new_files_and_folders_are_capped() {
    let site = site("files_created = 5");
    let host = site.host().await;
    for op in ["make_files", "make_dirs"] {
        std::fs::create_dir(site.path(format!("out/{op}"))).unwrap();
        denied(file(&host, op, &format!("/out/{op}"), 6).await, "more than 5 new files");
        assert_eq!(allowed(file(&host, "list", &format!("/out/{op}"), 0).await), "5");
    }
    // Five of these are there already.
    allowed(file(&host, "make_files", "/out/make_files", 10).await);
    allowed(file(&host, "make_dirs", "/out", 5).await);
}

#[tokio::test]
async fn open_files_are_capped_however_they_are_held() {
    let site = site("open_files = 4");
    site.write("out/a", "a");
    let host = site.host().await;
    for (tool, name, path) in [("file", "hold_open", "/out/a"), ("wasi", "hold_streams", "a")] {
        allowed(host.call(tool, op(name, path, 4)).await);
        denied(host.call(tool, op(name, path, 5)).await, "more than 4 open files");
    }
    allowed(file(&host, "hold_listings", "/out", 3).await);
    denied(file(&host, "hold_listings", "/out", 5).await, "more than 4 open files");
    allowed(file(&host, "reopen", "/out/a", 600).await);
}

#[tokio::test]
async fn a_high_cap_on_open_files_can_be_reached() {
    let site = site("open_files = 520");
    site.write("out/a", "a");
    allowed(file(&site.host().await, "hold_open", "/out/a", 520).await);
}
