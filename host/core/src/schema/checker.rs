//! The `jsonschema` validator, with our own patterns in place of its own.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use jsonschema::{Draft, Keyword, PatternOptions, ValidationError, Validator};
use serde_json::{Map, Value};

use super::pattern::{self, Pattern, is_portable_pattern, with_steps};
use super::{SchemaError, Violation, edit_subschemas, subschemas};
use crate::text::{json_len, shorten};

const MAX_PATTERNS: usize = 128;
/// What the patterns that backtrack may spend on one value.
const STEPS: usize = 1_000_000;
const STEPS_PER_BYTE: usize = 32;
/// Stands for `pattern`, whose value the validator would refuse if it could not read it.
const OWN_PATTERN: &str = "x-toolcell-pattern";

type Patterns = HashMap<String, Arc<Pattern>>;

#[derive(Debug)]
pub(super) struct Checker {
    validator: Validator,
    patterns: Patterns,
    /// The patterns of `patternProperties` that the validator cannot run. No keyword of ours can stand for that one,
    /// which `additionalProperties` depends on, so each value gets a validator that lists the keys that match.
    key_patterns: Patterns,
    backtracks: bool,
}

impl Checker {
    pub(super) fn new(schema: &Value) -> Result<Self, SchemaError> {
        let of_keys = subschemas(schema).filter_map(|schema| schema["patternProperties"].as_object());
        let of_keys = BTreeSet::from_iter(of_keys.flat_map(Map::keys).map(String::as_str));
        let of_text = BTreeSet::from_iter(subschemas(schema).filter_map(|schema| schema["pattern"].as_str()));
        if of_text.len() + of_keys.len() > MAX_PATTERNS {
            return Err(SchemaError(format!("has more than {MAX_PATTERNS} patterns")));
        }
        let (patterns, mut key_patterns) = (compile(of_text)?, compile(of_keys)?);
        key_patterns.retain(|source, pattern| !(pattern.is_linear() && is_portable_pattern(source)));
        let validator = build(schema, &patterns, &listed_keys(&key_patterns, &Value::Null))?;
        let backtracks = patterns.values().chain(key_patterns.values()).any(|pattern| !pattern.is_linear());
        Ok(Self { validator, patterns, key_patterns, backtracks })
    }

    /// What `ask` learns from a validator for `value`, unless that takes too much work.
    pub(super) fn run<T>(
        &self,
        schema: &Value,
        value: &Value,
        ask: impl FnOnce(&Validator) -> T,
    ) -> Result<T, Violation> {
        let check = || {
            if self.key_patterns.is_empty() {
                return Ok(ask(&self.validator));
            }
            let validator = build(schema, &self.patterns, &listed_keys(&self.key_patterns, value));
            validator.map(|validator| ask(&validator)).map_err(|_| Violation::whole("has too many keys to check"))
        };
        if !self.backtracks {
            return check();
        }
        let steps = usize::try_from(json_len(value)).unwrap_or(usize::MAX).saturating_mul(STEPS_PER_BYTE);
        with_steps(steps.saturating_add(STEPS), check).map_err(|fault| Violation::whole(fault.to_string()))?
    }
}

fn compile(sources: BTreeSet<&str>) -> Result<Patterns, SchemaError> {
    let compile = |source: &str| match Pattern::new(source) {
        Ok(pattern) => Ok((source.to_owned(), Arc::new(pattern))),
        Err(fault) => Err(SchemaError(format!("has the pattern {}, which {fault}", shorten(source, 120)))),
    };
    sources.into_iter().map(compile).collect()
}

/// For each of `patterns`, a plain one that lists the keys in `value` that it matches.
fn listed_keys<'a>(patterns: &'a Patterns, value: &Value) -> HashMap<&'a str, String> {
    let (mut keys, mut pending) = (BTreeSet::new(), vec![value]);
    while let Some(value) = pending.pop() {
        keys.extend(value.as_object().into_iter().flat_map(Map::keys));
        pending
            .extend(value.as_object().into_iter().flat_map(Map::values).chain(value.as_array().into_iter().flatten()));
    }
    let escape = |c: char| if c.is_ascii_punctuation() { format!(r"\x{:02x}", u32::from(c)) } else { c.to_string() };
    let list = |(index, (source, pattern)): (usize, (&'a String, &Arc<Pattern>))| {
        let matching = keys.iter().filter(|key| pattern.is_match(key));
        let branches =
            String::from_iter(matching.map(|key| format!("|{}", String::from_iter(key.chars().map(escape)))));
        // The first branch never matches. It keeps two lists of the same keys apart.
        (source.as_str(), format!("^(?:{index}^{branches})$"))
    };
    patterns.iter().enumerate().map(list).collect()
}

fn build(schema: &Value, patterns: &Patterns, listed_keys: &HashMap<&str, String>) -> Result<Validator, SchemaError> {
    let mut schema = schema.clone();
    edit_subschemas(&mut schema, &mut |keywords| {
        keywords.remove(OWN_PATTERN);
        if keywords.get("pattern").is_some_and(Value::is_string) {
            let source = keywords.remove("pattern");
            keywords.extend(source.map(|source| (OWN_PATTERN.to_owned(), source)));
        }
        if let Some(Value::Object(by_pattern)) = keywords.get_mut("patternProperties") {
            let restate =
                |(source, inner): (String, Value)| (listed_keys.get(&*source).cloned().unwrap_or(source), inner);
            *by_pattern = std::mem::take(by_pattern).into_iter().map(restate).collect();
        }
    });
    let patterns = patterns.clone();
    let options = jsonschema::options()
        .with_draft(Draft::Draft202012)
        .offline()
        .should_validate_formats(false)
        .with_pattern_options(PatternOptions::regex().size_limit(pattern::MAX_BYTES).dfa_size_limit(pattern::MAX_BYTES))
        .with_keyword(OWN_PATTERN, move |_, source, _| match source.as_str().and_then(|source| patterns.get(source)) {
            Some(pattern) => Ok(Box::new(Matches(pattern.clone()))),
            None => Err(ValidationError::schema("the pattern is not compiled")),
        });
    options.build(&schema).map_err(|error| {
        SchemaError(format!(
            "is not valid at {:?}: {}",
            error.instance_path().as_str(),
            shorten(&error.to_string(), 200)
        ))
    })
}

struct Matches(Arc<Pattern>);

impl<'i> Keyword<'i> for Matches {
    fn is_valid(&self, value: &'i Value) -> bool {
        value.as_str().is_none_or(|text| self.0.is_match(text))
    }

    fn validate(&self, value: &'i Value) -> Result<(), ValidationError<'i>> {
        let rule = || ValidationError::custom(format!("match the pattern {}", shorten(self.0.source(), 120)));
        if self.is_valid(value) { Ok(()) } else { Err(rule()) }
    }
}
