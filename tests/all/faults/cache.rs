//! A cache that is damaged, unusable or gone, and a tools directory that vanishes.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::time::{Duration, SystemTime};

use serde_json::json;
use toolcell::ErrorKind::Unavailable;

use super::{Rig, answers};
use crate::handmade::constant;
use crate::outcome::{ended, value};

#[tokio::test]
async fn code_is_cached_by_content_in_a_private_directory() {
    let rig = Rig::new();
    assert_eq!(rig.compilations_to_answer().await, 1);
    assert_eq!(rig.site.path("cache").metadata().unwrap().permissions().mode() & 0o777, 0o700);

    let renamed = rig.site.path("tools/renamed.wasm");
    fs::rename(rig.site.path("tools/answer.wasm"), &renamed).unwrap();
    assert_eq!(rig.compilations_to_answer().await, 0);
    fs::write(renamed, constant("answer", 43)).unwrap();
    assert_eq!(value(rig.start().await.call("answer", json!({})).await), 43);
}

#[tokio::test]
async fn a_damaged_entry_is_rebuilt() {
    let rig = Rig::new();
    rig.compilations_to_answer().await;
    let entries = rig.cache_entries();
    assert_eq!(entries.len(), 2);
    for entry in &entries {
        let whole = fs::read(entry).unwrap();
        let mut flipped = whole.clone();
        flipped[whole.len() / 2] ^= 1;
        for damaged in [Vec::new(), whole[..whole.len() / 2].to_vec(), vec![0; whole.len()], flipped] {
            fs::write(entry, damaged).unwrap();
            rig.compilations_to_answer().await;
            assert!(fs::read(entry).unwrap() == whole);
        }
    }
    assert_eq!(rig.cache_entries(), entries);
}

#[tokio::test]
async fn one_components_entry_is_never_taken_for_anothers() {
    let (rig, other) = (Rig::new(), Rig::new());
    other.site.write("tools/answer.wasm", constant("answer", 7));
    drop((rig.start().await, other.start().await));
    other.cache_entries().iter().zip(rig.cache_entries()).for_each(|(from, to)| _ = fs::copy(from, to).unwrap());
    assert_eq!(rig.compilations_to_answer().await, 1);
}

#[tokio::test]
async fn a_cache_that_cannot_be_written_costs_only_time() {
    // File modes do not bind root, so something else stands in the way: first of the directory, then of each entry.
    let rig = Rig::new();
    rig.site.write("cache", "a file");
    assert_eq!([rig.compilations_to_answer().await, rig.compilations_to_answer().await], [1, 1]);

    fs::remove_file(rig.site.path("cache")).unwrap();
    rig.compilations_to_answer().await;
    let entries = rig.cache_entries();
    entries.iter().for_each(|entry| fs::remove_file(entry).and_then(|()| fs::create_dir(entry)).unwrap());
    assert_eq!(rig.compilations_to_answer().await, 1);
    assert_eq!(rig.cache_entries(), entries);
}

#[tokio::test]
async fn a_read_only_cache_is_used_but_one_that_others_can_write_is_not() {
    let rig = Rig::new();
    rig.compilations_to_answer().await;
    for (mode, compilations) in [(0o500, 0), (0o777, 1)] {
        fs::set_permissions(rig.site.path("cache"), Permissions::from_mode(mode)).unwrap();
        assert_eq!(rig.compilations_to_answer().await, compilations);
    }
}

#[tokio::test]
async fn hosts_that_start_together_can_share_a_cold_cache() {
    let rig = Rig::new();
    for host in futures::future::join_all((0..4).map(|_| rig.start())).await {
        answers(&host).await;
    }
    assert_eq!((rig.cache_entries().len(), rig.compilations_to_answer().await), (2, 0));
}

#[tokio::test]
async fn a_listed_tool_survives_the_loss_of_its_file_or_of_the_cache() {
    for lost in ["tools", "cache"] {
        let rig = Rig::new();
        let (cold, warm) = (rig.start().await, rig.start().await);
        fs::remove_dir_all(rig.site.path(lost)).unwrap();
        answers(&warm).await;
        answers(&cold).await;
    }
}

#[tokio::test]
async fn with_both_gone_a_tool_is_unavailable_until_the_same_bytes_return() {
    let rig = Rig::new();
    rig.compilations_to_answer().await;
    let host = rig.start().await;
    ["tools", "cache"].iter().for_each(|lost| fs::remove_dir_all(rig.site.path(lost)).unwrap());
    ended(&host.call("answer", json!({})).await, Unavailable, "could not be loaded");

    rig.site.write("tools/answer.wasm", constant("answer", 7));
    ended(&host.call("answer", json!({})).await, Unavailable, "could not be loaded");
    rig.site.write("tools/answer.wasm", constant("answer", 42));
    answers(&host).await;
}

#[tokio::test]
async fn the_cache_keeps_what_was_used_last_up_to_its_cap() {
    let rig = Rig::new();
    rig.compilations_to_answer().await;
    let days_ago = |days: u64| SystemTime::now() - Duration::from_secs(days * 86_400);
    for entry in rig.cache_entries() {
        fs::File::open(entry).unwrap().set_modified(days_ago(90)).unwrap();
    }
    assert_eq!(rig.compilations_to_answer().await, 0);

    // The files are sparse, so they take no room on the disk.
    let others = [("new.toolcell-code", 1, 1 << 30), ("old.toolcell-code", 2, 1 << 30), ("notes.txt", 99, 1 << 30)];
    for (name, days, bytes) in others {
        let file = fs::File::create(rig.site.path("cache").join(name)).unwrap();
        file.set_len(bytes).and_then(|()| file.set_modified(days_ago(days))).unwrap();
    }
    rig.site.write("tools/second.wasm", constant("second", 2));
    assert_eq!(rig.compilations_to_answer().await, 1);
    assert_eq!(others.map(|(name, ..)| rig.site.path("cache").join(name).exists()), [true, false, true]);

    let unused = rig.site.path("cache/new.toolcell-code");
    fs::File::open(&unused).unwrap().set_modified(days_ago(61)).unwrap();
    rig.site.write("tools/third.wasm", constant("third", 3));
    assert_eq!((rig.compilations_to_answer().await, unused.exists()), (1, false));
}
