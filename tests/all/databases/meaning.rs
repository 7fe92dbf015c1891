//! A statement means what it means in the `sqlite3` shell, or it is refused.

use serde_json::{Value, json};
use toolcell::{ErrorKind, Host};

use super::{connect, query, shop, table};
use crate::files::site::{Site, denied, failed};

const FAMILY: &str = "
    CREATE TABLE users (id INTEGER PRIMARY KEY, name TEXT UNIQUE ON CONFLICT REPLACE);
    CREATE TABLE posts (author REFERENCES users ON DELETE CASCADE ON UPDATE CASCADE);
    CREATE TABLE teams (a, b, PRIMARY KEY (b, a)) WITHOUT ROWID;
    CREATE TABLE seats (id PRIMARY KEY, x, y, FOREIGN KEY (x, y) REFERENCES teams ON DELETE SET NULL) WITHOUT ROWID;
    CREATE TABLE bans (id);
    CREATE TRIGGER ban AFTER INSERT ON bans BEGIN DELETE FROM users WHERE id = new.id; END;
    CREATE TRIGGER pardon AFTER UPDATE ON users BEGIN DELETE FROM bans WHERE id = old.id; END;
    CREATE TRIGGER leave AFTER UPDATE ON bans BEGIN DELETE FROM USERS WHERE id = new.id; END;
    INSERT INTO users VALUES (1, 'a'), (2, 'b');
    INSERT INTO posts VALUES (1);
    INSERT INTO teams VALUES (1, 2), (3, 2);
    INSERT INTO seats VALUES (1, 2, 1);
";

async fn writable(schema: &str) -> (Site, Host) {
    let site = shop("write = true");
    connect(&site).execute_batch(schema).unwrap();
    let host = site.host().await;
    (site, host)
}

async fn rows(host: &Host, statement: &str) -> Value {
    table(query(host, statement).await)["rows"].take()
}

#[tokio::test]
async fn what_would_not_outlast_its_query_is_refused() {
    let (_site, host) = writable("CREATE VIEW latest AS SELECT last_insert_rowid()").await;
    for statement in [
        "BEGIN",
        "END",
        "ROLLBACK",
        "SAVEPOINT a",
        "RELEASE a",
        "ROLLBACK TO a",
        "CREATE TEMP TABLE t (a)",
        "CREATE TABLE \"TEMP\".t AS SELECT 1",
        "CREATE TEMPORARY VIEW v AS SELECT 1",
        "CREATE TRIGGER temp.keep BEFORE DELETE ON orders BEGIN SELECT RAISE(ABORT, 'no'); END",
        "CREATE VIRTUAL TABLE temp.docs USING fts5(body)",
        "PRAGMA foreign_keys = off",
        "PRAGMA defer_foreign_keys = on",
        "PRAGMA case_sensitive_like = on",
        "PRAGMA main.data_version",
        "SELECT * FROM pragma_data_version",
        "SELECT LAST_INSERT_ROWID()",
        "SELECT * FROM latest",
        "WITH c AS (SELECT changes() AS n) UPDATE products SET stock = (SELECT n FROM c)",
        "SELECT total_changes()",
    ] {
        let result = query(&host, statement).await;
        assert!(result.text().contains("Each query commits alone"), "{statement}: {}", result.text());
        denied(result, "Not allowed");
    }
    table(query(&host, "PRAGMA foreign_keys = ON").await);
}

#[tokio::test]
async fn only_a_delete_or_an_update_sets_off_a_cascade() {
    let (_site, host) = writable(FAMILY).await;
    for statement in [
        "DROP TABLE users",
        "DROP TABLE IF EXISTS main.TEAMS",
        "REPLACE INTO users VALUES (1, 'c')",
        "WITH one AS (SELECT 1, 2) INSERT OR REPLACE INTO teams SELECT * FROM one",
        "WITH analyze(id) AS (SELECT 1), pragma AS (SELECT 1) REPLACE INTO users SELECT id, 'c' FROM analyze",
        "INSERT INTO users VALUES (3, 'a')",
        "INSERT INTO users VALUES (1, 'c') ON CONFLICT (id) DO UPDATE SET id = 9",
        "INSERT OR IGNORE INTO bans VALUES (1)",
        "UPDATE OR REPLACE users SET id = 1 WHERE id = 2",
        "UPDATE OR REPLACE teams SET a = 1",
    ] {
        let result = query(&host, statement).await;
        assert!(result.is_error(), "{statement}");
        denied(result, "only a DELETE or an UPDATE");
    }
    assert_eq!(rows(&host, "SELECT * FROM posts, seats").await, json!([[1, 1, 2, 1]]));

    // These could, and do not.
    for statement in [
        "REPLACE INTO users VALUES (2, 'c')",
        "INSERT INTO users VALUES (1, 'd') ON CONFLICT (id) DO UPDATE SET name = excluded.name",
        "INSERT INTO seats VALUES (1, 2, 1) ON CONFLICT DO UPDATE SET x = 2",
        "INSERT INTO bans VALUES (2)",
        "UPDATE users SET id = 5",
    ] {
        table(query(&host, statement).await);
    }
    assert_eq!(rows(&host, "SELECT * FROM posts, seats").await, json!([[5, 1, 2, 1]]));
    table(query(&host, "WITH gone AS (SELECT 5) DELETE FROM users WHERE id IN gone").await);
    assert_eq!(rows(&host, "SELECT * FROM posts").await, json!([]));
    table(query(&host, "DROP TABLE users").await);
}

