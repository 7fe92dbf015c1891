//! Puts the validator's errors in words that a model can act on, without quoting large values.

use jsonschema::ValidationError;
use jsonschema::error::{TypeKind, ValidationErrorKind as Kind};
use serde_json::Value;

use super::{Violation, child_path};
use crate::text::{brief, list, nearest, shorten};

pub(super) fn explain(error: &ValidationError<'_>, root: &Value) -> Vec<Violation> {
    let path = error.instance_path().as_str();
    let here = |message| vec![Violation { path: path.to_owned(), message }];
    let below = |key: &str, message| Violation { path: child_path(path, key), message };
    match error.kind() {
        Kind::Required { property } => vec![below(property.as_str().unwrap_or_default(), "is required".to_owned())],
        Kind::AdditionalProperties { unexpected } | Kind::UnevaluatedProperties { unexpected } => {
            let known = known_keys(error, root);
            unexpected.iter().map(|key| below(key, unknown_key(key, &known))).collect()
        }
        Kind::AnyOf { context } | Kind::OneOfNotValid { context } => match closest_branch(context, path) {
            Some(branch) => branch.iter().flat_map(|error| explain(error, root)).collect(),
            None => {
                let sent = error.instance().as_object().map(|members| outline(members.keys().map(String::as_str)));
                here(must_be(error, root, &sent.unwrap_or_else(|| brief(error.instance()))))
            }
        },
        Kind::Type { .. } | Kind::Enum { .. } | Kind::Constant { .. } => {
            here(must_be(error, root, &brief(error.instance())))
        }
        kind => here(broken_rule(kind, error.instance())),
    }
}

fn must_be(error: &ValidationError<'_>, root: &Value, sent: &str) -> String {
    let mut forms = allowed_forms(error, root);
    forms.dedup();
    format!("must be {}, not {sent}", list(forms, "or"))
}

/// What would have passed in the place of the value at fault.
fn allowed_forms(error: &ValidationError<'_>, root: &Value) -> Vec<String> {
    let form = |json_type: &str| form_of(json_type, broken_schema(error, root));
    match error.kind() {
        Kind::Type { kind: TypeKind::Single(only) } => vec![form(&only.to_string())],
        Kind::Type { kind: TypeKind::Multiple(set) } => set.iter().map(|each| form(&each.to_string())).collect(),
        Kind::Enum { options } => options.as_array().into_iter().flatten().map(brief).collect(),
        Kind::Constant { expected_value } => vec![brief(expected_value)],
        Kind::Required { .. } | Kind::AdditionalProperties { .. } => vec![form("object")],
        Kind::AnyOf { context } | Kind::OneOfNotValid { context } => {
            context.iter().flat_map(|branch| branch_forms(branch, error.instance_path().as_str(), root)).collect()
        }
        _ => Vec::new(),
    }
}

