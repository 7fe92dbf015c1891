//! `tests/interop/test_schemas.py` also compares generated patterns with Node's own engine.

use serde_json::{Value, json};

use super::is_portable_pattern;
use crate::schema::{Schema, summarize};

fn faults(schema: &Value, value: &Value) -> String {
    summarize(&Schema::new(schema).unwrap().violations(value))
}

#[test]
fn patterns_mean_what_they_do_in_javascript() {
    for (pattern, matching, other) in [
        (r"^(?![.+-]*$)\d*\.?\d*$", "1.5", "."),
        (r"^[\w-.]+$", "a-b.c", "é"),
        (r"^\d$", "7", "٣"),
        (r"^.$", "😀", "\u{2028}"),
        (r"^\s$", "\u{feff}", "\u{85}"),
        (r"\bé", "aé", " é"),
        (r"^[^]$|[]", "\n", ""),
        (r"^a{,2}]\-\<\/$", "a{,2}]-</", "aa"),
        (r"^[[&&~~\b]+$", "[&~\u{8}", "b"),
        (r"^\ud83d\ude00\u{1F600}\cJ\0\101\8$", "😀😀\n\0A8", "😀"),
        (r"^[\ud800-\uffff]$|\udc00", "\u{e000}", "a"),
        (r"^\p{Script=Greek}\P{L}$", "α1", "a1"),
        (r"(?<=\$\d*)5(?<!45)", "$35", "$45"),
        (r#"^(?<quote>['"]).*?\k<quote>$"#, "'a'", "'a\""),
        (r"^(?:(a)|b)*\1$", "ab", "aba"),
        (r"^(?=(a+))\1b", "aab", "aa"),
        (r"^(?:a*)*(?!a)b{2,3}?$", "aabb", "ab"),
        (r"^\p{L}{1,5000}$", "é", "1"),
    ] {
        let schema = json!({"pattern": pattern});
        assert_eq!(faults(&schema, &json!(matching)), "", "{pattern}");
        assert!(
            faults(&schema, &json!(other)).contains(&format!("must match the pattern {pattern}, not")),
            "{pattern}"
        );
    }
}

#[test]
fn what_only_python_or_rust_can_read_keeps_its_meaning() {
    for (pattern, matching, other) in [
        (r"(?i)\A(?P<a>x)(?P=a)\Z", "xX", "xx\n"),
        (r"(?s)^a.\pL\x{41}\U00000041\z", "a\néAA", "a\n1AA"),
        ("(?x) ^ a \\  b $ # why", "a b", "ab"),
    ] {
        let schema = Schema::new(&json!({"pattern": pattern})).unwrap();
        assert!(schema.accepts(&json!(matching)) && !schema.accepts(&json!(other)), "{pattern}");
        assert!(!is_portable_pattern(pattern), "{pattern}");
    }
}

#[test]
fn a_broken_pattern_is_named_with_its_fault() {
    for pattern in ["(a", "a)", "[a", "a\\", "*", "[z-a]", r"\k<none>", r"\p{Nothing}", "(?<group_9->a)", "(?<a.b>a)"] {
        let refusal = Schema::new(&json!({"pattern": pattern})).unwrap_err().to_string();
        assert!(refusal.starts_with(&format!("has the pattern {pattern}, which is not a regular")), "{refusal}");
    }
}

#[test]
fn keys_are_matched_by_any_pattern() {
    let by_key = json!({r"^(?!x-)[\w-.]+$": {"type": "integer"}, r"(?<=\.)id$": {"minimum": 1}, "^x-": true});
    let schema = json!({"patternProperties": by_key, "additionalProperties": false});
    assert_eq!(faults(&schema, &json!({"a.id": 1, "x-a": "b"})), "");
    assert_eq!(
        faults(&schema, &json!({"a.id": 0, "b": "c", "a|id": 1, "": 1})),
        r#"/ is not a known key; /a.id must be at least 1, not 0; /a|id is not a known key; /b must be an integer, not "c""#
    );
}

#[test]
fn all_the_matches_of_a_value_share_one_bound() {
    let (doubling, rescanning) = (json!({"pattern": r"^(a+)+\1$"}), json!({"pattern": "^(?:(?=.*!).)*$"}));
    let text = |length| "a".repeat(length) + "!";
    assert!(faults(&doubling, &json!(text(10))).contains("must match"));
    for (schema, value) in [
        (doubling.clone(), json!(text(60))),
        (json!({"not": doubling}), json!(text(60))),
        (json!({"items": {"not": doubling}}), json!(vec![text(10); 2_000])),
        (json!({"patternProperties": {r"^(a+)+\1$": true}}), json!({text(60): 1})),
        (rescanning, json!(text(20_000))),
    ] {
        assert!(!Schema::new(&schema).unwrap().accepts(&value), "{schema}");
        assert!(faults(&schema, &value).contains("takes too long to check against the pattern"), "{schema}");
    }
}

#[test]
fn long_text_passes_an_ordinary_pattern() {
    for pattern in [r"^(?=.*\d)(?!\s*$).+$", r"^(?:(?!--).)*$", r"^(\w+)+$"] {
        assert_eq!(faults(&json!({"pattern": pattern}), &json!("a1".repeat(100_000))), "", "{pattern}");
    }
}

#[test]
fn only_what_every_engine_reads_is_portable() {
    assert!(is_portable_pattern(r"^(?:[\w.\-]+|(\d{2,}))\/\u00e9\b$"));
    for pattern in [r"(?!a)", r"(a)\1", r"[\w-.]", r"\p{L}", r"(?<a>b)", r"a\-b", r"\_", "a{", "[^]", r"\u{41}"] {
        assert!(!is_portable_pattern(pattern), "{pattern}");
    }
}
