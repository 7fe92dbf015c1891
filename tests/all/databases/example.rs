//! What the database tools' own cases cannot cover, since their sample is in good order.

use serde_json::json;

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
    let tables = &described["tables"];
    assert_eq!([&tables["order lines"], &tables["prices"]], [&json!(["price REAL"]); 2]);
    for (name, cause) in [("broken", "no such table"), ("near", "no such module")] {
        assert!(tables[name][0].as_str().is_some_and(|text| text.contains(cause)), "{tables}");
    }
}
