//! What the database tools' own cases cannot cover, since their sample is in good order.

use serde_json::{Value, json};

use super::{READ_ONLY, connect, table};
use crate::files::site::Site;

#[tokio::test]
async fn what_cannot_be_queried_does_not_hide_the_other_tables() {
    let site = Site::new(&READ_ONLY.replace("disk", "database"));
    let schema = r#"
        CREATE TABLE "order lines" (price REAL);
        CREATE VIEW prices AS SELECT price FROM "order lines";
        CREATE VIEW broken AS SELECT * FROM dropped;
        PRAGMA writable_schema = on;
        INSERT INTO sqlite_schema VALUES ('table', 'near', 'near', 0, 'CREATE VIRTUAL TABLE near USING missing(a)');
    "#;
    connect(&site).execute_batch(schema).unwrap();
    let host = site.builder().file(toolcell_tests::guest("database")).build().await.unwrap();
    let described = table(host.call("describe_database", json!({})).await);
    let (tables, views) = (&described["tables"], &described["views"]);
    assert_eq!([&tables["order lines"], &views["prices"]], [&json!(["price REAL"]); 2]);
    for (lines, cause) in [(&views["broken"], "no such table"), (&tables["near"], "no such module")] {
        assert!(lines[0].as_str().is_some_and(|text| text.contains(cause)), "{described}");
    }
}

#[tokio::test]
async fn changed_is_left_out_when_a_trigger_wrote_in_the_statements_place() {
    let site = Site::new(&(READ_ONLY.replace("disk", "database") + "write = true"));
    let schema = "CREATE TABLE t AS SELECT 1 AS n; CREATE VIEW v AS SELECT n FROM t;
        CREATE TRIGGER on_update INSTEAD OF UPDATE ON v BEGIN UPDATE t SET n = new.n; END";
    connect(&site).execute_batch(schema).unwrap();
    let host = site.builder().file(toolcell_tests::guest("database")).build().await.unwrap();
    for (query, changed) in [("UPDATE v SET n = 2", None), ("UPDATE v SET n = 3 WHERE n = 1", Some(&json!(0)))] {
        let answer = table(host.call("query_database", json!({ "query": query })).await);
        assert_eq!(answer.get("changed"), changed, "{query}");
    }
}

async fn describe(schema: &str, arguments: Value) -> Value {
    let site = Site::new(&READ_ONLY.replace("disk", "database"));
    connect(&site).execute_batch(schema).unwrap();
    let host = site.builder().file(toolcell_tests::guest("database")).build().await.unwrap();
    table(host.call("describe_database", arguments).await)
}

#[tokio::test]
async fn views_indexes_defaults_and_keys_are_described() {
    let view = "CREATE VIEW my_bins AS SELECT shelf FROM my_stock";
    let index = "CREATE UNIQUE INDEX by_code ON my_stock (lower(code) DESC) WHERE code NOTNULL";
    let checked = "CREATE TABLE my_sizes (n INT CHECK (n > 0), twice INT AS (2 * n))";
    let schema = format!(
        r#"CREATE TABLE myxbins (aisle INT, shelf INT, PRIMARY KEY (shelf, aisle));
        CREATE TABLE my_stock (
            aisle INT NOT NULL DEFAULT 1, shelf INT, code TEXT DEFAULT 'n/a',
            "size id" REFERENCES my_sizes (n) ON DELETE CASCADE,
            PRIMARY KEY (shelf, aisle), UNIQUE (code, aisle), FOREIGN KEY (shelf, aisle) REFERENCES myxbins);
        {view}; {index}; {checked}"#
    );
    let described = describe(&schema, json!({ "table": "MY_" })).await;
    let stock = [
        "aisle INT NOT NULL DEFAULT 1",
        "shelf INT",
        "code TEXT DEFAULT 'n/a'",
        r#""size id" REFERENCES my_sizes(n) ON DELETE CASCADE"#,
        "PRIMARY KEY (shelf, aisle)",
        "FOREIGN KEY (shelf, aisle) REFERENCES myxbins",
        "UNIQUE (code, aisle)",
    ];
    assert_eq!(described["tables"], json!({ "my_stock": stock, "my_sizes": ["n INT", "twice INT GENERATED"] }));
    assert_eq!(described["views"], json!({ "my_bins": ["shelf INT"] }));
    assert_eq!(described["indexes"], json!({ "my_stock": [index] }));
    assert_eq!(described["definitions"], json!({ "my_bins": view, "my_sizes": checked }));
}

#[tokio::test]
async fn tables_that_there_is_no_room_for_are_named() {
    let columns = Vec::from_iter((0..500).map(|n| format!("c{n}"))).join(", ");
    let schema = ["big1", "big2", "big3"].map(|name| format!("CREATE TABLE {name} ({columns});")).concat();
    let described = describe(&schema, json!({ "table": "big" })).await;
    assert_eq!((&described["truncated"], &described["omitted"]), (&json!(true), &json!(["big3"])));
    assert_eq!(described["tables"]["big2"][499], "c499");
}
