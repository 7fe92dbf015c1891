//! Schemas on their way from a tool to a model. `tests/interop/test_schemas.py` has those of zod and Pydantic.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::num::NonZeroU32;
use std::time::Duration;

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use toolcell::model::{Format, StreamReader};
use toolcell::{Arguments, ErrorKind, ToolCall, ToolSpec, validate_tool_arguments};
use toolcell_tests::{Site, builder};

use crate::handmade::Provider;
use crate::outcome::exits;

#[derive(Deserialize, JsonSchema)]
#[expect(dead_code, reason = "only its schema and its parser are used")]
struct Holder<T> {
    value: T,
}

#[derive(Deserialize, JsonSchema)]
#[expect(dead_code, reason = "only its schema and its parser are used")]
struct Tree {
    #[schemars(regex(pattern = r"^(?!\d)[\w-.]+$"))]
    name: String,
    #[serde(default)]
    children: Vec<Self>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(tag = "shape", deny_unknown_fields)]
#[expect(dead_code, reason = "only its schema and its parser are used")]
enum Shape {
    Circle { radius: f32 },
    Group { members: Vec<Self> },
}

/// Checks the schema of `T` in each draft that schemars writes.
#[track_caller]
fn as_root<T: JsonSchema + DeserializeOwned>(good: &Value, bad: &Value) {
    assert!(T::deserialize(good).is_ok(), "serde refuses {good}");
    for settings in [SchemaSettings::draft07(), SchemaSettings::draft2019_09(), SchemaSettings::draft2020_12()] {
        let tool = ToolSpec::new("f", "", SchemaGenerator::new(settings).into_root_schema_for::<T>().to_value());
        assert_eq!(validate_tool_arguments(&tool, good), Ok(()), "{}", tool.input_schema);
        assert!(validate_tool_arguments(&tool, bad).is_err(), "{bad} passes {}", tool.input_schema);
    }
}

#[track_caller]
fn as_field<T: JsonSchema + DeserializeOwned>(good: impl Into<Value>, bad: impl Into<Value>) {
    as_root::<Holder<T>>(&json!({"value": good.into()}), &json!({"value": bad.into()}));
}

#[test]
fn what_schemars_writes_loads_and_validates() {
    as_field::<u64>(u64::MAX, -1);
    as_field::<i8>(-128, 128);
    as_field::<i128>(i64::MIN, 0.5);
    as_field::<NonZeroU32>(1, 0);
    as_field::<char>("😀", "ab");
    as_field::<IpAddr>("::1", 1);
    as_field::<Option<bool>>(Value::Null, 0);
    as_field::<(u8, String)>(json!([1, "a"]), json!(["a", 1]));
    as_field::<[f64; 2]>(json!([0.1, 2]), json!([0.1]));
    as_field::<BTreeSet<u8>>(json!([1, 2]), json!([1, 1]));
    as_field::<BTreeMap<u32, Value>>(json!({"7": null}), json!({"x": null}));
    as_field::<Result<u8, String>>(json!({"Err": "a"}), json!({"Ok": "a"}));
    as_field::<Duration>(json!({"secs": 1, "nanos": 0}), json!({"secs": 1}));
    let tree = |name| json!({"name": "a", "children": [{"name": name}]});
    as_field::<Tree>(tree("b-1.c"), tree("1b"));
    as_root::<Tree>(&tree("b-1.c"), &tree("1b"));
    let group = |key: &str| json!({"shape": "Group", "members": [{"shape": "Circle", key: 1}]});
    as_field::<Shape>(group("radius"), group("width"));
    as_root::<Shape>(&group("radius"), &group("width"));
}

fn every_format() -> impl Iterator<Item = &'static str> {
    Format::ALL.iter().map(|format| format.as_str()).chain(["json"])
}

#[test]
fn parameters_keep_their_order_and_lose_their_64_bit_bounds_in_every_format() {
    let config = r#"
        [composite.decide]
        input = { type = "object", properties = { zulu = {}, alfa = {} }, required = ["alfa"] }
        steps = [{ tool = "databases", arguments = {} }]
    "#;
    let site = Site::new(&["disk", "unruly"], config);
    for format in every_format() {
        let listed = exits(0, site.cli().args(["list", "--format", format])).stdout;
        let place = |name| listed.find(name).unwrap_or_else(|| panic!("{format} lacks {name}"));
        assert!(place("zulu") < place("alfa"), "{format}");
        // `query(database, sql, parameters, limit)` is a function of the SDK.
        let query = &listed[place("query")..];
        assert!(query.find("sql").unwrap() < query.find("limit").unwrap(), "{format}");
        assert!(!listed.contains("18446744073709551615"), "{format}");
    }
}

