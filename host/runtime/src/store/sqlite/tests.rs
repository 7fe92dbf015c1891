//! A file is copied over the store at each point of its use.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use rusqlite::Connection;
use rusqlite::config::DbConfig;
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use toolcell_core::policy::state::Write;

use super::file::StoreFile;
use super::mixed::Mixed;
use super::overwrite::{serial, set_serial};
use super::step::{Answer, Step};
use crate::store::StoreError;

fn write(file: &mut StoreFile, key: &str) {
    let change = Write { key: key.into(), expected: None, value: Some(vec![0; 500]), ttl_ms: None, grant: 1 << 20 };
    Step::Write { space: String::new(), change }.apply(file).unwrap();
}

fn keys(file: &mut StoreFile) -> Vec<String> {
    let answer = Step::Keys { space: String::new(), prefix: String::new() }.apply(file).unwrap();
    if let Answer::Keys(keys) = answer { keys } else { panic!("these are not keys") }
}

/// A closed store that holds `key`.
fn store(path: &Path, key: &str) -> StoreFile {
    let mut file = StoreFile::open(path).unwrap();
    write(&mut file, key);
    file.close();
    file
}

#[test]
fn a_file_copied_over_an_open_store_is_used_whole() {
    let cases = [0, -1000, 1000].into_iter().flat_map(|lead| (0..4).map(move |n| (lead, n & 1 > 0, n & 2 > 0)));
    for (lead, has_log, closes_first) in cases {
        let folder = tempfile::tempdir().unwrap();
        let [path, backup] = ["state #1?.db", "backup"].map(|name| folder.path().join(name));
        let mut file = store(&path, "kept");
        fs::copy(&path, &backup).unwrap();
        // Another store's serial number may be on either side of this one's.
        let copy = Connection::open(&backup).unwrap();
        set_serial(&copy, serial(&copy).unwrap() + lead).unwrap();
        drop(copy);
        (0..20).for_each(|n| write(&mut file, &format!("closed {n}")));
        file.close();
        let mut other = StoreFile::open(&path).unwrap();
        if has_log {
            write(&mut file, "logged");
        }
        assert_eq!(keys(&mut file), keys(&mut other));

        fs::copy(&backup, &path).unwrap();
        if closes_first {
            file.close();
        }
        let refused = Step::Keys { space: String::new(), prefix: String::new() }.apply(&mut file);
        assert_eq!(matches!(refused, Err(StoreError::Down(_))), has_log, "the other host has the old log open");
        write(&mut other, "first");
        write(&mut file, "second");
        other.close();

        assert_eq!(keys(&mut file), ["first", "kept", "second"], "{lead} {has_log} {closes_first}");
        let check = Connection::open(&path).unwrap().query_row("PRAGMA integrity_check", [], |row| row.get(0));
        assert_eq!(check, Ok("ok".to_owned()));
    }
}

#[test]
fn a_host_that_was_idle_during_a_copy_keeps_what_others_wrote_since() {
    let folder = tempfile::tempdir().unwrap();
    let [path, backup] = ["state.db", "backup"].map(|name| folder.path().join(name));
    let mut idle = store(&path, "kept");
    fs::copy(&path, &backup).unwrap();
    for n in 0..5 {
        write(&mut idle, &format!("closed {n}"));
        idle.close();
    }
    fs::copy(&backup, &path).unwrap();

    let mut busy = StoreFile::open(&path).unwrap();
    write(&mut busy, "logged");
    Connection::open(&path).unwrap().execute_batch("VACUUM").unwrap();
    assert_eq!(keys(&mut idle), ["kept", "logged"]);
}

/// A store with a write in its log, and a backup from two checkpoints before.
fn store_and_backup(folder: &Path) -> (StoreFile, [PathBuf; 2]) {
    let [path, backup] = ["state.db", "backup"].map(|name| folder.join(name));
    store(&path, "kept");
    fs::copy(&path, &backup).unwrap();
    let mut file = store(&path, "closed");
    write(&mut file, "logged");
    (file, [path, backup])
}

fn assert_refused_until_copied_again(path: &Path, backup: &Path) {
    let before = fs::read(path).unwrap();
    assert!(StoreFile::open(path).err().unwrap().is::<Mixed>());
    assert_eq!(fs::read(path).unwrap(), before);
    _ = fs::remove_file(path.with_extension("db-wal"));
    fs::copy(backup, path).unwrap();
    assert_eq!(keys(&mut StoreFile::open(path).unwrap()), ["kept"]);
}

