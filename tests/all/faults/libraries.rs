//! Libraries that components share, and large files that are not read again.

use std::fs;
use std::time::Duration;

use serde_json::json;

use super::Rig;
use crate::handmade::{constant, wasm};
use crate::linked::{Linked, entries};
use crate::outcome::value;

/// A site with the files `a` and `b`, which differ in all but their library.
fn two_files(linked: Linked<'_>) -> Rig {
    let rig = Rig::new();
    fs::remove_file(rig.site.path("tools/answer.wasm")).unwrap();
    rig.site.write("tools/a.wasm", Linked { own: 10, ..linked }.build());
    rig.site.write("tools/b.wasm", Linked { own: 20, ..linked }.build());
    rig
}

async fn both_answer(rig: &Rig) {
    let host = rig.start().await;
    assert_eq!(host.load_errors(), []);
    for (tool, count) in [("a_count", 11), ("b_count", 21), ("a_count", 11)] {
        assert_eq!(value(host.call(tool, json!({})).await), count);
    }
    assert_eq!(host.components()[0].imports, ["wasi:cli/environment@0.2.0"]);
}

#[tokio::test]
async fn components_share_a_librarys_code_and_none_of_its_state() {
    let rig = two_files(Linked::default());
    both_answer(&rig).await;
    assert_eq!(entries(&rig.site.path("cache"), "code").len(), 3);
}

#[tokio::test]
async fn any_part_that_is_lost_or_damaged_is_compiled_again() {
    let rig = two_files(Linked::default());
    both_answer(&rig).await;
    for entry in entries(&rig.site.path("cache"), "code") {
        let whole = fs::read(&entry).unwrap();
        for damaged in [None, Some(&whole[1..])] {
            fs::remove_file(&entry).unwrap();
            damaged.inspect(|bytes| fs::write(&entry, bytes).unwrap());
            both_answer(&rig).await;
            assert!(fs::read(&entry).unwrap() == whole);
        }
    }
}

#[tokio::test]
async fn a_library_that_cannot_be_taken_out_runs_where_it_is() {
    let own_table = Linked { in_library: "(table 1 funcref)", ..Linked::default() };
    let own_types = Linked { in_component: "(core type (module))", ..Linked::default() };
    for linked in [own_table, own_types] {
        let rig = two_files(linked);
        both_answer(&rig).await;
        assert_eq!(entries(&rig.site.path("cache"), "code").len(), 2);
    }
}

#[tokio::test]
async fn no_component_can_import_a_library_that_it_does_not_hold() {
    let rig = Rig::new();
    rig.site.write("tools/answer.wasm", wasm(r#"(component (import "toolcell-library-x00" (core module)))"#));
    let [error] = rig.start().await.load_errors().try_into().unwrap();
    assert!(error.cause.contains("keeps for itself"), "{error}");
}

#[tokio::test]
async fn a_large_file_that_changes_but_keeps_its_size_and_date_is_read_again() {
    let rig = Rig::new();
    let path = rig.site.path("tools/answer.wasm");
    let date = path.metadata().unwrap().modified().unwrap();
    for answer in [1, 2] {
        // A custom section of 1 MiB, with an empty name.
        fs::write(&path, [constant("answer", answer), vec![0, 0x80, 0x80, 0x40], vec![0; 1 << 20]].concat()).unwrap();
        fs::File::open(&path).unwrap().set_modified(date).unwrap();
        tokio::time::sleep(Duration::from_millis(150)).await;
        for _ in 0..2 {
            assert_eq!(value(rig.start().await.call("answer", json!({})).await), answer);
        }
    }
    assert_eq!(entries(&rig.site.path("cache"), "hash").len(), 2);
}
