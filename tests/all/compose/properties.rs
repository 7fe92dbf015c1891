//! A workflow's references under generated input. For a long run, set `PROPTEST_CASES` and `PROPTEST_RNG_SEED`.

use std::future::ready;
use std::sync::LazyLock;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use tokio::runtime::Runtime;
use toolcell::config::CompositeConfig;
use toolcell::{ErrorKind, Host, ToolCall, ToolResult};

use crate::outcome::kind;
use crate::rig::spec;

/// Text that is close to a reference, and often is one.
const TEXT: &str = r"(\$|\$\{|\$\{data|\$\{data\}|\{|\}|\.|\[|\]|a|b|0|1|é| |\PC){0,10}";

/// Runs a workflow whose first step gives `data`, and whose second gives back `template` as it was filled in.
fn fill(template: &Value, data: &Value) -> ToolResult {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());
    static HOST: LazyLock<Host> = LazyLock::new(|| {
        let builder = toolcell_tests::builder()
            .native_with_context(spec("give"), |_, context| ready(Ok(context.data::<Value>().unwrap().clone())))
            .native(spec("take"), |arguments| ready(Ok(arguments)))
            .composite("plan", CompositeConfig::over("Runs a plan.", ["give", "take"]));
        RUNTIME.block_on(builder.build()).unwrap()
    });
    let steps = json!([{"tool": "give", "output_var": "data"}, {"tool": "take", "arguments": {"filled": template}}]);
    let host = &*HOST;
    RUNTIME.block_on(host.execute(ToolCall::new("plan", json!({ "workflow": steps })).data(data.clone())))
}

fn filled(template: &Value, data: &Value) -> Value {
    crate::outcome::value(fill(template, data))["final_result"]["filled"].take()
}

fn any_data() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<bool>().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        any::<u64>().prop_map(Value::from),
        TEXT.prop_map(Value::from),
    ];
    leaf.prop_recursive(3, 24, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(Value::from),
            prop::collection::btree_map("[ab01é]{1,2}", inner, 0..4).prop_map(|members| json!(members)),
        ]
    })
}

/// A way down into a value: which part to take at each level, and whether to write it in brackets.
fn any_way() -> impl Strategy<Value = Vec<(Index, bool)>> {
    prop::collection::vec(any::<(Index, bool)>(), 0..4)
}

/// The reference that follows `way` into `data` as far as it leads, and the value there.
fn follow<'a>(way: &[(Index, bool)], mut data: &'a Value) -> (String, &'a Value) {
    let mut path = String::new();
    for (choice, in_brackets) in way {
        let parts: Vec<(String, &Value)> = match data {
            Value::Array(items) => items.iter().enumerate().map(|(index, item)| (index.to_string(), item)).collect(),
            Value::Object(members) => members.iter().map(|(key, member)| (key.clone(), member)).collect(),
            _ => Vec::new(),
        };
        if parts.is_empty() {
            break;
        }
        let (key, part) = choice.get(&parts);
        path += &if *in_brackets { format!("[{key}]") } else { format!(".{key}") };
        data = *part;
    }
    (format!("${{data{path}}}"), data)
}

/// `text` with each `$` doubled that leads up to a `{`, or to the reference that comes next.
fn escape(text: &str, before_reference: bool) -> String {
    let copies = |at: usize| match text[at..].trim_start_matches('$').chars().next() {
        Some('{') => 2,
        None if before_reference => 2,
        _ => 1,
    };
    text.char_indices().flat_map(|(at, c)| std::iter::repeat_n(c, if c == '$' { copies(at) } else { 1 })).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_whole_reference_gives_its_value_unchanged(data in any_data(), way in any_way()) {
        let (reference, part) = follow(&way, &data);
        let template = json!([reference, {"${data}": reference}]);
        prop_assert_eq!(filled(&template, &data), json!([part, {"${data}": part}]));
    }

    #[test]
    fn text_is_its_literals_and_its_values_and_neither_is_expanded(
        data in any_data(),
        pieces in prop::collection::vec((TEXT, any_way()), 0..4),
        last in TEXT,
    ) {
        // With a literal first, it is never a whole reference.
        let (mut template, mut expected) = (String::from("<"), String::from("<"));
        for (literal, way) in &pieces {
            let (reference, part) = follow(way, &data);
            let value = part.as_str().map_or_else(|| part.to_string(), str::to_owned);
            template.extend([escape(literal, true), reference]);
            expected.extend([literal.as_str(), value.as_str()]);
        }
        template += &escape(&last, false);
        prop_assert_eq!(filled(&json!(template), &data), json!(expected + &last));
    }

    #[test]
    fn any_text_is_filled_in_or_refused_with_its_step(data in any_data(), text in TEXT) {
        let result = fill(&json!(text), &data);
        if !text.contains("${") {
            prop_assert_eq!(result.value()["final_result"]["filled"].take(), json!(text));
        } else if result.is_error() {
            prop_assert_eq!(kind(&result), Some(ErrorKind::InvalidArguments));
            prop_assert!(result.text().to_lowercase().contains("step 2 (take)"), "{}", result.text());
        }
    }
}
