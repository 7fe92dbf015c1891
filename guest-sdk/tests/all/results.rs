//! From what a function returns to the output and its schema.

use std::{error::Error, fmt, num::ParseIntError};

use toolcell_sdk::{ResourceLink, ToolError, ToolOutput, Value, data, json, tool};

use crate::{call, spec, wit::Content};

#[data]
pub(crate) struct Sum {
    total: u8,
}

#[tool]
pub(crate) fn sum(a: u8, b: u8) -> toolcell_sdk::Result<ToolOutput<Sum>> {
    let total = a.checked_add(b).ok_or(ToolError::new("Too large.").suggestion("Add less.").retryable())?;
    Ok(ToolOutput::of(Sum { total }).tokens(3).cost(0.5))
}

/// Its `Result` is `Serialize`, and must still not be taken for a value.
#[tool]
pub(crate) fn parse(text: String) -> Result<String, String> {
    text.parse::<u8>().map(|_| text).map_err(|error| error.to_string())
}

#[tool]
pub(crate) fn maybe(total: Option<u8>) -> Option<Sum> {
    total.map(|total| Sum { total })
}

#[tool]
pub(crate) fn nothing() {}

#[tool]
pub(crate) fn shape(value: Value) -> Value {
    value
}

#[tool]
pub(crate) fn chart() -> ToolOutput {
    ToolOutput::new().text("Sales:").image("image/png", [1]).link(ResourceLink::new("file:///sales.csv", "Sales"))
}

#[test]
fn strings_nothing_and_none_are_text() {
    for (tool, arguments, text) in [
        ("parse", json!({"text": "7"}), "7"),
        ("shape", json!({"value": "a \"b\""}), "a \"b\""),
        ("nothing", json!({}), "ok"),
        ("maybe", json!({}), "null"),
    ] {
        let output = call(tool, &arguments).unwrap();
        assert_eq!((output.content, output.structured), (vec![Content::Text(text.into())], None));
        assert_eq!(spec(tool).output_schema, None, "{tool}");
    }
}

#[test]
fn other_values_are_structured() {
    let output = call("sum", &json!({"a": 1, "b": 2})).unwrap();
    assert_eq!((output.structured.as_deref(), output.content), (Some(r#"{"total":3}"#), vec![]));
    assert_eq!((output.tokens, output.cost), (Some(3), Some(0.5)));
    let schema: Value = spec("sum").output_schema.unwrap().parse().unwrap();
    let total = json!({"type": "integer", "minimum": 0, "maximum": 255});
    assert_eq!(schema, json!({"type": "object", "properties": {"total": total}, "required": ["total"]}));
    assert_eq!(call("maybe", &json!({"total": 3})).unwrap().structured, output.structured);
}

#[test]
fn blocks_keep_their_order() {
    let content = call("chart", &json!({})).unwrap().content;
    assert!(matches!(content[..], [Content::Text(_), Content::Image(_), Content::Link(_)]), "{content:?}");
}

#[test]
fn errors_reach_the_host_whole() {
    let error = call("sum", &json!({"a": 200, "b": 200})).unwrap_err();
    assert_eq!((error.message.as_str(), error.suggestion.as_deref()), ("Too large.", Some("Add less.")));
    assert!(error.retryable);
    assert_eq!(call("parse", &json!({"text": "x"})).unwrap_err().message, "invalid digit found in string");
}

#[test]
fn an_ordinary_error_brings_its_cause() {
    #[derive(Debug)]
    struct BadPort(ParseIntError);

    impl fmt::Display for BadPort {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("bad port")
        }
    }

    impl Error for BadPort {
        fn source(&self) -> Option<&(dyn Error + 'static)> {
            Some(&self.0)
        }
    }

    let error = ToolError::from(BadPort("x".parse::<u16>().unwrap_err()));
    assert_eq!(error.message, "bad port: invalid digit found in string");
}
