//! JSON as a case writes and compares it.

use serde::Deserialize;
use serde_json::{Number, Value};

/// A TOML value, or a string of JSON for what TOML cannot say.
#[derive(Deserialize)]
#[serde(try_from = "toml::Value")]
pub(super) struct Json(pub(super) Value);

impl TryFrom<toml::Value> for Json {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        match value {
            toml::Value::String(text) => serde_json::from_str(&text)
                .map_err(|error| format!("a string here is read as JSON, and this one is not JSON: {error}")),
            value => from_toml(value),
        }
        .map(Self)
    }
}

fn from_toml(value: toml::Value) -> Result<Value, String> {
    Ok(match value {
        toml::Value::String(text) => text.into(),
        toml::Value::Integer(number) => number.into(),
        toml::Value::Float(number) => Number::from_f64(number).ok_or_else(|| format!("JSON has no {number}"))?.into(),
        toml::Value::Boolean(truth) => truth.into(),
        toml::Value::Datetime(moment) => moment.to_string().into(),
        toml::Value::Array(items) => items.into_iter().map(from_toml).collect::<Result<_, _>>()?,
        toml::Value::Table(members) => {
            members.into_iter().map(|(key, member)| Ok((key, from_toml(member)?))).collect::<Result<_, String>>()?
        }
    })
}

/// Text that is the same for equal values, with a line for each part.
pub(super) fn canonical(mut value: Value) -> String {
    drop_zero_fractions(&mut value);
    value.sort_all_objects();
    format!("{value:#}")
}

fn drop_zero_fractions(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(drop_zero_fractions),
        Value::Object(members) => members.values_mut().for_each(drop_zero_fractions),
        Value::Number(number) if number.is_f64() => {
            // A whole float prints without a point. Adding zero drops the sign of -0.
            if let Some(plain) = number.as_f64().and_then(|float| (float + 0.0).to_string().parse().ok()) {
                *number = plain;
            }
        }
        _ => {}
    }
}

/// Removes the keys of `value`, at any depth, that `pattern` does not mention.
pub(super) fn trim_to(value: &mut Value, pattern: &Value) {
    match (value, pattern) {
        (Value::Array(items), Value::Array(patterns)) => {
            items.iter_mut().zip(patterns).for_each(|(item, pattern)| trim_to(item, pattern));
        }
        (Value::Object(members), Value::Object(patterns)) => {
            members.retain(|key, member| patterns.get(key).map(|pattern| trim_to(member, pattern)).is_some());
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(toml: &str) -> Result<Value, String> {
        Json::try_from(toml.parse::<toml::Value>().unwrap()).map(|json| json.0)
    }

    #[test]
    fn only_an_outermost_string_is_json_text() {
        assert_eq!(read("'[1, null]'"), Ok(json!([1, null])));
        assert_eq!(read("{ a = '[1]', day = 2026-05-01 }"), Ok(json!({"a": "[1]", "day": "2026-05-01"})));
        assert!(read("'words'").is_err());
        assert!(read("[nan]").is_err());
    }

    #[test]
    fn numbers_are_compared_exactly_but_for_their_spelling() {
        assert_eq!(canonical(json!({"a": [5.0, -0.0]})), canonical(json!({"a": [5, 0]})));
        assert_ne!(canonical(json!(u64::MAX)), canonical(json!(u64::MAX - 1)));
        assert_ne!(canonical(json!(0.1 + 0.2)), canonical(json!(0.3)));
    }

    #[test]
    fn trimming_drops_keys_and_keeps_items() {
        let mut value = json!({"rows": [{"a": 1, "b": 2}, {"a": 3}], "more": true});
        trim_to(&mut value, &json!({"rows": [{"a": 0}]}));
        assert_eq!(value, json!({"rows": [{"a": 1}, {"a": 3}]}));
    }
}
