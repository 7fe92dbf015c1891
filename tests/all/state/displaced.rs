//! The store's file is removed, replaced or locked under a running host.
#![cfg(unix)]

use std::fs;

use rusqlite::Connection;
use serde_json::json;
use toolcell::{Engine, ErrorKind};

use super::Store;
use super::suite::{STATE, recall, remember};
use crate::rig::eventually;

#[tokio::test]
async fn writes_are_kept_after_the_folder_is_removed() {
    let store = Store::at("sqlite:.toolcell/state.db");
    let hosts = [store.host(STATE).await, store.host(STATE).await];
    assert_eq!(remember(&hosts[0], "before", "v").await, None);
    fs::remove_dir_all(store.folder.path().join(".toolcell")).unwrap();
    assert_eq!(remember(&hosts[0], "first", "1").await, None);
    assert_eq!(remember(&hosts[1], "second", "2").await, None);
    drop(hosts);

    let keys = store.host(STATE).await.call("list_memories", json!({})).await.value();
    assert_eq!(keys, json!({"keys": ["first", "second"]}));
}

#[tokio::test]
async fn a_replaced_file_is_used_whole_and_the_one_moved_away_is_complete() {
    let (store, backup) = (Store::sqlite(), Store::sqlite());
    Connection::open(backup.file()).unwrap().execute_batch(include_str!("store-v1.sql")).unwrap();
    let hosts = [store.host(STATE).await, store.host(STATE).await];
    assert_eq!(remember(&hosts[0], "city", "Rome").await, None);

    let aside = Store::sqlite();
    fs::rename(store.file(), aside.file()).unwrap();
    fs::rename(backup.file(), store.file()).unwrap();
    assert_eq!(remember(&hosts[0], "first", "1").await, None);
    assert_eq!(remember(&hosts[1], "second", "2").await, None);
    drop(hosts);

    let host = store.host(STATE).await;
    for (key, text) in [("city", "Lyon"), ("first", "1"), ("second", "2")] {
        assert_eq!(recall(&host, key).await.as_deref(), Ok(text));
    }
    assert_eq!(recall(&aside.host(STATE).await, "city").await.as_deref(), Ok("Rome"));
}

#[tokio::test]
async fn a_copy_made_between_calls_is_whole_and_can_be_copied_back() {
    let (store, backup) = (Store::sqlite(), Store::sqlite());
    // Other tests' calls would keep the shared engine busy.
    let engine = Engine::builder().cache_dir(toolcell_tests::cache_dir()).build().unwrap();
    let host = async || store.builder(STATE).engine(engine.clone()).build().await.unwrap();
    let hosts = [host().await, host().await];
    assert_eq!(remember(&hosts[0], "city", "Rome").await, None);
    fs::copy(store.file(), backup.file()).unwrap();

    assert_eq!(remember(&hosts[0], "city", "Oslo").await, None);
    assert_eq!(remember(&hosts[1], "later", &"x".repeat(500)).await, None);
    fs::copy(backup.file(), store.file()).unwrap();

    assert_eq!(remember(&hosts[1], "after", "1").await, None);
    assert_eq!(recall(&hosts[0], "city").await.as_deref(), Ok("Rome"));
    assert_eq!(hosts[0].call("list_memories", json!({})).await.value(), json!({"keys": ["after", "city"]}));
}

#[tokio::test]
async fn nothing_is_lost_with_the_log_alone() {
    let store = Store::sqlite();
    let host = store.host(STATE).await;
    let log = store.folder.path().join("state.db-wal");
    assert_eq!(remember(&host, "before", "1").await, None);
    // It is there only for a moment after a read.
    eventually("the log is removed", async || {
        assert_eq!(recall(&host, "before").await.as_deref(), Ok("1"));
        fs::remove_file(&log).is_ok()
    })
    .await;
    assert_eq!(remember(&host, "after", "2").await, None);

    let keys = store.host(STATE).await.call("list_memories", json!({})).await.value();
    assert_eq!(keys, json!({"keys": ["after", "before"]}));
}

#[tokio::test]
async fn writes_are_refused_while_the_file_is_no_store() {
    let store = Store::sqlite();
    let host = store.host(STATE).await;
    fs::remove_file(store.file()).unwrap();
    fs::write(store.file(), "Someone's notes.").unwrap();
    assert_eq!(remember(&host, "k", "v").await, Some(ErrorKind::Unavailable));
    assert_eq!(fs::read(store.file()).unwrap(), b"Someone's notes.");
    fs::remove_file(store.file()).unwrap();
    assert_eq!(remember(&host, "k", "v").await, None);
}

/// The runtime has one thread, so a write that waited on it would keep the lock from being released.
#[tokio::test]
async fn a_write_waits_for_a_lock_off_the_runtime() {
    let store = Store::sqlite();
    let host = store.host(STATE).await;
    assert_eq!(remember(&host, "k", "first").await, None);
    let other = Connection::open(store.file()).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    let release = async {
        tokio::time::sleep(std::time::Duration::from_millis(200)).await;
        other.execute_batch("COMMIT").unwrap();
    };
    assert_eq!(tokio::join!(remember(&host, "k", "second"), release).0, None);
}
