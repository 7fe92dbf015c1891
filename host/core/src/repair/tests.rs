use serde_json::json;

use super::*;

fn object(properties: Value) -> Value {
    json!({"type": "object", "properties": properties, "additionalProperties": false})
}

/// A tool with one optional field of each type.
fn usual() -> Value {
    let of = |kind| json!({"type": kind});
    object(json!({
        "n": of("integer"), "x": of("number"), "on": of("boolean"), "t": of("string"), "u": of("string"),
        "ids": {"type": "array", "items": of("integer")}, "point": object(json!({"n": of("integer"), "t": of("string")})),
        "maybe": {"type": ["integer", "null"]},
    }))
}

fn run(schema: &Value, arguments: Arguments) -> Result<Accepted, ToolError> {
    accept("f", arguments, &Schema::for_input(schema).unwrap(), true)
}

fn text(text: &str) -> Arguments {
    Arguments::Text(text.to_owned())
}

#[track_caller]
fn mended_under(schema: &Value, sent: &str) -> Value {
    let accepted = run(schema, text(sent)).unwrap();
    assert!(!accepted.repairs.is_empty(), "no repair is recorded for {sent}");
    let unmended = accept("f", text(sent), &Schema::for_input(schema).unwrap(), false);
    assert_eq!(unmended.unwrap_err().kind, ErrorKind::InvalidArguments);
    accepted.value
}

#[track_caller]
fn mended(sent: &str) -> Value {
    mended_under(&usual(), sent)
}

#[track_caller]
fn refused_under(schema: &Value, sent: &str) -> String {
    let error = run(schema, text(sent)).unwrap_err();
    assert_eq!(error.kind, ErrorKind::InvalidArguments);
    error.to_string()
}

#[track_caller]
fn refused(sent: &str) -> String {
    refused_under(&usual(), sent)
}

#[track_caller]
fn untouched(sent: &str) {
    let accepted = run(&usual(), text(sent)).unwrap();
    assert_eq!((accepted.value, accepted.repairs), (serde_json::from_str(sent).unwrap(), Vec::new()));
}

#[test]
fn empty_text_is_an_empty_object() {
    assert_eq!([mended(""), mended(" \n")], [json!({}), json!({})]);
    assert!(run(&usual(), Arguments::CutOff(String::new())).is_err());
    assert!(refused_under(&json!({"type": "object", "required": ["a"]}), "").contains("/a is required"));
}

#[test]
fn null_is_an_empty_object_and_no_other_value_is() {
    assert_eq!(mended("null"), json!({}));
    assert_eq!(run(&usual(), Value::Null.into()).unwrap().value, json!({}));
    assert!(refused("[1]").contains("must be an object"));
    assert!(refused("7").contains("must be an object"));
}

