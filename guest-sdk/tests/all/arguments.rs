//! From a function's signature to its spec, and from JSON to its parameters.

use toolcell_sdk::{Value, data, json, tool};

use crate::{call, spec};

#[data]
#[serde(rename_all = "lowercase")]
pub(crate) enum Class {
    Economy,
    Business,
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
pub(crate) struct Traveller {
    /// In years.
    age: u8,
}

fn one() -> u32 {
    1
}

/// Book a flight.
///
/// It is paid for at once.
#[tool(name = "book-flight", destructive, read_only = false)]
pub(crate) fn book(
    /// Who flies.
    traveller: Traveller,
    class: Option<Class>,
    #[serde(default = "one")]
    #[schemars(range(min = 1))]
    seats: u32,
    r#type: i64,
) -> (u8, bool, u32, i64) {
    (traveller.age, class.is_some(), seats, r#type)
}

#[data]
pub(crate) struct Node {
    children: Vec<Node>,
}

#[tool]
pub(crate) fn count_nodes(root: Node) -> usize {
    1 + root.children.into_iter().map(count_nodes).sum::<usize>()
}

#[data]
#[serde(tag = "shape")]
enum Shape {
    Circle { radius: f64 },
    Dot,
}

#[data]
pub(crate) struct Figure {
    label: String,
    #[serde(flatten)]
    shape: Shape,
}

#[tool]
pub(crate) fn draw(figure: Figure) -> String {
    figure.label
}

#[tool]
pub(crate) fn r#move() {}

#[cfg(test)]
fn schema(name: &str) -> Value {
    spec(name).input_schema.parse().unwrap()
}

#[test]
fn the_spec_comes_from_the_function() {
    let spec = spec("book-flight");
    assert_eq!(spec.description, "Book a flight.\n\nIt is paid for at once.");
    assert_eq!((spec.hints.destructive, spec.hints.read_only, spec.hints.idempotent), (Some(true), Some(false), None));
    let expected = json!({
        "type": "object",
        "properties": {
            "traveller": {
                "description": "Who flies.",
                "type": "object",
                "properties": {"age": {"description": "In years.", "type": "integer", "minimum": 0, "maximum": 255}},
                "required": ["age"],
                "additionalProperties": false,
            },
            "class": {"type": ["string", "null"], "enum": ["economy", "business", null]},
            "seats": {"type": "integer", "minimum": 1, "maximum": u32::MAX, "default": 1},
            "type": {"type": "integer", "minimum": i64::MIN, "maximum": i64::MAX},
        },
        "required": ["traveller", "type"],
        "additionalProperties": false,
    });
    assert_eq!(schema("book-flight"), expected);
    let order = Vec::from_iter(schema("book-flight")["properties"].as_object().unwrap().keys().cloned());
    assert_eq!(order, ["traveller", "class", "seats", "type"]);
}

#[test]
fn a_tool_without_parameters_takes_an_empty_object() {
    assert_eq!(schema("move"), json!({"type": "object", "properties": {}, "additionalProperties": false}));
}

#[test]
fn only_recursion_needs_a_reference() {
    let schema = schema("count_nodes");
    assert_eq!(schema["properties"]["root"]["properties"]["children"]["items"], json!({"$ref": "#/$defs/Node"}));
    assert_eq!(schema["$defs"]["Node"]["additionalProperties"], false);
}

#[test]
fn the_parts_of_a_flattened_enum_allow_each_others_keys() {
    let figure = &schema("draw")["properties"]["figure"];
    assert!(figure["oneOf"].is_array() && !figure.to_string().contains("additionalProperties"), "{figure}");
}

#[test]
fn a_whole_float_is_an_integer_and_large_ones_stay_exact() {
    let output = call("book-flight", &json!({"traveller": {"age": 5.0}, "seats": -0.0, "type": i64::MAX})).unwrap();
    assert_eq!(output.structured.unwrap(), "[5,false,0,9223372036854775807]");
}

#[test]
fn defaults_fill_in_and_a_misfit_is_an_error() {
    let output = call("book-flight", &json!({"traveller": {"age": 5}, "class": null, "type": 0})).unwrap();
    assert_eq!(output.structured.unwrap(), "[5,false,1,0]");
    let error = call("book-flight", &json!({"traveller": {"age": 5.5}, "type": 0})).unwrap_err();
    assert!(error.message.starts_with("Invalid arguments"), "{}", error.message);
}