#[tokio::test]
async fn the_trigger_of_an_update_may_set_off_a_cascade() {
    let (_site, host) = writable(&format!("{FAMILY} INSERT INTO bans VALUES (9);")).await;
    table(query(&host, "UPDATE bans SET id = 1").await);
    assert_eq!(rows(&host, "SELECT * FROM posts").await, json!([]));
}

#[tokio::test]
async fn a_stored_view_may_search_text() {
    let schema = "CREATE VIRTUAL TABLE docs USING fts5(body); INSERT INTO docs VALUES ('green tea'), ('coffee');
        CREATE VIEW teas AS SELECT highlight(docs, 0, '[', ']') FROM docs WHERE docs MATCH 'tea';
        CREATE VIEW library AS SELECT load_extension('missing')";
    let (_site, host) = writable(schema).await;
    assert_eq!(rows(&host, "SELECT * FROM teas").await, json!([["green [tea]"]]));
    failed(query(&host, "SELECT * FROM library").await, ErrorKind::ToolError, "unsafe use of load_extension");
}

#[tokio::test]
async fn a_schema_that_another_program_changed_is_seen_at_once() {
    let (site, host) =
        writable("PRAGMA journal_mode = WAL; CREATE TABLE t (a PRIMARY KEY); INSERT INTO t VALUES (1)").await;
    let other = connect(&site);
    assert_eq!(rows(&host, "SELECT * FROM t").await, json!([[1]]));
    other.execute_batch("ALTER TABLE t ADD b DEFAULT 2").unwrap();
    assert_eq!(rows(&host, "SELECT * FROM t").await, json!([[1, 2]]));
    other.execute_batch("CREATE TABLE c (a REFERENCES t ON DELETE CASCADE); INSERT INTO c VALUES (1)").unwrap();
    denied(query(&host, "DROP TABLE t").await, "only a DELETE or an UPDATE");
}

#[tokio::test]
async fn a_parameter_binds_by_its_number_or_not_at_all() {
    let (_site, host) = writable("").await;
    let bound = |sql| host.call("query", json!({"database": "shop", "sql": sql, "parameters": [2, 7]}));
    for statement in ["SELECT $2, $1", "SELECT ?2, ?1", "SELECT :2, @1 -- why?"] {
        assert_eq!(table(bound(statement).await)["rows"], json!([[7, 2]]), "{statement}");
    }
    for (statement, words) in [
        ("UPDATE products SET stock = $2::int WHERE id = $1::int", "CAST($1 AS INTEGER)"),
        ("UPDATE products SET stock = :stock WHERE id = :id", ":stock has a name"),
        ("SELECT $2nd, $1st", "has a name"),
        ("SELECT $2, ?", "every parameter"),
        ("SELECT $2, ?1", "every parameter"),
    ] {
        failed(bound(statement).await, ErrorKind::ToolError, words);
    }
}

#[tokio::test]
async fn stored_sql_may_put_text_in_double_quotes_and_a_query_may_not() {
    let (_site, host) = writable(r#"CREATE VIEW labels AS SELECT "tea" AS "the label""#).await;
    assert_eq!(rows(&host, r#"SELECT "the label" FROM labels"#).await, json!([["tea"]]));
    for statement in [
        r#"SELECT "the lable" FROM labels"#,
        r#"CREATE TABLE t AS SELECT "nmae" FROM products"#,
        r#"CREATE INDEX by_name ON products ("nmae")"#,
    ] {
        failed(query(&host, statement).await, ErrorKind::ToolError, "no such column");
    }
}

#[tokio::test]
async fn there_are_math_functions() {
    let (_site, host) = writable("").await;
    table(query(&host, "CREATE TABLE squares (area, side AS (sqrt(area)))").await);
    assert_eq!(rows(&host, "INSERT INTO squares VALUES (9) RETURNING side").await, json!([[3.0]]));
    let all = rows(&host, "SELECT ceil(1.2), floor(' 7 '), sqrt(-1), ln(0), pow('9x', 1), log(2, 8)").await;
    assert_eq!(all, json!([[2.0, 7, null, null, null, 3.0]]));
}

#[tokio::test]
async fn changed_counts_the_statements_own_rows() {
    let (_site, host) = writable(FAMILY).await;
    for (statement, changed) in [
        ("DELETE FROM users", 2),
        ("UPDATE products SET stock = 0 WHERE id < 0", 0),
        ("CREATE VIRTUAL TABLE docs USING fts5(body)", 0),
        ("EXPLAIN DELETE FROM orders", 0),
        ("INSERT INTO users VALUES (1, 'a')", 1),
        ("DROP TABLE users", 0),
    ] {
        assert_eq!(table(query(&host, statement).await)["changed"], changed, "{statement}");
    }
}
