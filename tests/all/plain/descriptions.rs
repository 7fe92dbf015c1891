//! A description comes from the config, a `.wit` file, a `package-docs` section or the signature, in that order.

use std::fs;

use serde_json::{Value, json};
use toolcell::Host;
use toolcell::config::Config;
use toolcell_tests::{builder, guest};

use super::{plain, spec};
use crate::handmade::component;

const WIT: &str = include_str!("../../guests/plain/plain.wit");

async fn load(wasm: &[u8], wit: Option<&[u8]>, toml: &str) -> Host {
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join("tool.wasm"), wasm).unwrap();
    wit.inspect(|wit| fs::write(dir.path().join("tool.wit"), wit).unwrap());
    let config = Config::from_toml(toml, "toolcell.toml").unwrap();
    builder().config(config).tools_dir(dir.path()).strict(true).build().await.unwrap()
}

/// A component with `first()`, `second()` and `third()`, and this in its `package-docs` section.
fn documented(section: &Value) -> Vec<u8> {
    component(&format!(
        r#"(instance $inner (export "third" (func $seven)))
           (export "first" (func $seven)) (export "second" (func $seven)) (export "a:b/inner@1.0.0" (instance $inner))
           (@custom "package-docs" "\01" {:?})"#,
        section.to_string()
    ))
}

fn descriptions(host: &Host) -> Vec<String> {
    host.tools().into_iter().map(|tool| tool.description).collect()
}

#[tokio::test]
async fn with_nothing_else_the_signature_describes_a_function() {
    assert_eq!(spec(&plain().await, "divide").description, "divide(dividend: f64, divide_by: f64) -> f64");
}

#[tokio::test]
async fn a_wit_file_describes_functions_and_parameters_however_it_was_saved() {
    let wasm = fs::read(guest("plain")).unwrap();
    for wit in [
        WIT.to_owned(),
        format!("\u{feff}{}", WIT.replace('\n', "\r\n")),
        WIT.replace('\n', "\r"),
        WIT.replace("package test:plain;", ""),
    ] {
        let host = load(&wasm, Some(wit.as_bytes()), "").await;
        let divide = spec(&host, "divide");
        assert_eq!(divide.description, "Divides two numbers.");
        assert_eq!(divide.input_schema["properties"]["divide_by"]["description"], "What to divide it by.");
        assert_eq!(spec(&host, "outcome").description, "Returns its argument as the outcome of the call.");
    }
}

#[tokio::test]
async fn a_comment_may_be_wrapped_or_a_block() {
    let wasm = fs::read(guest("plain")).unwrap();
    let lines = ["Divides.", "", "dividend: The number", "to divide.", "divide-by: Any but", "  Zero.", "Rounds."];
    for comment in [format!("/// {}", lines.join("\n/// ")), format!("/**\n * {}\n */", lines.join("\n * "))] {
        let wit = format!("package a:b;\nworld w {{\n{comment}\nexport divide: func();\n}}");
        let divide = spec(&load(&wasm, Some(wit.as_bytes()), "").await, "divide");
        let about = |parameter: &str| divide.input_schema["properties"][parameter]["description"].clone();
        assert_eq!(divide.description, "Divides.\n\nRounds.", "{comment}");
        assert_eq!([about("dividend"), about("divide_by")], ["The number to divide.", "Any but Zero."], "{comment}");
    }
}

#[tokio::test]
async fn a_records_comments_describe_its_fields_at_any_depth_within_a_budget() {
    let wasm = fs::read(guest("plain")).unwrap();
    let point =
        |name, x: &str, y| format!("record {name} {{\n/// {x}\nx: s32,\n/// {y}\ny: s32, display-name: u8 }}\n");
    let drawing = async |records: String| {
        let wit = format!("package a:b;\ninterface values {{\n{records}}}");
        spec(&load(&wasm, Some(wit.as_bytes()), "").await, "same_drawing").input_schema
    };
    let schema = drawing(point("point", "Across.", "Down.") + &point("lookalike", "Across.", "Up.")).await;
    let fields = &schema["properties"]["value"]["properties"]["points"]["items"]["properties"];
    assert_eq!([&fields["x"]["description"], &fields["y"]["description"]], [&json!("Across."), &Value::Null]);
    assert_eq!(schema.to_string().matches("Across.").count(), 3, "in a list, a variant and a result");

    let long = "x".repeat(10_000);
    assert_eq!(drawing(point("point", &long, "Down.")).await.to_string().matches(&long).count(), 1);
}

#[tokio::test]
async fn the_config_has_the_last_word() {
    let toml = "[tool.divide]\ndescription = 'Ours.'\nparameters = { dividend = 'The top.' }";
    let divide = spec(&load(&fs::read(guest("plain")).unwrap(), Some(WIT.as_bytes()), toml).await, "divide");
    let about = |parameter: &str| divide.input_schema["properties"][parameter]["description"].clone();
    assert_eq!(divide.description, "Ours.");
    assert_eq!([about("dividend"), about("divide_by")], ["The top.", "What to divide it by."]);
}

#[tokio::test]
async fn a_docs_section_is_read_whatever_its_world_is_named_and_yields_to_a_wit_file() {
    let wasm = documented(&json!({
        "worlds": {"any-name": {"func_exports": {"first": {"docs": "One."}, "second": "Two."}}},
        "interfaces": {"inner": {"funcs": {"third": {"docs": "Three."}}}},
    }));
    assert_eq!(descriptions(&load(&wasm, None, "").await), ["One.", "Two.", "Three."]);

    let wit = b"package a:b;\nworld w {\n include not:at/hand;\n /// Beside.\n export first: func() -> s32;\n}";
    assert_eq!(descriptions(&load(&wasm, Some(wit), "").await), ["Beside.", "Two.", "Three."]);
}

#[tokio::test]
async fn docs_that_cannot_be_read_cost_only_the_descriptions() {
    let wasm = documented(&json!({"worlds": [7], "interfaces": {"inner": {"funcs": {"third": 3}}}}));
    for (wit, cause) in [(&b"package a:b;\n\nworld {"[..], "line 3: expected"), (b"\xff\xfew\0", "it is not UTF-8")] {
        let host = load(&wasm, Some(wit), "").await;
        assert_eq!(descriptions(&host), ["first() -> s32", "second() -> s32", "third() -> s32"]);
        assert!(host.components()[0].warnings[0].contains(&format!(".wit file beside it is ignored: {cause}")));
    }
}
