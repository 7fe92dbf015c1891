//! A number of calls in a period.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use serde::de::Error;
use serde::{Deserialize, Deserializer};

use super::ConfigError;

/// Each period's name, its length in seconds, and its other spellings.
const PERIODS: [(&str, u64, &[&str]); 4] = [
    ("s", 1, &["sec", "second"]),
    ("min", 60, &["m", "minute"]),
    ("hour", 3_600, &["h", "hr"]),
    ("day", 86_400, &["d"]),
];

/// A rate or a quota, parsed from text such as `10/min`. The period is `s`, `min`, `hour` or `day`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Rate {
    calls: u32,
    unit: &'static str,
    period: Duration,
}

impl Rate {
    pub(crate) const HOURLY: Self = Self { calls: 1, unit: "hour", period: Duration::from_secs(3_600) };

    /// How many calls. It is never zero.
    pub fn calls(self) -> u32 {
        self.calls
    }

    /// In how long.
    pub fn period(self) -> Duration {
        self.period
    }
}

impl FromStr for Rate {
    type Err = ConfigError;

    fn from_str(text: &str) -> Result<Self, ConfigError> {
        let fault = |message| ConfigError { file: None, line: None, message };
        if has_period(text, "M") {
            return Err(fault(minute_or_month("M")));
        }
        let parse = || {
            let (calls, period) = text.split_once('/')?;
            let calls = calls.trim().replace('_', "").parse().ok().filter(|calls| *calls > 0)?;
            let period = period.trim().to_ascii_lowercase();
            let (unit, seconds, _) =
                PERIODS.iter().find(|(unit, _, others)| *unit == period || others.contains(&&*period))?;
            Some(Self { calls, unit, period: Duration::from_secs(*seconds) })
        };
        parse().ok_or_else(|| {
            fault(format!(r#"expected at least one call per s, min, hour or day, such as "10/min", not {text:?}"#))
        })
    }
}

fn has_period(text: &str, unit: &str) -> bool {
    text.split_once('/').is_some_and(|(_, period)| period.trim() == unit)
}

fn minute_or_month(unit: &str) -> String {
    format!("the unit `{unit}` may mean a minute or a month; the period is `s`, `min`, `hour` or `day`")
}

impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.calls, self.unit)
    }
}

impl<'de> Deserialize<'de> for Rate {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        text(deserializer)?.parse().map_err(D::Error::custom)
    }
}

/// Quotas are often set by the month, so here even a small `m` is no clear minute.
pub(super) fn quota<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Rate>, D::Error> {
    match text(deserializer)? {
        text if has_period(&text, "m") => Err(D::Error::custom(minute_or_month("m"))),
        text => text.parse().map(Some).map_err(D::Error::custom),
    }
}

fn text<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    String::deserialize(deserializer)
        .map_err(|_| D::Error::custom(r#"expected a number of calls with its period, such as "10/min""#))
}