#[test]
fn a_killed_hosts_log_is_applied_only_to_its_own_file() {
    let (folder, killed) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let (_file, [running, backup]) = store_and_backup(folder.path());
    let path = killed.path().join("state.db");
    let leave_log_beside = |file| {
        fs::copy(file, &path).unwrap();
        fs::copy(running.with_extension("db-wal"), path.with_extension("db-wal")).unwrap();
    };
    leave_log_beside(&running);
    assert_eq!(keys(&mut StoreFile::open(&path).unwrap()), ["closed", "kept", "logged"]);
    leave_log_beside(&backup);
    assert_refused_until_copied_again(&path, &backup);
}

#[test]
fn the_latest_backup_does_not_get_the_next_logs_writes() {
    for edit in ["", "UPDATE entries SET key = 'edited'", "ANALYZE"] {
        let (folder, killed) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let [path, backup] = ["state.db", "backup"].map(|name| folder.path().join(name));
        let mut file = store(&path, "kept");
        fs::copy(&path, &backup).unwrap();
        Connection::open(&path).unwrap().execute_batch(edit).unwrap();
        write(&mut file, "logged");

        let left = killed.path().join("state.db");
        fs::copy(path.with_extension("db-wal"), left.with_extension("db-wal")).unwrap();
        fs::copy(&backup, &left).unwrap();
        assert_refused_until_copied_again(&left, &backup);

        fs::copy(&backup, &path).unwrap();
        assert_eq!(keys(&mut file), ["kept"], "{edit}");
    }
}

#[test]
fn a_write_that_changes_nothing_leaves_the_file_alone() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("state.db");
    let mut file = store(&path, "kept");
    let before = fs::read(&path).unwrap();
    Step::Admit { meters: Vec::new(), spend: true }.apply(&mut file).unwrap();
    file.close();
    assert_eq!(fs::read(&path).unwrap(), before);
}

/// Another program holds a transaction open on the file.
fn reader(path: &Path) -> Connection {
    let reader = Connection::open(path).unwrap();
    reader.execute_batch("BEGIN; SELECT count(*) FROM entries").unwrap();
    reader
}

#[test]
fn a_log_that_is_partly_in_its_file_fits_no_copy() {
    for restarts in [false, true] {
        let folder = tempfile::tempdir().unwrap();
        let [path, backup] = ["state.db", "backup"].map(|name| folder.path().join(name));
        let mut file = store(&path, "kept");
        fs::copy(&path, &backup).unwrap();
        write(&mut file, "copied into the file");
        if restarts {
            Connection::open(&path).unwrap().execute_batch("PRAGMA wal_checkpoint").unwrap();
        }
        let _reader = reader(&path);
        write(&mut file, "left in the log");
        file.close();
        fs::copy(&backup, &path).unwrap();
        assert!(StoreFile::open(&path).err().unwrap().is::<Mixed>(), "{restarts}");
    }
}

#[test]
fn a_log_fits_no_other_history_of_its_file_though_another_program_began_it() {
    let folder = tempfile::tempdir().unwrap();
    let [path, other] = ["state.db", "other.db"].map(|name| folder.path().join(name));
    store(&path, "kept");
    fs::copy(&path, &other).unwrap();
    store(&other, "there");
    let mut file = store(&path, "here");
    keys(&mut file);
    Connection::open(&path).unwrap().execute_batch("ANALYZE").unwrap();
    write(&mut file, "logged");
    fs::copy(path.with_extension("db-wal"), other.with_extension("db-wal")).unwrap();
    assert!(StoreFile::open(&other).is_err());
}

#[test]
fn an_open_store_goes_on_if_its_added_tables_are_dropped_or_emptied() {
    for command in ["DROP TABLE", "DELETE FROM"] {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("state.db");
        let mut file = store(&path, "kept");
        write(&mut file, "logged");
        let sql = ["last_write", "last_log_a", "last_log_b"].map(|table| format!("{command} {table};")).concat();
        Connection::open(&path).unwrap().execute_batch(&sql).unwrap();
        write(&mut file, "after");
        assert_eq!(keys(&mut file), ["after", "kept", "logged"]);
    }
}

