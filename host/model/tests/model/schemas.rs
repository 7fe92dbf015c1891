//! The schema that each provider is given.

use serde_json::{Value, json};
use toolcell_core::ToolSpec;
use toolcell_core::schema::Schema;
use toolcell_model::{Format, FormatError};

fn tool(schema: Value) -> ToolSpec {
    ToolSpec::new("f", "A tool.", schema)
}

fn with(properties: Value) -> ToolSpec {
    tool(json!({"type": "object", "properties": properties}))
}

fn schema_for(format: Format, tool: ToolSpec) -> Value {
    let paths = ["/0/function/parameters", "/0/input_schema", "/0/functionDeclarations/0/parametersJsonSchema"];
    let definitions = format.definitions(&[tool]).unwrap();
    paths.iter().find_map(|path| definitions.pointer(path)).unwrap().clone()
}

fn strict(tool: ToolSpec) -> Value {
    Format::OpenAiResponses.strict_definitions(&[tool]).unwrap()[0].take()
}

#[test]
fn references_are_inlined_unless_they_recur() {
    let schema = json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema", "type": "object",
        "properties": {"n": {"$ref": "#/$defs/count", "description": "How many."}, "tree": {"$ref": "#/$defs/tree"}},
        "$defs": {"count": {"type": "integer"}, "tree": {"type": "array", "items": {"$ref": "#/$defs/tree"}}},
    });
    let sent = schema_for(Format::Anthropic, tool(schema));
    assert_eq!(sent["properties"]["n"], json!({"type": "integer", "description": "How many."}));
    assert!(sent.get("$schema").is_none());
    let sent = Schema::for_input(&sent).unwrap();
    assert!(sent.accepts(&json!({"tree": [[[[]]]]})) && !sent.accepts(&json!({"tree": [[[[1]]]]})));
}

#[test]
fn references_that_double_at_each_step_stay_small() {
    let level =
        |n: usize| json!({"type": "array", "prefixItems": vec![json!({"$ref": format!("#/$defs/{}", n + 1)}); 2]});
    let defs: Value = (0..40).map(|n| (n.to_string(), level(n))).chain([("40".to_owned(), json!({}))]).collect();
    let schema = json!({"type": "object", "properties": {"a": {"$ref": "#/$defs/0"}}, "$defs": defs});
    assert!(schema_for(Format::Anthropic, tool(schema)).to_string().len() < 200_000);
}

#[test]
fn a_union_at_the_root_becomes_one_object() {
    let branch = |key: &str| json!({"properties": {key: {"type": "string"}}, "required": [key]});
    let union = tool(json!({"type": "object", "oneOf": [branch("id"), branch("name")]}));
    for format in [Format::OpenAi, Format::Anthropic, Format::Gemini] {
        let sent = schema_for(format, union.clone());
        assert_eq!(sent["properties"], json!({"id": {"type": "string"}, "name": {"type": "string"}}));
        assert!(sent.get("oneOf").is_none() && sent["description"].as_str().unwrap().contains(r#"["id"], ["name"]"#));
        assert_eq!(format.schema_faults(&union).len(), 1);
    }
}

#[test]
fn openai_gets_a_type_for_each_property_and_items_for_each_array() {
    let pair = json!({"type": "array", "prefixItems": [{"type": "string"}, {"type": "integer"}]});
    let sent = schema_for(Format::OpenAi, with(json!({"any": true, "pair": pair, "unit": {"enum": ["c", "f"]}})));
    assert!(sent["properties"]["any"]["type"].is_array());
    assert_eq!(sent["properties"]["pair"]["items"], json!({"anyOf": pair["prefixItems"]}));
    assert_eq!(sent["properties"]["unit"]["type"], "string");
}

#[test]
fn a_rule_that_a_provider_refuses_moves_into_the_description() {
    let sent =
        schema_for(Format::Gemini, with(json!({"code": {"type": "string", "pattern": "^a"}, "v": {"const": 1}})));
    assert_eq!(
        sent["properties"],
        json!({"code": {"type": "string", "description": "(pattern: \"^a\")"}, "v": {"enum": [1]}})
    );
    let sent = schema_for(Format::Anthropic, with(json!({"größe": {"type": "integer"}})));
    assert!(sent["properties"] == json!({}) && sent["description"].as_str().unwrap().contains("größe"));
}

#[test]
fn strict_mode_closes_objects_and_lets_optional_fields_be_null() {
    let definition = strict(with(json!({"n": {"type": "integer", "minimum": 0}})));
    let n = json!({"anyOf": [{"type": "integer", "minimum": 0}, {"type": "null"}]});
    let closed = json!({"type": "object", "properties": {"n": n}, "required": ["n"], "additionalProperties": false});
    assert_eq!((&definition["strict"], &definition["parameters"]), (&json!(true), &closed));
}

#[test]
fn anthropics_strict_mode_gets_an_enum_with_no_type_beside_it() {
    let tool = with(json!({"unit": {"type": ["string", "null"], "enum": ["c", null]}}));
    let definitions = Format::Anthropic.strict_definitions(&[tool]).unwrap();
    assert_eq!(definitions[0]["input_schema"]["properties"]["unit"], json!({"enum": ["c", null]}));
}

#[test]
fn a_tool_that_strict_mode_cannot_hold_is_defined_as_usual() {
    let map = json!({"type": "object", "additionalProperties": {"type": "string"}});
    let definition = strict(with(json!({"headers": map})));
    assert_eq!((&definition["strict"], &definition["parameters"]["properties"]["headers"]), (&json!(false), &map));
    let many = Format::Anthropic.strict_definitions(&vec![with(json!({})); 21]).unwrap();
    assert_eq!(many.as_array().unwrap().iter().filter(|definition| definition["strict"] == true).count(), 20);
    assert_eq!(Format::Gemini.strict_definitions(&[]), Err(FormatError::NoStrictMode(Format::Gemini)));
}
