use serde_json::{Map, Value, json};

use super::{Schema, summarize};

fn faults(schema: Value, value: Value) -> String {
    summarize(&Schema::new(&schema).unwrap().violations(&value))
}

fn refusal(schema: Value) -> String {
    Schema::new(&schema).unwrap_err().to_string()
}

#[test]
fn an_enum_lists_its_cases_even_when_optional() {
    let units = json!({"anyOf": [{"enum": ["celsius", "fahrenheit"]}, {"type": "null"}]});
    assert_eq!(
        faults(json!({"properties": {"units": units}}), json!({"units": "kelvin"})),
        r#"/units must be "celsius", "fahrenheit" or null, not "kelvin""#
    );
}

#[test]
fn a_union_is_explained_by_the_branch_that_was_meant() {
    let case = |tag: &str| json!({"type": "object", "properties": {tag: {"type": "integer"}}, "required": [tag]});
    let union = json!({"oneOf": [{"const": "all"}, case("less"), case("more")]});
    assert_eq!(faults(union.clone(), json!({"less": "x"})), r#"/less must be an integer, not "x""#);
    for (sent, outline) in [(json!({}), "{}"), (json!({"les": 1}), r#"{"les": …}"#), (json!("less"), r#""less""#)] {
        let expected = format!(r#"the value must be "all", {{"less": …}} or {{"more": …}}, not {outline}"#);
        assert_eq!(faults(union.clone(), sent), expected);
    }
}

#[test]
fn a_wrong_type_is_told_the_keys_that_it_needs_also_through_a_reference() {
    let point = json!({"type": "object", "required": ["a", "b", "c", "d", "e"]});
    let schema = json!({"$defs": {"point": point}, "properties": {"at": {"$ref": "#/$defs/point"}}});
    assert_eq!(faults(schema, json!({"at": 1})), r#"/at must be {"a": …, "b": …, "c": …, "d": …, …}, not 1"#);
}

#[test]
fn a_misspelt_key_gets_the_right_one() {
    let schema = json!({"properties": {"city": {}}, "required": ["city"], "additionalProperties": false});
    assert_eq!(
        faults(schema, json!({"cty": 1})),
        r#"/city is required; /cty is not a known key (did you mean "city"?)"#
    );
}

#[test]
fn one_long_array_does_not_hide_other_arguments() {
    let schema = json!({"properties": {"a": {"items": {"type": "string"}}, "z": {"type": "string"}}});
    let summary = faults(schema, json!({"a": vec![0; 500], "z": 1}));
    assert!(summary.contains("/z must be a string") && summary.ends_with("more") && summary.len() < 1_400, "{summary}");
}

#[test]
fn references_stay_inside_the_schema() {
    for target in ["https://schemas.invalid/a.json", "file:///etc/passwd", "other.json", "#/missing", "#/default"] {
        assert!(refusal(json!({"$ref": target, "default": {}})).contains("not one of its own"), "{target}");
    }
    assert!(refusal(json!({"items": {"$dynamicRef": "#a"}})).contains("$dynamicRef"));
}

#[test]
fn recursive_types_and_anchors_are_accepted() {
    let tree = json!({"$defs": {"t": {"$anchor": "t", "type": "array", "items": {"$ref": "#t"}}}, "$ref": "#/$defs/t"});
    assert_eq!(faults(tree, json!([[], [[1]]])), "/1/0/0 must be an array, not 1");
}

#[test]
fn a_root_may_reach_its_object_through_a_reference_or_a_union() {
    let task = json!({"type": "object", "properties": {"then": {"$ref": "#/$defs/Task"}}, "required": ["name"]});
    let reference = json!({"$ref": "#/$defs/Task"});
    for mut root in [reference.clone(), json!({"allOf": [reference]}), json!({"oneOf": [reference]})] {
        root["$defs"] = json!({"Task": task});
        let schema = Schema::for_input(&root).unwrap();
        assert!(schema.accepts(&json!({"name": 1})) && !schema.accepts(&json!({"name": 1, "then": {}})));
    }
    assert!(Schema::for_input(&json!({"anyOf": [{"type": "object"}, {"type": "null"}]})).is_err());
}

#[test]
fn every_way_to_name_a_subschema_leads_to_it() {
    for (name, reference) in [
        (json!({"$id": "#n"}), "#n"),
        (json!({"$id": "T0"}), "T0"),
        (json!({"$id": "https://schemas.invalid/n", "$anchor": "a"}), "https://schemas.invalid/n#a"),
        (json!({"id": "Count"}), "#/definitions/Page[a~1b%20c]"),
    ] {
        let mut count = name;
        count["type"] = json!("integer");
        let mut schema = json!({"definitions": {"Page[a/b c]": count}, "items": {"$ref": reference}});
        assert_eq!(faults(schema.clone(), json!([1, "x"])), r#"/1 must be an integer, not "x""#);
        schema["$schema"] = json!("http://json-schema.org/draft-07/schema#");
        assert_eq!(faults(schema, json!([1, "x"])), r#"/1 must be an integer, not "x""#);
    }
}

#[test]
fn a_reference_under_an_id_starts_there_and_equal_names_stay_apart() {
    let inner = json!({"$id": "inner", "$defs": {"t": {"type": "string"}}, "$ref": "#/$defs/t"});
    let schema = json!({"$defs": {"t": {"type": "null"}}, "prefixItems": [inner, {"$ref": "#/$defs/t"}]});
    assert_eq!(faults(schema, json!([1, 1])), "/0 must be a string, not 1; /1 must be null, not 1");
}

#[test]
fn older_drafts_keep_their_meaning() {
    let draft = |number: u8, mut schema: Value| {
        schema["$schema"] = format!("http://json-schema.org/draft-0{number}/schema#").into();
        schema
    };
    let pair = json!({"items": [{"type": "string"}, {"$ref": "#/items/0", "minLength": 9}], "additionalItems": false});
    assert_eq!(faults(draft(7, pair.clone()), json!(["a", "b"])), "");
    assert_eq!(faults(draft(7, pair.clone()), json!(["a", 1])), "/1 must be a string, not 1");
    assert_ne!(faults(draft(7, pair.clone()), json!(["a", "b", "c"])), "");
    assert_eq!(faults(pair, json!(["a", "b"])), r#"/1 must have at least 9 characters, not "b""#);
    let positive = draft(4, json!({"minimum": 0, "exclusiveMinimum": true, "const": 7}));
    assert_eq!(faults(positive, json!(0)), "the value must be more than 0, not 0");
    assert_ne!(faults(draft(7, json!({"dependencies": {"a": ["b"]}})), json!({"a": 1})), "");
}

#[test]
fn costly_schemas_are_refused() {
    assert!(refusal(json!({"allOf": [{"$ref": "#"}]})).contains("loop"));
    assert!(refusal(json!({"pattern": r"\p{L}".repeat(1_000)})).contains("when compiled"));
    assert!(refusal(json!({"description": "x".repeat(300_000)})).contains("larger"));
    assert!(refusal((0..70).fold(json!({}), |inner, _| json!({"items": inner}))).contains("deep"));
    let patterns = Vec::from_iter((0..200).map(|n| json!({"pattern": n.to_string()})));
    assert!(refusal(json!({"allOf": patterns})).contains("patterns"));

    let link = |level: usize| json!({"allOf": vec![json!({"$ref": format!("#/$defs/{}", level + 1)}); 10]});
    let mut levels: Map<_, _> = (0..6).map(|level| (level.to_string(), link(level))).collect();
    levels.insert("6".into(), json!({}));
    assert!(refusal(json!({"$defs": levels, "$ref": "#/$defs/0"})).contains("subschemas to one value"));
}

#[test]
fn a_schema_that_doubles_at_each_level_of_the_value_still_ends() {
    for combinator in ["allOf", "anyOf", "oneOf"] {
        let schema = json!({"type": "array", "items": {combinator: [{"$ref": "#"}, {"$ref": "#"}]}});
        let value = (0..60).fold(json!(1), |inner, _| json!([inner]));
        assert!(!faults(schema, value).is_empty());
    }
}

#[test]
fn a_long_array_gets_its_first_fault_unless_a_union_would_gather_all() {
    let (strings, numbers) = (json!({"type": "array", "items": {"type": "string"}}), json!(vec![0; 300_001]));
    assert_eq!(faults(strings.clone(), numbers.clone()), "/0 must be a string, not 0");
    assert!(faults(json!({"anyOf": [strings, {"type": "null"}]}), numbers).contains("too large or deep to say where"));
}
