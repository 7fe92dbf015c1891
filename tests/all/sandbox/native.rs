//! Rust closures take the same path as components.

use std::time::Duration;

use serde_json::{Value, json};
use toolcell::ErrorKind::{self, InvalidArguments, InvalidOutput, OutputTooLarge, Timeout, Trap};
use toolcell::{Error, Host, HostBuilder, ToolError, ToolSpec};
use toolcell_tests::builder;

use super::{call, limits};
use crate::outcome::{ended, value};

fn spec(name: &str) -> ToolSpec {
    let input = json!({"type": "object", "properties": {"act": {"type": "string"}}, "required": ["act"]});
    ToolSpec::new(name, "Does as it is told.", input).output_schema(json!({"type": "array"}))
}

async fn act(arguments: Value) -> Result<Value, ToolError> {
    match arguments["act"].as_str().unwrap() {
        "answer" => Ok(json!([1, 2, 3])),
        "lie" => Ok(json!({})),
        "fail" => Ok("x".parse::<u8>()?.into()),
        "hang" => std::future::pending().await,
        other => panic!("cannot {other}"),
    }
}

fn with(spec: ToolSpec) -> HostBuilder {
    builder().native(spec, act)
}

async fn host() -> Host {
    with(spec("act")).build().await.unwrap()
}

#[tokio::test]
async fn a_native_tool_is_listed_and_called() {
    let host = host().await;
    assert_eq!(host.tools(), [spec("act")]);
    let result = host.call("act", json!({"act": "answer"})).await;
    assert_eq!((&*result.text(), &result.structured), ("[1,2,3]", &Some(json!([1, 2, 3]))));
}

#[tokio::test]
async fn a_native_tool_is_checked_and_limited_like_any_other() {
    let host = host().await;
    for (arguments, own, kind, words) in [
        (json!({}), limits(), InvalidArguments, "/act is required"),
        (json!({"act": "answer"}), limits().input(5), InvalidArguments, "input limit"),
        (json!({"act": "answer"}), limits().output(5), OutputTooLarge, "5 bytes"),
        (json!({"act": "lie"}), limits(), InvalidOutput, "must be an array"),
        (json!({"act": "fail"}), limits(), ErrorKind::ToolError, "invalid digit"),
        (json!({"act": "hang"}), limits().timeout(Duration::from_millis(10)), Timeout, "10ms"),
        (json!({"act": "juggle"}), limits(), Trap, "cannot juggle"),
    ] {
        ended(&call(&host, "act", arguments, own).await, kind, words);
        value(host.call("act", json!({"act": "answer"})).await);
    }
}

#[tokio::test]
async fn a_malformed_native_tool_fails_the_build() {
    for (builder, words) in [
        (with(spec("no spaces")), "a name has"),
        (with(spec("act")).native(spec("act"), act), "twice"),
        (with(ToolSpec::new("act", "", json!({"type": "string"}))), "at its root"),
    ] {
        let error = builder.build().await.unwrap_err();
        assert!(matches!(error, Error::Native { .. }) && error.to_string().contains(words), "{error}");
    }
}
