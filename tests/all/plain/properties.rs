//! Generated values of every WIT type, and JSON of any shape, against a real guest. For a long run, set
//! `PROPTEST_CASES`, which is for each type, and `PROPTEST_RNG_SEED`.

use base64::prelude::{BASE64_STANDARD, Engine};
use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use proptest::strategy::ValueTree;
use proptest::test_runner::{RngSeed, TestRunner, contextualize_config};
use serde_json::{Value, json};
use toolcell::{Arguments, ErrorKind, ToolCall, ToolSpec, validate_tool_arguments};

use super::{plain, spec};
use crate::outcome::names;

type Values = BoxedStrategy<Value>;

fn of<T: Arbitrary + Into<Value> + 'static>() -> Values {
    any::<T>().prop_map(Into::into).boxed()
}

fn integer<T: Arbitrary + Into<Value> + 'static>(min: T, max: T) -> Values {
    prop_oneof![4 => of::<T>(), 1 => select(vec![min.into(), max.into(), json!(0)])].boxed()
}

/// In the shortest form for its width, which is how it comes back.
fn float32() -> Values {
    any::<f32>().prop_map(|float| serde_json::from_str(&serde_json::to_string(&float).unwrap()).unwrap()).boxed()
}

fn string() -> Values {
    vec(any::<char>(), 0..12).prop_map(|chars| String::from_iter(chars).into()).boxed()
}

fn bytes() -> Values {
    vec(any::<u8>(), 0..40).prop_map(|bytes| BASE64_STANDARD.encode(bytes).into()).boxed()
}

fn null() -> Values {
    Just(Value::Null).boxed()
}

fn list(item: Values) -> Values {
    vec(item, 0..4).prop_map(Value::from).boxed()
}

fn tuple(items: &[Values]) -> Values {
    items.to_vec().prop_map(Value::from).boxed()
}

