//! Repair under generated input. For a long run, set `PROPTEST_CASES` and `PROPTEST_RNG_SEED`.

use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::{Accepted, accept};
use crate::schema::Schema;
use crate::{Arguments, ErrorKind};

const KEYS: &[&str] = &["n", "x", "on", "t", "ids", "pair", "either", "child"];

/// An optional field of each kind that repair reaches into.
static SCHEMA: LazyLock<Schema> = LazyLock::new(|| {
    let of = |kind| json!({"type": kind});
    let properties = json!({
        "n": of("integer"), "x": of("number"), "on": of("boolean"), "t": of("string"),
        "ids": {"type": "array", "items": of("integer")},
        "pair": {"type": "array", "prefixItems": [of("string"), of("boolean")]},
        "either": {"anyOf": [of("integer"), of("null"), {"$ref": "#"}]},
        "child": {"$ref": "#"},
    });
    Schema::for_input(&json!({"type": "object", "properties": properties, "additionalProperties": false})).unwrap()
});

/// Arguments with the schema's keys, and values of any type, some of them encoded as strings.
fn any_arguments() -> impl Strategy<Value = Value> {
    let object = |values| prop::collection::vec((select(KEYS), values), 0..3).prop_map(Value::from_iter);
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        any::<f64>().prop_map(Value::from),
        "(?s:.){0,4}".prop_map(Value::from),
    ];
    let values = leaf.prop_recursive(3, 8, 3, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            inner.clone().prop_map(|value| Value::from(value.to_string())),
            object(inner),
        ]
    });
    object(values.boxed())
}

/// Pieces of JSON and of the faults that repair knows, and any characters at all.
const NOISE: &str = r#"\{|\}|\[|\]|"(n|t|ids|child)":|"|\\|,|-|1|\.50|e9|null|```|\n|(?s:.)"#;

/// Checks what holds for any arguments, and gives them if they were accepted.
fn checked(arguments: Arguments) -> Option<Accepted> {
    let unmended = accept("f", arguments.clone(), &SCHEMA, false);
    let mended = match accept("f", arguments, &SCHEMA, true) {
        Ok(mended) => mended,
        Err(error) => {
            assert_eq!(error.kind, ErrorKind::InvalidArguments);
            assert!(unmended.is_err(), "repair refused valid arguments");
            return None;
        }
    };
    assert!(SCHEMA.accepts(&mended.value));
    assert_eq!(mended.repairs.is_empty(), unmended.is_ok(), "a repair is recorded exactly if one was needed");
    assert!(unmended.iter().all(|unmended| unmended.value == mended.value), "repair changed valid arguments");
    Some(mended)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn any_text_is_refused_or_ends_valid(pieces in prop::collection::vec(NOISE, 0..12)) {
        checked(Arguments::Text(pieces.concat()));
    }

    #[test]
    fn any_value_is_refused_or_ends_valid(arguments in any_arguments()) {
        checked(Arguments::Text(arguments.to_string()));
        checked(Arguments::Json(arguments));
    }

    #[test]
    fn mutated_arguments_are_refused_or_end_valid(
        arguments in any_arguments(),
        splices in prop::collection::vec((any::<Index>(), 0..3_usize, prop::option::of(NOISE)), 1..4),
    ) {
        let mut chars = Vec::from_iter(arguments.to_string().chars());
        for (place, removed, inserted) in splices {
            let start = place.index(chars.len() + 1);
            chars.splice(start..chars.len().min(start + removed), inserted.unwrap_or_default().chars());
        }
        checked(Arguments::Text(String::from_iter(chars)));
    }

    #[test]
    fn arguments_cut_off_anywhere_are_refused(arguments in any_arguments(), cut: Index) {
        let chars = Vec::from_iter(arguments.to_string().chars());
        let kept = String::from_iter(&chars[..=cut.index(chars.len() - 1)]);
        prop_assert!(checked(Arguments::Text(kept)).is_none());
    }

    #[test]
    fn a_repair_changes_no_field_that_was_valid(t in r#"[0-9]{1,3}|true|null|\[1\]|\PC*"#, n: i64) {
        let accepted = checked(Arguments::Text(json!({"t": t, "n": n.to_string()}).to_string())).unwrap();
        prop_assert_eq!(accepted.value, json!({"t": t, "n": n}));
    }
}
