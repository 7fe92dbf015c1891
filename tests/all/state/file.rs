//! Choosing and opening a store.

use rusqlite::Connection;
use serde_json::json;
use toolcell::{Error, ErrorKind, ToolCall};

use super::Store;
use super::suite::{STATE, avoid_midnight, recall, remember};

const VERSION_1: &str = include_str!("store-v1.sql");
const ADDED: &str = "CREATE TABLE last_write (log INTEGER NOT NULL, count INTEGER NOT NULL) STRICT;
                     CREATE TABLE last_log_a (log INTEGER NOT NULL, previous INTEGER) STRICT;
                     CREATE TABLE last_log_b (log INTEGER NOT NULL, previous INTEGER) STRICT;";

/// A SQLite store whose file is what `sql` makes.
fn made_by(sql: &str) -> Store {
    let store = Store::sqlite();
    Connection::open(store.file()).unwrap().execute_batch(sql).unwrap();
    store
}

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
async fn a_file_in_format_1_keeps_its_state_and_counts() {
    let store = made_by(VERSION_1);
    let host = store
        .host("component.memory.state = 100\ntool.forget.quota = '1/day'\ncaller.ann = {}\ncaller.bob.rate = '1/min'")
        .await;
    let recall_as = |caller| host.execute(ToolCall::new("recall", json!({"key": "city"})).caller(caller));

    assert_eq!(recall(&host, "city").await.as_deref(), Ok("Lyon"));
    assert_eq!(recall(&host, "gone").await, Err(ErrorKind::ToolError));
    assert_eq!(recall_as("ann").await.text(), "Oslo");
    for refused in [recall_as("bob").await, host.call("forget", json!({"key": "city"})).await] {
        assert_eq!(refused.error.unwrap().kind, ErrorKind::RateLimited);
    }
    // The city takes 42 bytes, and this entry 35 beside its text.
    assert_eq!(remember(&host, "k", &"x".repeat(24)).await, Some(ErrorKind::Denied));
    assert_eq!(remember(&host, "k", &"x".repeat(23)).await, None);
}

#[tokio::test]
async fn a_new_file_is_in_format_1_with_the_added_tables() {
    let format = |store: &Store| -> Vec<String> {
        let sql = "SELECT sql FROM sqlite_schema WHERE sql NOTNULL
                   UNION SELECT application_id || '/' || user_version FROM pragma_application_id, pragma_user_version
                   ORDER BY 1";
        let db = Connection::open(store.file()).unwrap();
        db.prepare(sql).unwrap().query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
    };
    let new = Store::sqlite();
    let _host = new.host(STATE).await;
    assert_eq!(format(&new), format(&made_by(&format!("{VERSION_1}{ADDED}"))));
}

#[tokio::test]
async fn a_file_of_another_version_or_program_is_refused_and_left_alone() {
    let newer = made_by(&format!("{VERSION_1} PRAGMA user_version = 2"));
    let foreign = made_by("CREATE TABLE orders (id)");
    let text = Store::sqlite();
    std::fs::write(text.file(), "Someone's notes.").unwrap();
    for (store, expected) in [(newer, "version 2"), (foreign, "another program"), (text, "not a database")] {
        let before = std::fs::read(store.file()).unwrap();
        let (line, message) = refusal(&store, STATE).await;
        assert_eq!(line, Some(3));
        assert!(message.contains(expected), "{message}");
        assert_eq!(std::fs::read(store.file()).unwrap(), before);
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
