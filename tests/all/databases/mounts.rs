//! A database inside a mount.

use std::io::Read;
use std::process::{Command, Stdio};

use serde_json::json;

use super::{READ_ONLY, query, table};
use crate::files::site::{Site, allowed};

#[tokio::test]
async fn no_mount_opens_a_databases_files_under_any_name() {
    let config = READ_ONLY.replace("sqlite:", "sqlite:notes/");
    let site = Site::new(&config.replace("databases", "mounts = [{ host = 'notes', guest = '/notes' }]\ndatabases"));
    let application = rusqlite::Connection::open(site.path("notes/real.db")).unwrap();
    application.execute_batch("PRAGMA journal_mode = WAL; CREATE TABLE t (a)").unwrap();
    std::os::unix::fs::symlink("real.db", site.path("notes/shop.db")).unwrap();
    std::fs::hard_link(site.path("notes/real.db"), site.path("notes/twin")).unwrap();
    site.write("notes/real.db-journal", "");
    let host = site.host().await;
    table(query(&host, "SELECT * FROM t").await);

    let open = |name| host.call("file", json!({"op": "reopen", "path": format!("/notes/{name}"), "n": 1}));
    for name in ["shop.db", "real.db", "real.db-wal", "real.db-shm", "real.db-journal", "twin"] {
        let result = open(name).await;
        assert!(result.is_error() && result.text().contains("belongs to a database"), "{name}: {}", result.text());
    }
    allowed(open("todo.md").await);
}

#[tokio::test]
async fn a_database_of_the_embedders_own_keeps_its_locks() {
    let site = Site::new("[component.disk]\nmounts = [{ host = 'notes', guest = '/notes' }]");
    let path = site.path("notes/app.db");
    let application = rusqlite::Connection::open(&path).unwrap();
    application.execute_batch("PRAGMA journal_mode = WAL; CREATE TABLE t (a)").unwrap();
    let host = site.host().await;

    let open = |name| host.call("file", json!({"op": "reopen", "path": format!("/notes/{name}"), "n": 1}));
    for name in ["app.db", "app.db-shm", "app.db", "app.db-shm"] {
        let result = open(name).await;
        assert!(result.is_error() && result.text().contains("belongs to a database"), "{name}: {}", result.text());
    }
    // Another program that finds no lock takes itself for the last one, and removes the log as it leaves.
    let count = || {
        let script = "import sqlite3, sys; db = sqlite3.connect(sys.argv[1]); \
            print(db.execute('SELECT count(*) FROM t').fetchone()[0]); db.close()";
        Command::new("python3").args(["-c", script]).arg(&path).output().unwrap().stdout
    };
    assert_eq!(count(), b"0\n");
    application.execute_batch("INSERT INTO t VALUES (1)").unwrap();
    assert_eq!(count(), b"1\n");

    drop(application);
    allowed(open("app.db").await);
}

#[tokio::test]
async fn a_new_database_keeps_the_locks_of_its_first_transaction() {
    let site = Site::new("[component.disk]\nmounts = [{ host = 'notes', guest = '/notes' }]");
    let path = site.path("notes/app.db");
    let application = rusqlite::Connection::open(&path).unwrap();
    application.execute_batch("PRAGMA journal_mode = MEMORY; BEGIN; CREATE TABLE t (a)").unwrap();
    assert_eq!(path.metadata().unwrap().len(), 0);
    let result = site.host().await.call("file", json!({"op": "reopen", "path": "/notes/app.db", "n": 1})).await;

    let script = "import sqlite3, sys; sqlite3.connect(sys.argv[1], timeout=0).execute('CREATE TABLE other (a)')";
    let other = Command::new("python3").args(["-c", script]).arg(&path).output().unwrap();
    assert!(String::from_utf8_lossy(&other.stderr).contains("database is locked"), "{other:?}");
    assert!(result.is_error() && result.text().contains("belongs to a database"), "{}", result.text());
}

#[tokio::test]
async fn the_embedders_lock_is_kept_though_another_program_took_one_first() {
    let site = Site::new("[component.disk]\nmounts = [{ host = 'notes', guest = '/notes' }]");
    let path = site.path("notes/todo.md");
    let script = "import fcntl, sys; file = open(sys.argv[1], 'r+'); fcntl.lockf(file, fcntl.LOCK_SH); \
        print(flush=True); sys.stdin.read(); fcntl.lockf(file, fcntl.LOCK_EX | fcntl.LOCK_NB)";
    let mut other = Command::new("python3");
    other.args(["-c", script]).arg(&path).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut other = other.spawn().unwrap();
    other.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    let application = std::fs::File::open(&path).unwrap();
    rustix::fs::fcntl_lock(&application, rustix::fs::FlockOperation::LockShared).unwrap();

    let result = site.host().await.call("file", json!({"op": "reopen", "path": "/notes/todo.md", "n": 1})).await;
    let other = other.wait_with_output().unwrap();
    assert!(String::from_utf8_lossy(&other.stderr).contains("BlockingIOError"), "{other:?}");
    assert!(result.is_error() && result.text().contains("is locked"), "{}", result.text());
}

#[tokio::test(flavor = "multi_thread")]
async fn calls_may_read_a_closed_database_side_by_side() {
    let site = Site::new("[component.disk]\nmounts = [{ host = 'notes', guest = '/notes' }]");
    rusqlite::Connection::open(site.path("notes/app.db")).unwrap().execute_batch("CREATE TABLE t (a)").unwrap();
    let host = site.host().await;
    let read = || host.call("file", json!({"op": "reopen", "path": "/notes/app.db", "n": 25}));
    for result in futures::future::join_all([read(), read(), read(), read()]).await {
        allowed(result);
    }
}