#[test]
fn a_backup_from_before_another_programs_writes_is_not_mixed_with_a_later_log() {
    let (folder, killed) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let [path, backup] = ["state.db", "backup"].map(|name| folder.path().join(name));
    let mut file = store(&path, "kept");
    (0..50).for_each(|n| write(&mut file, &format!("key {n}")));
    file.close();
    fs::copy(&path, &backup).unwrap();
    Connection::open(&path).unwrap().execute_batch("DELETE FROM entries").unwrap();
    // The reader keeps the file as that program left it, so only a check of its pages can tell.
    let reader = reader(&path);
    write(&mut file, "logged");
    reader.execute_batch("COMMIT").unwrap();

    let left = killed.path().join("state.db");
    fs::copy(path.with_extension("db-wal"), left.with_extension("db-wal")).unwrap();
    // A file's time may count in ticks of 10 ms.
    std::thread::sleep(Duration::from_millis(20));
    fs::copy(&backup, &left).unwrap();
    assert!(StoreFile::open(&left).err().unwrap().is::<Mixed>());

    fs::copy(&backup, &path).unwrap();
    reader.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true).unwrap();
    drop(reader);
    assert_eq!(keys(&mut file).len(), 51);
}

#[test]
fn a_copy_with_the_same_serial_number_is_read_afresh() {
    let folder = tempfile::tempdir().unwrap();
    let [path, backup] = ["state.db", "backup"].map(|name| folder.path().join(name));
    for (path, key) in [(&path, "first"), (&backup, "second")] {
        store(path, key);
        set_serial(&Connection::open(path).unwrap(), 1).unwrap();
        fs::File::options().write(true).open(path).unwrap().set_modified(UNIX_EPOCH).unwrap();
    }
    let mut file = StoreFile::open(&path).unwrap();
    assert_eq!(keys(&mut file), ["first"]);
    fs::copy(&backup, &path).unwrap();
    assert_eq!(keys(&mut file), ["second"]);
}

#[test]
fn a_copy_that_lands_as_a_checkpoint_starts_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let (mut file, [path, backup]) = store_and_backup(folder.path());
    let (from, to) = (backup.clone(), path.clone());
    let copy = move |context: AuthContext<'_>| {
        if let AuthAction::Pragma { pragma_name: "wal_checkpoint", .. } = context.action {
            fs::copy(&from, &to).unwrap();
        }
        Authorization::Allow
    };
    file.current().unwrap().connection.authorizer(Some(copy)).unwrap();
    file.close();
    assert_refused_until_copied_again(&path, &backup);
}

#[test]
fn a_copy_that_lands_in_the_middle_of_a_checkpoint_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let (mut file, [path, backup]) = store_and_backup(folder.path());
    let (old, to, log) = (fs::read(&backup).unwrap(), path.clone(), path.with_extension("db-wal"));
    // The checkpoint empties the log, and has by then written the later pages over the copy's.
    let mix = move || {
        if log.metadata().unwrap().len() == 0 && fs::read(&to).unwrap()[..4096] != old[..4096] {
            let pages = [&old[..4096], &fs::read(&to).unwrap()[4096..]].concat();
            fs::write(&to, pages).unwrap();
        }
        false
    };
    file.current().unwrap().connection.progress_handler(1, Some(mix)).unwrap();
    file.close();
    assert_refused_until_copied_again(&path, &backup);
}

#[test]
fn a_store_that_is_never_idle_keeps_its_log_short() {
    let folder = tempfile::tempdir().unwrap();
    let mut file = StoreFile::open(&folder.path().join("state.db")).unwrap();
    for n in 0..12 {
        let value = Some(vec![n; 1 << 20]);
        let change = Write { key: n.to_string(), expected: None, value, ttl_ms: None, grant: 1 << 30 };
        Step::Write { space: String::new(), change }.apply(&mut file).unwrap();
        assert!(folder.path().join("state.db-wal").metadata().map_or(0, |log| log.len()) <= 4 << 20);
    }
    assert_eq!(keys(&mut file).len(), 12);
}

#[test]
fn a_closed_store_leaves_no_log_to_apply_to_a_copy_though_a_reader_stays() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("state.db");
    let mut file = store(&path, "first");
    let reader = Connection::open(&path).unwrap();
    serial(&reader).unwrap();
    write(&mut file, "second");
    file.close();
    assert_eq!(folder.path().join("state.db-wal").metadata().unwrap().len(), 0);
}

#[test]
fn what_another_program_does_through_sqlite_loses_no_write() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("state.db");
    let mut file = store(&path, "first");
    let other = Connection::open(&path).unwrap();
    let changes = ["PRAGMA wal_checkpoint", "VACUUM", "PRAGMA wal_checkpoint(TRUNCATE)", "ANALYZE"].repeat(3);
    for (n, sql) in changes.iter().enumerate() {
        write(&mut file, &format!("before {n}"));
        other.execute_batch(sql).unwrap();
        write(&mut file, &format!("after {n}"));
        assert!(!file.was_displaced, "{sql}");
    }
    assert_eq!(keys(&mut file).len(), 1 + 2 * changes.len());
}
