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
    assert!(refusal(json!({"items": {"$id": "https://schemas.invalid/b"}})).contains("$id"));
}

#[test]
fn recursive_types_and_anchors_are_accepted() {
    let tree = json!({"$defs": {"t": {"$anchor": "t", "type": "array", "items": {"$ref": "#t"}}}, "$ref": "#/$defs/t"});
    assert_eq!(faults(tree, json!([[], [[1]]])), "/1/0/0 must be an array, not 1");
}

#[test]
fn costly_schemas_are_refused() {
    assert!(refusal(json!({"allOf": [{"$ref": "#"}]})).contains("loop"));
    assert!(refusal(json!({"pattern": "(a+)+\\1"})).contains("not valid"));
    assert!(refusal(json!({"description": "x".repeat(300_000)})).contains("larger"));
    assert!(refusal((0..70).fold(json!({}), |inner, _| json!({"items": inner}))).contains("deep"));
    assert!(refusal(json!({"allOf": vec![json!({"pattern": "a"}); 200]})).contains("patterns"));

    let link = |level: usize| json!({"allOf": vec![json!({"$ref": format!("#/$defs/{}", level + 1)}); 10]});
    let mut levels: Map<_, _> = (0..6).map(|level| (level.to_string(), link(level))).collect();
    levels.insert("6".into(), json!({}));
    assert!(refusal(json!({"$defs": levels})).contains("subschemas to one value"));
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