fn record(fields: &[(&'static str, Values)]) -> Values {
    let (keys, values): (Vec<_>, Vec<_>) = fields.iter().cloned().unzip();
    values.prop_map(move |values| keys.iter().copied().zip(values).collect::<Value>()).boxed()
}

fn tagged(tag: &'static str, payload: Values) -> Values {
    record(&[(tag, payload)])
}

fn option(inner: Values) -> Values {
    prop_oneof![1 => null(), 3 => inner].boxed()
}

fn result(ok: Values, err: Values) -> Values {
    prop_oneof![tagged("ok", ok), tagged("err", err)].boxed()
}

/// The values of each type in `plain.wit`, by the function that gives them back.
fn every_type() -> Vec<(&'static str, Values)> {
    let point = record(&[("x", of::<i32>()), ("y", of::<i32>()), ("display_name", option(string()))]);
    let color = select(vec![json!("red"), json!("dark-green"), json!("blue")]).boxed();
    let access = subsequence(vec!["read", "write", "run-as-owner"], 0..=3).prop_map(Value::from).boxed();
    let filter = prop_oneof![
        Just(json!("all")),
        tagged("less-than", of::<u32>()),
        tagged("named", string()),
        tagged("near", point.clone()),
        tagged("at-most", option(of::<u8>())),
    ]
    .boxed();
    let drawing = record(&[
        ("points", list(point.clone())),
        ("colors", list(option(color.clone()))),
        ("access", access.clone()),
        ("filters", list(filter.clone())),
        ("thumbnail", option(bytes())),
        ("origin", tuple(&[float32(), of::<f64>()])),
        ("saved", result(point.clone(), color.clone())),
    ]);
    vec![
        ("same_bool", of::<bool>()),
        ("same_u8", integer(u8::MIN, u8::MAX)),
        ("same_u16", integer(u16::MIN, u16::MAX)),
        ("same_u32", integer(u32::MIN, u32::MAX)),
        ("same_u64", integer(u64::MIN, u64::MAX)),
        ("same_s8", integer(i8::MIN, i8::MAX)),
        ("same_s16", integer(i16::MIN, i16::MAX)),
        ("same_s32", integer(i32::MIN, i32::MAX)),
        ("same_s64", integer(i64::MIN, i64::MAX)),
        ("same_f32", float32()),
        ("same_f64", of::<f64>()),
        ("same_char", any::<char>().prop_map(|char| char.to_string().into()).boxed()),
        ("same_string", string()),
        ("same_bytes", bytes()),
        ("same_list", list(list(of::<i16>()))),
        ("same_tuple", tuple(&[of::<u8>(), string(), of::<bool>()])),
        ("same_record", point),
        ("same_option", option(of::<u32>())),
        ("same_nested_option", option(tagged("some", option(tagged("some", option(of::<u8>())))))),
        ("same_enum", color),
        ("same_flags", access),
        ("same_variant", filter),
        ("same_results", list(result(of::<u8>(), string()))),
        ("same_bare_results", tuple(&[result(null(), null()), result(of::<u8>(), null()), result(null(), of::<u8>())])),
        ("same_drawing", drawing),
    ]
}

/// Any JSON, with a liking for the guest's own keys and cases and for numbers at the edges.
fn any_json() -> Values {
    let words = "value x y display_name some ok err all less-than near at-most read red NaN 5 true null {} AA==";
    let word = prop_oneof![4 => select(words.split(' ').map(String::from).collect::<Vec<_>>()), 1 => ".{0,4}"];
    let edges = select(vec![json!(-0.0), json!(255.0), json!(1e19), json!(-1e19), json!(1e39), json!(u64::MAX)]);
    let leaf = prop_oneof![
        null(),
        of::<bool>(),
        of::<i8>(),
        of::<i64>(),
        of::<f64>(),
        edges,
        word.clone().prop_map(Value::from)
    ];
    let tree = leaf.clone().prop_recursive(4, 24, 3, move |inner| {
        prop_oneof![list(inner.clone()), btree_map(word.clone(), inner, 0..3).prop_map(Value::from_iter)]
    });
    prop_oneof![leaf, tree].boxed()
}

/// Puts `stray` in place of the part of `value` that `steps` lead to.
fn graft(value: &mut Value, steps: &[u8], stray: Value) {
    let mut parts: Vec<_> = match value {
        Value::Array(items) => items.iter_mut().collect(),
        Value::Object(members) => members.values_mut().collect(),
        _ => Vec::new(),
    };
    match steps.split_first() {
        Some((step, rest)) if !parts.is_empty() => {
            graft(parts.swap_remove(usize::from(*step) % parts.len()), rest, stray)
        }
        _ => *value = stray,
    }
}

fn samples<S: Strategy>(strategy: S, cases: u32) -> impl Iterator<Item = S::Value> {
    let usual = ProptestConfig { cases, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() };
    let mut runner = TestRunner::new(contextualize_config(usual));
    (0..runner.config().cases).map(move |_| strategy.new_tree(&mut runner).unwrap().current())
}

#[tokio::test]
async fn every_value_passes_its_schemas_and_comes_back_unchanged() {
    let (host, types) = (plain().await, every_type());
    assert_eq!(names(&host).iter().filter(|name| name.starts_with("same_")).count(), types.len());
    for (tool, values) in types {
        let spec = spec(&host, tool);
        let of_output = |schema| ToolSpec::new(tool, "", json!({"type": "object", "properties": {"value": schema}}));
        for value in samples(values, 48) {
            let arguments = json!({"value": value});
            validate_tool_arguments(&spec, &arguments).unwrap();
            let result = host.execute(ToolCall::new(tool, Arguments::Text(arguments.to_string()))).await;
            assert!(!result.is_error() && result.repairs.is_empty(), "{value}: {result:?}");
            assert_eq!(result.value(), if value.is_null() { "null".into() } else { value });
            if let Some(schema) = &spec.output_schema {
                validate_tool_arguments(&of_output(schema), &json!({"value": result.structured.unwrap()})).unwrap();
            }
        }
    }
}

#[tokio::test]
async fn no_json_at_all_breaks_the_host() {
    let host = plain().await;
    let (mut taken, mut refused) = (0, 0);
    for (tool, values) in every_type() {
        let cases = (values, vec(any::<u8>(), 0..6), any_json(), any::<prop::sample::Index>());
        for (value, steps, stray, cut) in samples(cases, 100) {
            let mut arguments = json!({"value": value});
            graft(&mut arguments, &steps, stray);
            let mut text: Vec<_> = arguments.to_string().chars().collect();
            text.remove(cut.index(text.len()));
            for sent in [Arguments::Json(arguments), Arguments::Text(String::from_iter(text))] {
                match host.execute(ToolCall::new(tool, sent.clone())).await.error {
                    None => taken += 1,
                    Some(error) if error.kind == ErrorKind::InvalidArguments => refused += 1,
                    Some(error) => panic!("{tool} {sent:?}: {error:?}"),
                }
            }
        }
    }
    assert!(taken > 200 && refused > 200, "{taken} taken, {refused} refused");
}
