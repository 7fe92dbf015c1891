//! Which exports become tools.

use serde_json::json;
use toolcell::Host;
use toolcell_tests::builder;

use crate::handmade::component;
use crate::outcome::{names, value};

async fn with(items: &str) -> Host {
    builder().bytes("handmade", component(items)).strict(true).build().await.unwrap()
}

#[tokio::test]
async fn a_function_in_an_interface_goes_by_its_own_name() {
    let host = with(
        r#"(instance $time (export "get-current-time" (func $seven)))
           (export "local:time-server/time@1.0.0" (instance $time))
           (export "read-URL" (func $seven))"#,
    )
    .await;
    assert_eq!(names(&host), ["get_current_time", "read_url"]);
    assert_eq!(value(host.call("get_current_time", json!({})).await), 7);
}

#[tokio::test]
async fn a_toolchains_exports_are_not_tools() {
    let host = with(
        r#"(instance $init (export "init" (func $seven)))
           (export "exports" (instance $init))
           (export "wasi:cli/run@0.2.0" (instance $init))
           (export "wizer-initialize" (func $seven))
           (export "real" (func $seven))"#,
    )
    .await;
    assert_eq!((names(&host), host.components()[0].warnings.len()), (vec!["real".into()], 0));
}

#[tokio::test]
async fn a_function_that_json_cannot_carry_is_skipped_and_the_rest_load() {
    let host = with(
        r#"(type $file (resource (rep i32)))
           (export $exported "file" (type $file))
           (func (export "open") (result (own $exported)) (canon lift (core func $i "seven")))
           (func (export "[constructor]file") (result (own $exported)) (canon lift (core func $i "seven")))
           (export "real" (func $seven))"#,
    )
    .await;
    assert_eq!(names(&host), ["real"]);
    let warnings = &host.components()[0].warnings;
    assert!(warnings.len() == 2 && warnings.iter().all(|warning| warning.contains("resource")), "{warnings:?}");
}

#[tokio::test]
async fn a_type_that_is_vast_or_deep_is_skipped() {
    let doubling: String = (0..14).map(|n| format!("(type $wide{} (tuple $wide{n} $wide{n}))", n + 1)).collect();
    let nesting: String = (0..90).map(|n| format!("(type $deep{} (list $deep{n}))", n + 1)).collect();
    let host = with(&format!(
        r#"(type $wide0 (tuple u8)) {doubling} (type $deep0 (list s8)) {nesting}
           (alias core export $i "memory" (core memory $memory))
           (func (export "vast") (result $wide14) (canon lift (core func $i "seven") (memory $memory)))
           (func (export "deep") (result $deep90) (canon lift (core func $i "seven") (memory $memory)))
           (export "real" (func $seven))"#
    ))
    .await;
    assert_eq!(names(&host), ["real"]);
    let warnings = host.components()[0].warnings.join("\n");
    assert!(
        warnings.contains("vast is skipped: its types have more") && warnings.contains("levels deep"),
        "{warnings}"
    );
}

#[tokio::test]
async fn a_component_may_import_what_it_is_not_granted() {
    let config = |version| {
        format!(
            r#"(import "wasi:config/store@0.2.0-{version}" (instance
                (type $variant (variant (case "upstream" string) (case "io" string)))
                (export "error" (type $error (eq $variant)))
                (export "get" (func (param "key" string) (result (result (option string) (error $error)))))))"#
        )
    };
    let http = r#"(import "wasi:http/types@0.2.0" (instance (export "fields" (type (sub resource)))))"#;
    let host = with(&format!(r#"{} {} {http} (export "real" (func $seven))"#, config("draft"), config("rc.1"))).await;
    assert_eq!(value(host.call("real", json!({})).await), 7);
}