#[test]
fn double_encoding_is_decoded_once() {
    assert_eq!(mended(r#""{\"n\":1}""#), json!({"n": 1}));
    refused(r#""[1]""#);
    refused(&Value::from(r#""{}""#).to_string());
}

#[test]
fn parsed_arguments_may_be_encoded_twice_too() {
    for (sent, meant) in [(r#"{"n":"1","toolCallId":"a"}"#, json!({"n": 1})), ("null", json!({})), ("", json!({}))] {
        let accepted = run(&usual(), json!(sent).into()).unwrap();
        assert_eq!((accepted.value, &*accepted.repairs[0].message), (meant, "read a string as an object"));
    }
}

#[test]
fn keys_that_a_client_adds_are_dropped_unless_the_tool_has_them() {
    let sent = r#"{"wait_for_previous":true,"n":1,"toolCallId":"call_1"}"#;
    assert_eq!(mended(sent), json!({"n": 1}));
    let open = run(&json!({"type": "object"}), text(sent)).unwrap();
    assert_eq!((open.value, open.repairs.len()), (json!({"n": 1}), 2));
    let own = json!({"$ref": "#/$defs/a", "$defs": {"a": object(json!({"n": {}, "toolCallId": {}}))}});
    assert_eq!(mended_under(&own, sent), json!({"n": 1, "toolCallId": "call_1"}));
    refused(r#"{"point":{"toolCallId":"call_1"}}"#);
}

#[test]
fn an_empty_string_is_dropped_from_an_optional_field_that_takes_no_string() {
    let sent = r#"{"n":"","on":"","ids":"","maybe":"","t":"","point":{"n":""}}"#;
    assert_eq!(mended(sent), json!({"t": "", "point": {}}));
    refused(r#"{"ids":[""]}"#);
    refused_under(
        &json!({"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}),
        r#"{"n":""}"#,
    );
    for text in [json!({"enum": ["a"]}), json!({"anyOf": [{"type": "null"}, {"type": "string", "minLength": 1}]})] {
        refused_under(&object(json!({"t": text})), r#"{"t":""}"#);
    }
}

#[test]
fn a_number_that_parsing_would_change_is_refused() {
    let any = json!({"type": "object"});
    for number in
        ["70000000000000000000001", "-9223372036854775809", "9007199254740993.0", "12345678901234567.89", "1e-400"]
    {
        for (schema, key) in [(&usual(), "n"), (&usual(), "x"), (&any, "a")] {
            let sent = format!(r#"{{"{key}":{number}}}"#);
            for sent in [Value::from(sent.clone()).to_string(), sent] {
                assert!(refused_under(schema, &sent).contains(&format!("/{key} must fit in 64 bits, and {number}")));
            }
        }
    }
    untouched(r#"{"x":6.02214076e23,"ids":[18446744073709551615,-9223372036854775808,5.0,1e3]}"#);
    untouched(r#"{"x":0.10000000000000001,"t":"70000000000000000000001"}"#);
}

#[test]
fn a_large_float_passes_only_where_it_cannot_be_a_rounded_integer() {
    assert!(refused(r#"{"ids":[1,1e23]}"#).contains("/ids/1 must fit in 64 bits and be written in digits alone"));
    let any = json!({"type": "object"});
    assert!(run(&any, text(r#"{"a":7e22}"#)).is_ok() && run(&usual(), json!({"x": 7e22}).into()).is_ok());
    assert!(run(&any, json!({"a": [7e22]}).into()).is_err() && run(&usual(), json!({"n": 7e22}).into()).is_err());
    assert!(run(&any, json!({"a": i64::MIN as f64}).into()).is_err());
}

#[test]
fn a_fraction_with_more_digits_than_a_float_is_rounded_on_record() {
    assert_eq!(mended(r#"{"x":0.33333333333333333333}"#), json!({"x": 1.0 / 3.0}));
    let many = format!(r#"{{"a":[{}70000000000000000000001]}}"#, "0.33333333333333333333,".repeat(50));
    assert!(refused_under(&json!({"type": "object"}), &many).contains("/a/50 must fit"));
}

#[test]
fn only_numbers_that_would_change_are_quoted() {
    let json =
        r#"{"a": [265252859812191058636308480000000, 1e300, 0.33333333333333333333], "b": "70000000000000000000001"}"#;
    assert_eq!(quote_inexact_numbers(json), json.replace("[2", "[\"2").replace("0, 1e", "0\", 1e"));
}

#[test]
fn a_code_fence_around_everything_is_removed() {
    assert_eq!(mended("```json\r\n{\"n\":1}\r\n```\n"), json!({"n": 1}));
    assert_eq!(mended("```{\"t\":\"```\"}```"), json!({"t": "```"}));
    untouched(r#"{"t":"```json\n{}\n```"}"#);
    refused("```json\n{\"n\":1}");
    refused("```json\n{\"n\":1}\n```\n```json\n{\"n\":2}\n```");
    refused("```json\n```");
}

#[test]
fn trailing_text_is_refused() {
    let error = refused(r#"{"n":1} or maybe 2"#);
    assert!(error.contains("or maybe 2") && error.contains("one JSON object only"), "{error}");
}

#[test]
fn extra_closing_braces_go_unless_something_would_be_lost() {
    assert_eq!(mended("{\"n\":1}} ]\n"), json!({"n": 1}));
    refused(r#"{"n":1},"x":2}"#);
}

#[test]
fn concatenated_objects_are_refused_unless_identical() {
    assert!(refused(r#"{"t":"x"}{"t":"y"}"#).contains("separate call"));
    refused(r#"{"t":"x"}{"t":"x""#);
    assert_eq!(mended(r#"{"t":"x"}{"t":"x"}{"t":"x"}"#), json!({"t": "x"}));
}

#[test]
fn raw_control_characters_are_escaped_inside_strings() {
    assert_eq!(mended("{\n\"t\":\"a\\\"\nb\t\u{1}é\"\n}"), json!({"t": "a\"\nb\t\u{1}é"}));
    refused("{\"t\":\"a\\\nb\"}");
}

#[test]
fn what_is_not_json_is_refused_with_its_position() {
    for (sent, column) in [(r#"{"ids":['a']}"#, 9), (r#"{"ids": \n[1]}"#, 9), (r#"{"t":"say "hi", ok"}"#, 12)] {
        let error = refused(sent);
        assert!(error.contains(&format!("line 1 column {column}, near {sent:?}")), "{error}");
    }
    assert!(refused(&format!("{{\"t\":\"{}\" oops}}", "é".repeat(5_000))).len() < 400);
}

#[test]
fn cut_off_json_is_never_completed() {
    let whole = r#"{"t":"hello","ids":[1,22],"on":true}"#;
    for end in 1..whole.len() {
        assert!(refused(&whole[..end]).contains("cut off"), "{}", &whole[..end]);
    }
    assert!(run(&usual(), Arguments::CutOff(whole.to_owned())).unwrap_err().message.contains("nothing ran"));
}

#[test]
fn numbers_and_booleans_in_strings_are_read_if_exact() {
    assert_eq!(mended(r#"{"n":"5","on":"true","x":"-1.50e2"}"#), json!({"n": 5, "on": true, "x": -150.0}));
    assert_eq!(mended(r#"{"n":"18446744073709551615"}"#), json!({"n": u64::MAX}));
    for inexact in ["5px", "007", " ", " 5", "1.5", "true", "18446744073709551616", "1.00000000000000000001"] {
        refused(&json!({"n": inexact}).to_string());
    }
    refused(r#"{"on":"yes"}"#);
    refused(r#"{"x":"1e-400"}"#);
}

#[test]
fn arrays_and_objects_in_strings_are_read_unless_a_string_is_wanted() {
    let sent = json!({"ids": "[1, \"2\"]", "point": r#"{"n":"3","t":1.50}"#, "t": "[1,2]"});
    assert_eq!(mended(&sent.to_string()), json!({"ids": [1, 2], "point": {"n": 3, "t": "1.50"}, "t": "[1,2]"}));
    refused(r#"{"ids":"[1,"}"#);
    refused(r#"{"ids":"1"}"#);
}

#[test]
fn null_is_dropped_from_optional_fields_only() {
    assert_eq!(mended(r#"{"n":null,"maybe":null,"point":{"n":null}}"#), json!({"maybe": null, "point": {}}));
    let required = json!({"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]});
    assert!(refused_under(&required, r#"{"n":null}"#).contains("must be an integer, not null"));
    refused(r#"{"mabye":null}"#);
    refused(r#"{"ids":[null]}"#);
}

#[test]
fn a_number_becomes_a_string_only_from_its_own_digits() {
    assert_eq!(mended(r#"{"t":1.10,"u":42}"#), json!({"t": "1.10", "u": "42"}));
    assert_eq!(mended(r#"{"t":12345678901234567890123,"u":"1.1"}"#)["t"], "12345678901234567890123");
    refused(r#"{"t":1.10,"u":1.1}"#);
    refused(r#"{"t":{"a":1}}"#);
    assert!(run(&usual(), json!({"t": 1.1}).into()).is_err());
}

#[test]
fn over_escaped_newlines_are_left_alone() {
    untouched(r#"{"t":"a\\nb"}"#);
}

#[test]
fn repair_reaches_into_variants_options_tuples_and_references() {
    let case = |name: &str, payload| json!({"type": "object", "properties": {name: payload}, "required": [name], "additionalProperties": false});
    let mut schema = object(json!({
        "filter": {"anyOf": [{"$ref": "#/$defs/filter"}, {"type": "null"}]},
        "pair": {"type": "array", "prefixItems": [{"type": "string"}, {"allOf": [{"$ref": "#count"}]}]},
        "by_name": {"type": "object", "additionalProperties": {"$ref": "#count"}},
    }));
    schema["$defs"] = json!({
        "count": {"$anchor": "count", "type": "integer"},
        "filter": {"oneOf": [
            {"const": "all"}, case("less-than", json!({"$ref": "#count"})), case("not", json!({"$ref": "#/$defs/filter"})),
        ]},
    });
    let sent = json!({"filter": {"not": r#"{"less-than":"100"}"#}, "pair": ["1", "2"], "by_name": {"a/b": "3"}});
    let accepted = run(&schema, sent.into()).unwrap();
    assert_eq!(accepted.value, json!({"filter": {"not": {"less-than": 100}}, "pair": ["1", 2], "by_name": {"a/b": 3}}));
    let mut paths: Vec<_> = accepted.repairs.iter().map(|repair| &repair.path).collect();
    paths.sort();
    assert_eq!(paths, ["/by_name/a~1b", "/filter/not", "/filter/not/less-than", "/pair/1"]);
}

#[test]
fn a_tag_picks_the_branch_and_two_readings_mean_no_repair() {
    let branch = |tag, kind| object(json!({"kind": {"const": tag}, "value": {"type": kind}}));
    let item = json!({"oneOf": [branch("count", "integer"), branch("name", "string")]});
    let schema = object(json!({"all": {"type": "array", "items": item}}));
    let sent = r#"{"all":[{"kind":"count","value":"5"},{"kind":"name","value":"5"},{"kind":"name","value":5}]}"#;
    let values: Vec<_> = (0..3).map(|at| mended_under(&schema, sent)["all"][at]["value"].clone()).collect();
    assert_eq!(values, [json!(5), json!("5"), json!("5")]);

    let pair = |kind| object(json!({"a": {"type": kind}, "b": {"type": kind}}));
    let either = object(json!({"v": {"anyOf": [pair("integer"), pair("string")]}}));
    refused_under(&either, r#"{"v":{"a":"1","b":2}}"#);
}

#[test]
fn strict_mode_nulls_for_the_other_branches_of_a_root_union_are_dropped() {
    let branch =
        |key: &str| json!({"properties": {key: {"type": "string"}}, "required": [key], "additionalProperties": false});
    let schema = json!({"type": "object", "oneOf": [branch("id"), branch("name")]});
    assert_eq!(mended_under(&schema, r#"{"id":"7","name":null}"#), json!({"id": "7"}));
}

#[test]
fn an_error_names_only_what_repair_could_not_mend() {
    let error = refused(r#"{"n":"5","on":"yes"}"#);
    assert!(error.contains("/on") && !error.contains("/n"), "{error}");
}

#[test]
fn overlapping_recursive_branches_are_not_tried_one_by_one() {
    let branch = |title| json!({"title": title, "properties": {"next": {"$ref": "#"}, "n": {"type": "integer"}}});
    let schema = json!({"type": "object", "anyOf": [branch("a"), branch("b"), branch("c")]});
    let nest = |leaf| (0..60).fold(json!({"n": leaf}), |inner, _| json!({"next": inner}));
    let mut value = nest(json!("1"));
    assert_eq!(values::mend(&mut value, "", &schema).len(), 1);
    assert_eq!(value, nest(json!(1)));
}

#[test]
fn the_record_of_repairs_is_bounded() {
    let accepted = run(&usual(), json!({"ids": vec!["1"; 20_000]}).into()).unwrap();
    assert_eq!(accepted.value, json!({"ids": vec![1; 20_000]}));
    assert_eq!(accepted.repairs.len(), 101);
    assert_eq!(accepted.repairs[100].message, "made 19900 more repairs");
}
