//! Which databases a component has, and the errors at load.

use serde_json::json;
use toolcell::ErrorKind;
use toolcell::config::{ComponentConfig, DatabaseConfig};

use super::{READ_ONLY, SHOP, count_orders, query, shop, sql, table};
use crate::files::site::{Site, denied, failed};

#[tokio::test]
async fn a_component_sees_only_its_own_databases() {
    let site = shop("[database.payroll]\nurl = 'sqlite:shop.db'");
    let host = site.host().await;
    assert_eq!(table(host.call("databases", json!({})).await), json!([["shop", "sqlite", false]]));
    for name in ["payroll", "nowhere"] {
        denied(host.call("query", json!({"database": name, "sql": "SELECT 1"})).await, "can use only shop");
    }
}

#[tokio::test]
async fn without_a_grant_there_is_no_database() {
    let site = Site::new("");
    denied(query(&site.host().await, "SELECT 1").await, "has no databases");
}

#[tokio::test]
async fn the_builder_grants_a_database_too() {
    let site = Site::new("");
    let database = DatabaseConfig::new(format!("sqlite:{}", site.path("new.db").display())).writable();
    let builder = site.builder().component("disk", ComponentConfig::default().database("shop"));
    let host = builder.configure(move |config| _ = config.database.insert("shop".into(), database.clone()));
    table(query(&host.build().await.unwrap(), "CREATE TABLE t (a)").await);
    assert!(site.path("new.db").exists());
}

#[test]
fn the_suggested_settings_work_when_pasted() {
    let site = shop("");
    site.write("toolcell.toml", "[database.shop]\nurl = 'sqlite:shop.db'");
    assert_eq!(site.follow_the_hint("query", &sql("SELECT 1")), r#"databases = ["shop"]"#);
    assert_eq!(site.follow_the_hint("query", &sql("DELETE FROM orders")), "write = true");
    assert_eq!(count_orders(&site), 0);
}

#[tokio::test]
async fn a_database_that_cannot_hold_is_an_error_at_load() {
    for (from, to, line, words) in [
        ("['shop']", "['shpo']", 2, "did you mean `shop`?"),
        ("shop.db'", "shop.db'\nwirte = true", 5, "did you mean `write`?"),
        ("shop.db", "missing.db", 4, "missing.db"),
        ("shop.db", "notes", 4, "not a file"),
        ("shop.db", "secret.txt", 4, "not a database"),
        ("shop.db", "broken.sql", 4, "syntax error"),
        ("shop.db'", "broken.sql'\nwrite = true", 4, "cannot be writable"),
        ("shop.db'", "missing.db?mode=rw'\nwrite = true", 4, "no `?` parameters"),
        ("shop.db'", "file:missing.db'\nwrite = true", 4, "no `file:`"),
        ("shop.db'", "///:memory:'\nwrite = true", 4, "would not last"),
        ("sqlite:shop.db", "mysql://me:hunter2@localhost/shop", 4, "expected sqlite:FILE or postgres://"),
        ("'sqlite:shop.db'", "{ from_env = 'TOOLCELL_TEST_UNSET' }", 4, "TOOLCELL_TEST_UNSET is not set"),
    ] {
        let site = shop("");
        site.write("broken.sql", "CREATE TABEL t (a);");
        site.write("toolcell.toml", READ_ONLY.replace(from, to));
        let (at, message) = site.config_error().await;
        assert!(at == line && message.contains(words) && !message.contains("hunter2"), "{at}: {message}");
        assert!(!site.path("missing.db").exists() && !site.path("missing.db?mode=rw").exists());
    }
}

#[tokio::test]
async fn a_script_is_a_read_only_database() {
    let site = Site::new(&READ_ONLY.replace("shop.db", "my shop.SQL"));
    site.write("my shop.SQL", format!("\u{feff}{}", SHOP.replace('\n', "\r\n")));
    let host = site.host().await;
    denied(query(&host, "DELETE FROM orders").await, "read-only");
    assert_eq!(table(query(&host, "SELECT count(*) FROM orders").await)["rows"], json!([[14]]));
}

#[tokio::test]
async fn a_file_that_goes_away_is_unavailable() {
    for write in [false, true] {
        let site = shop(&format!("write = {write}"));
        let host = site.host().await;
        table(query(&host, "SELECT 1").await);
        std::fs::remove_file(site.path("shop.db")).unwrap();
        failed(query(&host, "SELECT 1").await, ErrorKind::Unavailable, r#""shop" is unavailable"#);
        assert!(!site.path("shop.db").exists());
    }
}