fn branch_forms(branch: &[ValidationError<'_>], path: &str, root: &Value) -> Vec<String> {
    let most_telling = branch.iter().min_by_key(|error| match error.kind() {
        Kind::Constant { .. } | Kind::Enum { .. } => 0,
        Kind::Required { .. } => 1,
        _ => 2,
    });
    let forms = most_telling.map_or_else(Vec::new, |error| {
        let forms = allowed_forms(error, root);
        match error.instance_path().as_str().strip_prefix(path) {
            Some(field) if !field.is_empty() && !forms.is_empty() => {
                vec![format!("a value whose {} is {}", shorten(field, 60), list(forms, "or"))]
            }
            _ => forms,
        }
    });
    if forms.is_empty() { vec!["another form that the schema lists".to_owned()] } else { forms }
}

/// The one branch of a union that the value was evidently meant for.
fn closest_branch<'a>(
    branches: &'a [Vec<ValidationError<'static>>],
    path: &str,
) -> Option<&'a [ValidationError<'static>]> {
    let at_root = |error: &ValidationError<'_>| error.instance_path().as_str() == path;
    let wrong_shape = |error: &ValidationError<'_>| {
        at_root(error) && matches!(error.kind(), Kind::Type { .. } | Kind::Enum { .. } | Kind::Constant { .. })
    };
    let wrong_tag = |error: &ValidationError<'_>| matches!(error.kind(), Kind::Constant { .. });
    let wrong_keys = |error: &ValidationError<'_>| at_root(error) && matches!(error.kind(), Kind::Required { .. });

    let mut left: Vec<_> = branches.iter().collect();
    let signs: [&dyn Fn(&ValidationError<'_>) -> bool; 3] = [&wrong_shape, &wrong_tag, &wrong_keys];
    for sign in signs {
        left.retain(|branch| !branch.iter().any(sign));
        if let [only] = left[..] {
            return Some(only);
        }
    }
    None
}

/// What `schema` wants of a value of `json_type`, in a few words.
fn form_of(json_type: &str, schema: &Value) -> String {
    let required = schema["required"].as_array().filter(|keys| !keys.is_empty());
    match (json_type, required) {
        ("null", _) => "null".to_owned(),
        ("object", Some(keys)) => outline(keys.iter().filter_map(Value::as_str)),
        ("array" | "integer" | "object", _) => format!("an {json_type}"),
        ("string", _) if schema["contentEncoding"] == "base64" => "a base64 string".to_owned(),
        _ => format!("a {json_type}"),
    }
}

/// An object with its values left out, such as `{"x": …, "y": …}`.
fn outline<'a>(mut keys: impl Iterator<Item = &'a str>) -> String {
    let mut members: Vec<_> =
        keys.by_ref().take(4).map(|key| format!("{}: …", Value::from(shorten(key, 40)))).collect();
    members.extend(keys.next().map(|_| "…".to_owned()));
    format!("{{{}}}", members.join(", "))
}

/// The subschema that holds the keyword at fault.
fn broken_schema<'a>(error: &ValidationError<'_>, root: &'a Value) -> &'a Value {
    let parent = error.schema_path().as_str().rsplit_once('/').and_then(|(parent, _)| root.pointer(parent));
    parent.unwrap_or(&Value::Null)
}

fn known_keys<'a>(error: &ValidationError<'_>, root: &'a Value) -> Vec<&'a str> {
    let properties = broken_schema(error, root)["properties"].as_object();
    properties.into_iter().flat_map(|properties| properties.keys()).map(String::as_str).collect()
}

fn unknown_key(key: &str, known: &[&str]) -> String {
    match nearest(key, known.iter().copied()) {
        Some(meant) => format!("is not a known key (did you mean {meant:?}?)"),
        None if known.is_empty() || known.len() > 8 => "is not a known key".to_owned(),
        None => format!("is not a known key (use {})", list(known, "or")),
    }
}

fn broken_rule(kind: &Kind, value: &Value) -> String {
    let not = |rule: String| format!("must {rule}, not {}", brief(value));
    match kind {
        Kind::Minimum { limit } => not(format!("be at least {limit}")),
        Kind::Maximum { limit } => not(format!("be at most {limit}")),
        Kind::ExclusiveMinimum { limit } => not(format!("be more than {limit}")),
        Kind::ExclusiveMaximum { limit } => not(format!("be less than {limit}")),
        Kind::MultipleOf { multiple_of } => not(format!("be a multiple of {multiple_of}")),
        Kind::MinLength { limit } => not(format!("have at least {}", counted(*limit, "character"))),
        Kind::MaxLength { limit } => not(format!("have at most {}", counted(*limit, "character"))),
        Kind::Custom { message, .. } => not(message.clone()),
        Kind::MinItems { limit } => format!("must have at least {}", counted(*limit, "item")),
        Kind::MaxItems { limit } => format!("must have at most {}", counted(*limit, "item")),
        Kind::AdditionalItems { limit } => format!("must have at most {}", counted(*limit as u64, "item")),
        Kind::MinProperties { limit } => format!("must have at least {}", counted(*limit, "key")),
        Kind::MaxProperties { limit } => format!("must have at most {}", counted(*limit, "key")),
        Kind::UniqueItems => "must not repeat an item".to_owned(),
        Kind::FalseSchema => "is not allowed".to_owned(),
        Kind::OneOfMultipleValid { .. } => "fits more than one of its forms, and must fit just one".to_owned(),
        Kind::PropertyNames { error } => format!("has the key {}, which is not allowed", brief(error.instance())),
        other => format!("breaks the schema's {:?} rule", other.keyword()),
    }
}

fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
