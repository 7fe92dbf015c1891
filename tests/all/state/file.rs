//! Choosing and opening a store.

use rusqlite::Connection;
use serde_json::json;
use toolcell::{Error, ErrorKind};

use super::Store;
use super::suite::{STATE, avoid_midnight, recall, remember};

async fn refusal(store: &Store, config: &str) -> (Option<usize>, String) {
    match store.builder(config).build().await.err() {
        Some(Error::Config(error)) => (error.line, error.message),
        other => panic!("expected a config error, not {other:?}"),
    }
}

#[tokio::test]
async fn the_default_file_is_made_only_for_quotas_and_state() {
    avoid_midnight().await;
    let store = Store::memory();
    let file = store.folder.path().join(".toolcell/state.db");
    let host = async |config: &str| store.builder(config).default_store_file(&file).build().await.unwrap();

    host("tool.recall.rate = '1/day'").await;
    assert!(!file.parent().unwrap().exists());

    let config = format!("{STATE}\ntool.remember.quota = '1/day'\ntool.recall.rate = '1/day'");
    for expected in [None, Some(ErrorKind::RateLimited)] {
        let host = host(&config).await;
        assert_eq!(remember(&host, "k", "v").await, expected);
        assert_eq!(recall(&host, "k").await.as_deref(), Ok("v"));
        assert_eq!(recall(&host, "k").await, Err(ErrorKind::RateLimited));
    }
}

#[tokio::test]
async fn a_file_of_another_version_or_program_is_refused_and_left_alone() {
    let (newer, foreign) = (Store::sqlite(), Store::sqlite());
    drop(newer.host(STATE).await);
    for (store, sql, expected) in
        [(newer, "PRAGMA user_version = 2", "version 2"), (foreign, "CREATE TABLE orders (id)", "another program")]
    {
        let file = store.folder.path().join("state.db");
        Connection::open(&file).unwrap().execute_batch(sql).unwrap();
        let before = std::fs::read(&file).unwrap();
        let (line, message) = refusal(&store, STATE).await;
        assert_eq!(line, Some(3));
        assert!(message.contains(expected), "{message}");
        assert_eq!(std::fs::read(&file).unwrap(), before);
    }
}

#[tokio::test]
async fn settings_that_cannot_hold_are_refused_without_their_password() {
    for url in ["mysql://user:hunter2@127.0.0.1", "redis://user:hunter2@127.0.0.1:port", "sqlite::memory:"] {
        let (line, message) = refusal(&Store::at(url), STATE).await;
        assert_eq!(line, Some(3));
        assert!(!message.contains("hunter2"), "{message}");
    }
    assert_eq!(refusal(&Store::memory(), "component.memory.state = 8").await.0, Some(1));
}

#[tokio::test]
async fn only_the_calls_that_need_a_dead_store_are_refused() {
    // It takes connections and hangs up.
    let server = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let store = Store::at(&format!("redis://{}", server.local_addr().unwrap()));
    tokio::spawn(async move { while server.accept().await.is_ok() {} });

    let builder = store.builder(&format!("{STATE}\ntool.forget.quota = '1/day'"));
    let host = builder.file(toolcell_tests::guest("calculator")).build().await.unwrap();
    for tool in ["forget", "recall"] {
        let error = host.call(tool, json!({"key": "k"})).await.error.unwrap();
        assert_eq!((error.kind, error.retryable), (ErrorKind::Unavailable, true), "{tool}");
    }
    assert_eq!(host.call("calculate", json!({"expression": "6 * 7"})).await.text(), "42");
}
