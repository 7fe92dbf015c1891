//! The schema that each provider is given.

use serde_json::{Value, json};
use toolcell_core::ToolSpec;
use toolcell_core::schema::{Schema, subschemas};
use toolcell_model::{Format, FormatError, mcp_input_schema, mcp_output_schema};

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

const PROVIDERS: [Format; 3] = [Format::OpenAi, Format::Anthropic, Format::Gemini];

/// The schema of `tool` for each provider and for MCP.
fn in_every_dialect(tool: &ToolSpec) -> impl Iterator<Item = Value> {
    let mcp = [mcp_input_schema(&tool.input_schema)];
    PROVIDERS.map(|format| schema_for(format, tool.clone())).into_iter().chain(mcp)
}

#[test]
fn no_number_past_2_to_the_53_is_listed() {
    let id = json!({"type": "integer", "minimum": 0, "maximum": u64::MAX});
    let late = json!({"type": "integer", "minimum": 1_u64 << 60, "default": 1_u64 << 61});
    for sent in in_every_dialect(&with(json!({"id": id, "late": late}))) {
        assert_eq!(sent["properties"]["id"], json!({"type": "integer", "minimum": 0}));
        let described = "(minimum: 1152921504606846976) (default: 2305843009213693952)";
        assert_eq!(sent["properties"]["late"], json!({"type": "integer", "description": described}));
    }
}

#[test]
fn a_pattern_that_some_engine_refuses_is_described() {
    let tool = with(json!({"a": {"type": "string", "pattern": "^(?!a)"}}));
    for sent in in_every_dialect(&tool).chain([strict(tool.clone())["parameters"].take()]) {
        assert!(!sent.to_string().contains(r#""pattern":"#) && sent.to_string().contains("^(?!a)"), "{sent}");
    }
}

#[test]
fn the_branches_of_a_root_union_keep_the_order_of_their_properties() {
    let branch =
        |last: &str| json!({"type": "object", "properties": {"why": {"type": "string"}, last: {"type": "string"}}});
    let union = json!({"oneOf": [{"$ref": "#/$defs/a"}, branch("ask")], "$defs": {"a": branch("reply")}});
    for sent in in_every_dialect(&tool(union)) {
        assert_eq!(Vec::from_iter(sent["properties"].as_object().unwrap().keys()), ["why", "reply", "ask"]);
        assert!(sent["type"] == "object" && sent.get("oneOf").is_none() && sent.get("$defs").is_none(), "{sent}");
    }
}

#[test]
fn anthropic_gets_a_draft_07_tuple_as_2020_12_has_it() {
    let forms = json!([{"type": "string"}, {"type": "integer"}]);
    let sent = schema_for(Format::Anthropic, with(json!({"pair": {"items": forms, "additionalItems": false}})));
    assert_eq!(sent["properties"]["pair"], json!({"prefixItems": forms, "items": false}));
}

#[test]
fn mcp_gets_an_object_for_each_property_and_items_for_each_array() {
    let forms = json!([{"type": "string"}, {"type": "integer"}]);
    let original = with(json!({
        "any": true, "none": false, "list": {"type": "array", "items": true},
        "closed": {"type": "array", "prefixItems": forms, "items": false}, "open": {"type": "array", "prefixItems": forms},
    }));
    let listed = json!({
        "any": {}, "none": {"not": {}}, "list": {"type": "array", "items": {}},
        "closed": {"type": "array", "prefixItems": forms, "items": {"anyOf": forms}, "maxItems": 2},
        "open": {"type": "array", "prefixItems": forms, "items": {}},
    });
    assert_eq!(mcp_input_schema(&original.input_schema)["properties"], listed);
    assert_eq!(mcp_output_schema(&original.input_schema)["properties"]["closed"], listed["closed"]);
}

#[test]
fn mcp_gets_the_conditions_at_the_root_in_words() {
    let mut schema = with(json!({"a": {}, "b": {}})).input_schema;
    schema["anyOf"] = json!([{"required": ["a"]}, {"required": ["b"]}]);
    let listed = mcp_input_schema(&schema);
    assert!(listed.get("anyOf").is_none());
    assert_eq!(listed["description"], r#"(give one of these sets of keys: ["a"], ["b"])"#);
}

#[test]
fn an_mcp_output_schema_has_no_rule_that_a_client_may_read_otherwise() {
    let text = |pattern| json!({"type": "string", "pattern": pattern});
    let original = with(json!({
        "at": {"type": "string", "format": "date-time"},
        "code": {"oneOf": [text(r"^[\w-.]$"), text("^!$")]},
        "by_key": {"patternProperties": {"^a": {"type": "integer"}}, "additionalProperties": false},
        "other": {"not": text(r"^\-")},
        "price": {"multipleOf": 0.1, "nullable": true, "id": "Price"},
    }));
    let listed = mcp_output_schema(&original.input_schema);
    let value = json!({"at": "2026-01-01T00:00:00", "code": "a", "by_key": {"a": 1}, "other": "a", "price": 0.3});
    assert!([&original.input_schema, &listed].iter().all(|schema| Schema::new(schema).unwrap().accepts(&value)));
    for keyword in ["format", "pattern", "patternProperties", "not", "multipleOf", "nullable", "id"] {
        assert!(subschemas(&listed).all(|schema| schema.get(keyword).is_none()), "{keyword} is in {listed}");
    }
    assert!(!Schema::new(&listed).unwrap().accepts(&json!({"code": 1})));
}
