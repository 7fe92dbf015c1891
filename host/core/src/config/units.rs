//! Numbers, sizes and durations as people write them.

use std::fmt;
use std::time::Duration;

use bytesize::ByteSize;
use humantime::DurationError;
use serde::de::{Error, Visitor};
use serde::{Deserialize, Deserializer};

/// A whole number that is not negative.
pub fn count<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<u64>, D::Error> {
    deserializer.deserialize_any(Amount { expected: "a whole number", parse: |_| None, ambiguity: |_| None }).map(Some)
}

/// A number of bytes, or a size such as `"256MiB"`.
pub fn size<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<u64>, D::Error> {
    let parse = |text: &str| text.trim().parse::<ByteSize>().ok().map(|size| size.as_u64());
    let amount = Amount { expected: r#"a size such as "256MiB""#, parse, ambiguity: ambiguous_size };
    deserializer.deserialize_any(amount).map(Some)
}

fn ambiguous_size(text: &str) -> Option<String> {
    let unit = units_in(text).next()?;
    let prefix = unit.chars().next()?;
    let readings = match unit.strip_prefix(prefix)? {
        _ if prefix.eq_ignore_ascii_case(&'b') => return None,
        "" => "powers of 1,000 or of 1,024",
        "b" if prefix.is_ascii_uppercase() => "bits or bytes",
        _ => return None,
    };
    let prefix = prefix.to_ascii_uppercase();
    Some(format!("the unit `{unit}` may mean {readings}; write `{prefix}iB` or `{prefix}B`"))
}

/// A duration such as `"30s"`. A bare number is refused, since its unit would be a guess.
pub fn duration<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Duration>, D::Error> {
    const EXPECTED: &str = r#"expected a duration with its unit, such as "30s" or "500ms""#;
    let text = String::deserialize(deserializer).map_err(|_| D::Error::custom(EXPECTED))?;
    if units_in(&text).any(|unit| unit == "M") {
        return Err(D::Error::custom("the unit `M` may mean minutes or months; write `min` for minutes"));
    }
    humantime::parse_duration(text.trim()).map(Some).map_err(|error| match error {
        DurationError::UnknownUnit { unit, .. } if !unit.is_empty() => {
            D::Error::custom(format_args!("unknown unit `{unit}`; write `ms`, `s`, `min`, `h` or `d`"))
        }
        _ => D::Error::custom(EXPECTED),
    })
}

fn units_in(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphabetic()).filter(|unit| !unit.is_empty())
}

struct Amount {
    expected: &'static str,
    parse: fn(&str) -> Option<u64>,
    /// Why a text that parses is refused all the same.
    ambiguity: fn(&str) -> Option<String>,
}

impl Visitor<'_> for Amount {
    type Value = u64;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.expected)
    }

    fn visit_u64<E: Error>(self, amount: u64) -> Result<u64, E> {
        Ok(amount)
    }

    fn visit_i64<E: Error>(self, amount: i64) -> Result<u64, E> {
        u64::try_from(amount).map_err(|_| E::custom(format_args!("expected {}, not {amount}", self.expected)))
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<u64, E> {
        let amount =
            (self.parse)(text).ok_or_else(|| E::custom(format_args!("expected {}, not {text:?}", self.expected)))?;
        (self.ambiguity)(text).map_or(Ok(amount), |fault| Err(E::custom(fault)))
    }
}
