//! Numbers, sizes and durations as people write them.

use std::fmt;
use std::time::Duration;

use bytesize::ByteSize;
use serde::de::{Error, Visitor};
use serde::{Deserialize, Deserializer};

/// A whole number that is not negative.
pub fn count<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<u64>, D::Error> {
    deserializer.deserialize_any(Amount { expected: "a whole number", parse: |_| None }).map(Some)
}

/// A number of bytes, or a size such as `"256MiB"`.
pub fn size<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<u64>, D::Error> {
    let parse = |text: &str| text.trim().parse::<ByteSize>().ok().map(|size| size.as_u64());
    deserializer.deserialize_any(Amount { expected: r#"a size such as "256MiB""#, parse }).map(Some)
}

/// A duration such as `"30s"`. A bare number is refused, since its unit would be a guess.
pub fn duration<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Duration>, D::Error> {
    let parsed = String::deserialize(deserializer).ok().and_then(|text| humantime::parse_duration(text.trim()).ok());
    parsed.map(Some).ok_or_else(|| D::Error::custom(r#"expected a duration with its unit, such as "30s" or "500ms""#))
}

struct Amount {
    expected: &'static str,
    parse: fn(&str) -> Option<u64>,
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
        (self.parse)(text).ok_or_else(|| E::custom(format_args!("expected {}, not {text:?}", self.expected)))
    }
}