#[tokio::test]
async fn no_number_is_changed_on_its_way_in_or_out() {
    let large = r#"{"n": 70000000000000000000001}"#;
    let wasm = Provider { structured: Some(large), ..Provider::default() }.build();
    let host = builder().bytes("a", wasm).build().await.unwrap();
    let refused = host.execute(ToolCall::new("run", Arguments::Text(large.to_owned()))).await;
    assert_eq!(refused.error.unwrap().kind, ErrorKind::InvalidArguments);
    assert_eq!(host.call("run", json!({})).await.structured, Some(json!({"n": "70000000000000000000001"})));
}

const LONG_NUMBERS: &str =
    r#"{"n":70000000000000000000001,"rest":[0.33333333333333333333,"\"1e5",{"tiny":-1e-400},7]}"#;

#[test]
fn a_streamed_argument_object_keeps_its_digits() {
    let gemini = r#"{"candidates": [{"finishReason": "STOP", "avgLogprobs": -0.12345678901234567, "content":
        {"parts": [{"functionCall": {"name": "f", "args": ARGS}}]}}]}"#;
    let openai = r#"{"choices": [{"finish_reason": "tool_calls", "delta":
        {"tool_calls": [{"id": "a", "function": {"name": "f", "arguments": ARGS}}]}}]}"#;
    for (format, event) in [(Format::Gemini, gemini), (Format::OpenAi, openai)] {
        let mut reader = StreamReader::new(format).unwrap();
        reader.push(format!("data: {}\n\n", event.replace('\n', "").replace("ARGS", LONG_NUMBERS)).as_bytes(), drop);
        let turn = reader.finish(drop).unwrap();
        assert_eq!(turn.calls[0].arguments, Arguments::Text(LONG_NUMBERS.to_owned()), "{format}");
    }
}

#[test]
fn answer_refuses_a_number_that_parsing_would_change() {
    let config = r#"
        [composite.measure]
        input = { type = "object", properties = { n = { type = "number" } } }
        steps = [{ tool = "databases", arguments = {} }]
    "#;
    let site = Site::new(&["disk", "unruly"], config);
    site.write(
        "reply.json",
        format!(r#"[{{"type": "tool_use", "id": "a", "name": "measure", "input": {LONG_NUMBERS}}}]"#),
    );
    let reply = std::fs::File::open(site.path("reply.json")).unwrap();
    let answered = exits(0, site.cli().args(["answer", "--format", "anthropic"]).stdin(reply)).stdout;
    assert!(answered.contains("70000000000000000000001 would become"), "{answered}");
}

fn check_pattern(pattern: &str, text: &str) -> Result<(), toolcell::ValidationError> {
    let tool = ToolSpec::new("f", "", json!({"type": "object", "properties": {"text": {"pattern": pattern}}}));
    validate_tool_arguments(&tool, &json!({"text": text}))
}

#[test]
fn rarer_patterns_mean_what_their_authors_do() {
    for (pattern, matching, other) in [
        (r"^[[:alpha:][:digit:]_]+$", "abc_1", "a]"),
        (r"^[[:alpha:]$", ":", "b"),
        (r"^[^\p{Cs}a]\P{gc=Surrogate}$", "😀é", "aé"),
        (r"^(?:(?<q>x)|(?<q>y))\k<q>{2}$", "yyy", "y"),
        (r"^[a-z]{1,2000}$", "abc", "ab1"),
    ] {
        assert_eq!(check_pattern(pattern, matching), Ok(()), "{pattern}");
        assert!(check_pattern(pattern, other).is_err(), "{pattern}");
    }
}

#[test]
fn a_pattern_that_counts_into_the_thousands_has_a_bound_on_its_work() {
    let refusal = check_pattern("[ab]*a[ab]{3000}c", &"a".repeat(4_000)).unwrap_err().to_string();
    assert!(refusal.contains("takes too long to check"), "{refusal}");
}

#[test]
fn an_intersection_of_two_unions_lists_the_properties_of_both() {
    let branch = |name: &str| json!({"type": "object", "properties": {name: {"type": "string"}}, "required": [name]});
    let both = json!({"allOf": [{"anyOf": [branch("z"), branch("y")]}, {"anyOf": [branch("b"), branch("a")]}]});
    let names = |schema: &Value| Vec::from_iter(schema["properties"].as_object().unwrap().keys().cloned());
    let at_root = Format::Anthropic.definitions(&[ToolSpec::new("f", "", both.clone())]).unwrap();
    assert_eq!(names(&at_root[0]["input_schema"]), ["z", "y", "b", "a"]);

    let nested = [ToolSpec::new("f", "", json!({"type": "object", "properties": {"both": both}}))];
    let gemini = Format::Gemini.definitions(&nested).unwrap();
    let schema = &gemini[0]["functionDeclarations"][0]["parametersJsonSchema"];
    assert_eq!(names(&schema["properties"]["both"]), ["z", "y", "b", "a"]);
    assert_eq!(Format::OpenAi.strict_definitions(&nested).unwrap()[0]["function"]["strict"], Value::Null);
}
