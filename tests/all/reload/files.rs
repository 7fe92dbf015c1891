//! Files that come, change and go.

use std::fs;

use toolcell::Toolbox;

use super::{answer, several_looks, site, until_it_gives, until_reported, watch};
use crate::rig::{constant, eventually, names};

#[tokio::test]
async fn files_are_added_replaced_and_removed() {
    let site = site("");
    let host = watch(&site).await;
    let seen = host.status().revision;
    site.write("tools/My Tool.WASM", constant("extra", 5));
    host.changed(seen).await;
    assert_eq!(answer(&host, "extra").await, Some(5), "a call waits for a file that is loading");

    site.write("tools/a.wasm", constant("version", 2));
    until_it_gives(&host, "version", Some(2)).await;
    fs::remove_file(site.path("tools/a.wasm")).unwrap();
    until_it_gives(&host, "version", None).await;
    assert_eq!(names(&host, None), ["extra"]);
}

#[tokio::test]
async fn a_host_that_does_not_watch_keeps_what_it_loaded() {
    let site = site("");
    let host = site.builder().build().await.unwrap();
    site.write("tools/a.wasm", constant("version", 2));
    several_looks().await;
    assert_eq!(answer(&host, "version").await, Some(1));
}

#[tokio::test]
async fn a_half_copied_file_keeps_the_last_good_version_and_is_reported() {
    let (site, next) = (site(""), constant("version", 2));
    let host = watch(&site).await;
    // The first eight bytes are a valid component, with nothing in it.
    for length in [0, 8, next.len() / 2] {
        let reported = host.load_errors();
        site.write("tools/a.wasm", &next[..length]);
        eventually("the fault is reported", async || host.load_errors() != reported).await;
        assert_eq!(host.load_errors()[0].file, site.path("tools/a.wasm"));
        assert_eq!(answer(&host, "version").await, Some(1));
    }
    site.write("tools/a.wasm", next);
    until_it_gives(&host, "version", Some(2)).await;
    assert_eq!(host.load_errors(), []);
}

#[tokio::test]
async fn a_copy_that_keeps_the_size_and_the_date_is_seen() {
    let site = site("");
    let (host, path) = (watch(&site).await, site.path("tools/a.wasm"));
    let date = fs::metadata(&path).unwrap().modified().unwrap();
    several_looks().await;
    site.write("tools/a.wasm", constant("version", 2));
    fs::File::options().write(true).open(&path).unwrap().set_modified(date).unwrap();
    until_it_gives(&host, "version", Some(2)).await;
}

#[tokio::test]
async fn hidden_and_temporary_files_count_only_once_they_are_renamed() {
    let site = site("");
    let host = watch(&site).await;
    let seen = host.status().revision;
    for name in [".a.wasm", "._a.wasm", "a.wasm~", "a.wasm.tmp", "a.wasm.crdownload", "#a.wasm#", "old/a.wasm"] {
        site.write(format!("tools/{name}"), constant("version", 2));
    }
    several_looks().await;
    assert_eq!(host.status().revision, seen);

    // As an editor saves.
    fs::rename(site.path("tools/a.wasm"), site.path("tools/a.wasm~")).unwrap();
    fs::rename(site.path("tools/a.wasm.tmp"), site.path("tools/a.wasm")).unwrap();
    eventually("the new version serves", async || answer(&host, "version").await.unwrap() == 2).await;
}

#[cfg(unix)]
#[tokio::test]
async fn a_swap_of_symlinks_as_kubernetes_does_it_changes_tools_and_config() {
    use std::os::unix::fs::symlink;

    let site = toolcell_tests::Site::new(&[], "");
    let publish = |number: u32| {
        site.write(format!("tools/..{number}/a.wasm"), constant("version", number));
        site.write(format!("tools/..{number}/toolcell.toml"), format!("[tool.version]\ndescription = '{number}'"));
        symlink(format!("..{number}"), site.path("tools/..data_tmp")).unwrap();
        fs::rename(site.path("tools/..data_tmp"), site.path("tools/..data")).unwrap();
    };
    publish(1);
    for name in ["a.wasm", "toolcell.toml"] {
        symlink(format!("..data/{name}"), site.path("tools").join(name)).unwrap();
    }
    let host = site.builder().config_file(site.path("tools/toolcell.toml")).watch(true).build().await.unwrap();
    publish(2);
    fs::remove_dir_all(site.path("tools/..1")).unwrap();
    eventually("the new version serves", async || answer(&host, "version").await.unwrap() == 2).await;
    eventually("the new config holds", async || host.tools()[0].description == "2").await;
}

#[tokio::test]
async fn the_directory_may_come_late_be_swapped_and_go() {
    let site = site("");
    fs::rename(site.path("tools"), site.path("first")).unwrap();
    let host = watch(&site).await;
    assert!(host.tools().is_empty());
    fs::rename(site.path("first"), site.path("tools")).unwrap();
    until_it_gives(&host, "version", Some(1)).await;

    site.write("second/a.wasm", constant("version", 2));
    fs::rename(site.path("tools"), site.path("first")).unwrap();
    fs::rename(site.path("second"), site.path("tools")).unwrap();
    eventually("the new version serves", async || answer(&host, "version").await.unwrap() == 2).await;

    fs::remove_dir_all(site.path("tools")).unwrap();
    until_it_gives(&host, "version", None).await;
}

#[tokio::test]
async fn a_wit_file_beside_a_component_is_watched_too() {
    let site = site("");
    let host = watch(&site).await;
    site.write("tools/a.wit", "package a:b;\nworld a {\n/// Gives the version.\nexport version: func() -> u32;\n}");
    eventually("the comment is used", async || host.tools()[0].description == "Gives the version.").await;
}

#[tokio::test]
async fn a_pinned_file_changes_only_with_its_pin() {
    use sha2::{Digest, Sha256};

    let pin =
        |number| format!("[component.a]\nsha256 = '{}'", hex::encode(Sha256::digest(constant("version", number))));
    let site = site(&pin(1));
    let host = watch(&site).await;
    site.write("tools/a.wasm", constant("version", 2));
    until_reported(&host, "not the one that the config pins").await;
    assert_eq!(answer(&host, "version").await, Some(1));

    site.write("toolcell.toml", pin(2));
    eventually("the new version serves", async || answer(&host, "version").await.unwrap() == 2).await;
    site.write("toolcell.toml", pin(3));
    until_it_gives(&host, "version", None).await;
}
