//! Each row of the table in `docs/plain-components.md`.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use toolcell::ErrorKind::{InvalidArguments, OutputTooLarge, ToolError};
use toolcell::{Arguments, Host, Limits, ToolCall, ToolResult};

use super::{plain, spec};
use crate::outcome::{ended, value};

/// Calls `same_{name}` with `json` as a model would send it.
async fn same(host: &Host, name: &str, json: &str) -> ToolResult {
    host.execute(ToolCall::new(format!("same_{name}"), Arguments::Text(format!(r#"{{"value": {json}}}"#)))).await
}

#[tokio::test]
async fn each_type_has_its_documented_form() {
    let host = plain().await;
    for (name, sent, text) in [
        ("u8", "5.0", "5"),
        ("u64", "18446744073709551615", "18446744073709551615"),
        ("s64", "-9223372036854775808", "-9223372036854775808"),
        ("s64", "9007199254740993", "9007199254740993"),
        ("f32", "0.1", "0.1"),
        ("f32", "16777217", "16777216.0"),
        ("f64", "0.1", "0.1"),
        ("char", r#""🦀""#, "🦀"),
        ("bytes", r#""AP8""#, "AP8="),
        ("bytes", r#""AAAA\r\nAP8=\n""#, "AAAAAP8="),
        ("tuple", r#"[1, "a", true]"#, r#"[1,"a",true]"#),
        ("record", r#"{"y": 2, "x": 1}"#, r#"{"x":1,"y":2,"display_name":null}"#),
        ("option", "null", "null"),
        ("nested_option", r#"{"some": {"some": null}}"#, r#"{"some":{"some":null}}"#),
        ("enum", r#""dark-green""#, "dark-green"),
        ("flags", r#"["run-as-owner", "read"]"#, r#"["read","run-as-owner"]"#),
        ("variant", r#""all""#, "all"),
        ("variant", r#"{"less-than": 3}"#, r#"{"less-than":3}"#),
        ("results", r#"[{"ok": 1}, {"err": "no"}]"#, r#"[{"ok":1},{"err":"no"}]"#),
        ("bare_results", r#"[{"ok": null}, {"err": null}, {"err": 1}]"#, r#"[{"ok":null},{"err":null},{"err":1}]"#),
    ] {
        let result = same(&host, name, sent).await;
        assert_eq!((&*result.text(), &result.repairs[..]), (text, &[][..]), "{name} {sent}");
    }
}

#[tokio::test]
async fn a_value_outside_its_type_is_refused_with_its_path() {
    let host = plain().await;
    for (name, sent, words) in [
        ("u8", "256", "/value must be at most 255"),
        ("s8", "-129", "/value must be at least -128"),
        ("u32", "1.5", "/value must be an integer"),
        ("u64", "18446744073709551616", "/value must"),
        ("s64", "-9223372036854775809", "/value must"),
        ("u64", "1e19", "digits alone"),
        ("f32", "1e39", "too large for a 32-bit float"),
        ("f64", r#""NaN""#, "/value must be a number"),
        ("char", r#""ab""#, "at most 1 character"),
        ("bytes", r#""%%%""#, "/value must be base64"),
        ("list", "[[1], [1, 40000]]", "/value/1/1 must be at most 32767"),
        ("tuple", r#"[1, "a"]"#, "at least 3 items"),
        ("record", r#"{"x": 1, "y": 2, "z": 3}"#, "/value/z is not a known key"),
        ("enum", r#""pink""#, r#""red", "dark-green" or "blue""#),
        ("flags", r#"["read", "read"]"#, "must not repeat"),
        ("bytes", "[1, 2]", "/value must be a base64 string"),
        ("nested_option", "5", r#"must be null or {"some": …}, not 5"#),
        ("variant", r#""less-than""#, r#"/value must be "all", {"less-than": …}, {"named": …}, {"near": …} or"#),
        ("variant", r#"{"less_than": 1}"#, r#"or {"at-most": …}, not {"less_than": …}"#),
        ("variant", r#"{"less-than": 1, "named": "a"}"#, r#"must be "all", {"less-than": …}, {"named": …}, {"near"#),
    ] {
        let result = same(&host, name, sent).await;
        ended(&result, InvalidArguments, words);
        assert_eq!(result.usage.fuel, 0);
    }
}

#[tokio::test]
async fn quoted_numbers_are_mended_also_inside_variants_and_options() {
    let host = plain().await;
    for (name, sent, meant) in [
        ("bool", r#""true""#, json!(true)),
        ("option", r#""5""#, json!(5)),
        ("variant", r#"{"less-than": "100"}"#, json!({"less-than": 100})),
    ] {
        let result = same(&host, name, sent).await;
        assert_eq!((result.repairs.len(), value(result)), (1, meant));
    }
}

#[tokio::test]
async fn an_option_may_be_left_out() {
    let host = plain().await;
    assert_eq!(spec(&host, "same_option").input_schema["required"], json!([]));
    let result = host.call("same_option", json!({})).await;
    assert_eq!((&*result.text(), &result.structured, result.is_error()), ("null", &None, false));
}

#[tokio::test]
async fn integers_are_listed_with_their_bounds() {
    let host = plain().await;
    let listed = |name| spec(&host, name).input_schema["properties"]["value"].clone();
    assert_eq!(listed("same_s8"), json!({"type": "integer", "minimum": -128, "maximum": 127}));
    assert_eq!(listed("same_u64"), json!({"type": "integer", "minimum": 0, "maximum": u64::MAX}));
}

#[tokio::test]
async fn a_returned_err_is_an_error_and_ok_is_the_value() {
    let host = plain().await;
    assert_eq!(value(host.call("divide", json!({"dividend": 1, "divide_by": 4})).await), 0.25);
    assert_eq!(value(host.call("to_text", json!({"data": "aGk="})).await), "hi");
    assert_eq!(value(host.call("to_ascii", json!({"text": "hi"})).await), "aGk=");
    for (tool, arguments, message) in [
        ("to_text", json!({"data": "/w=="}), "It is not UTF-8."),
        ("to_ascii", json!({"text": "é"}), "It is not ASCII."),
        ("divide", json!({"dividend": 1, "divide_by": 0}), "Cannot divide by zero."),
        ("outcome", json!({"value": {"err": "all"}}), "all"),
        ("outcome", json!({"value": {"err": {"less-than": 3}}}), r#"{"less-than":3}"#),
    ] {
        let error = host.call(tool, arguments).await.error.unwrap();
        assert_eq!((error.kind, &*error.message), (ToolError, message));
    }
}

#[tokio::test]
async fn text_and_no_value_are_not_structured_and_promise_no_schema() {
    let host = plain().await;
    for (tool, arguments, text) in [("echo", json!({"text": "[1]"}), "[1]"), ("nothing", json!({}), "ok")] {
        let result = host.call(tool, arguments).await;
        assert_eq!((&*result.text(), &result.structured, spec(&host, tool).output_schema), (text, &None, None));
    }
}

#[tokio::test]
async fn floats_that_are_not_finite_come_out_by_name() {
    let host = plain().await;
    assert_eq!(value(host.call("non_finite", json!({})).await), json!(["NaN", "Infinity", "-Infinity"]));
    let overflow = host.call("divide", json!({"dividend": 1e308, "divide_by": 1e-308})).await;
    assert_eq!(overflow.structured, Some(Value::from("Infinity")));
}

#[tokio::test]
async fn a_list_comes_out_up_to_the_output_limit() {
    let host = plain().await;
    // Each zero takes two bytes with its comma, and the brackets one more.
    let zeros = |count: u32| ToolCall::new("zeros", json!({"count": count})).limits(Limits::default().output(200_001));
    assert_eq!(host.execute(zeros(100_000)).await.text().len(), 200_001);
    for count in [100_001, 20_000_000] {
        ended(&host.execute(zeros(count)).await, OutputTooLarge, "200001 bytes");
    }
}

#[tokio::test]
async fn megabytes_of_text_and_bytes_go_in_and_out() {
    let (host, limits) = (plain().await, Limits::default().output(4 << 20));
    let encoded = BASE64_STANDARD.encode((0..=255).cycle().take(3_000_000).collect::<Vec<u8>>());
    for (tool, key) in [("echo", "text"), ("echo_bytes", "data")] {
        let result = host.execute(ToolCall::new(tool, json!({key: encoded})).limits(limits)).await;
        assert!(value(result) == encoded);
        ended(&host.call(tool, json!({key: encoded})).await, OutputTooLarge, "1MiB");
    }
}

#[tokio::test]
async fn bytes_inside_another_type_also_pass_up_to_the_output_limit() {
    let thumbnail = BASE64_STANDARD.encode(vec![7; 780_000]);
    let drawing = json!({
        "points": [], "colors": [], "access": [], "filters": [], "origin": [0.5, 0.5], "saved": {"err": "red"},
        "thumbnail": thumbnail,
    });
    assert!(value(plain().await.call("same_drawing", json!({"value": drawing})).await) == drawing);
}
