//! The arithmetic of rates and quotas.
//!
//! A store keeps one [`Tally`] under each [`Meter::key`] and supplies the clock. Times are milliseconds since 1970.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize, Serializer};

use crate::config::Rate;
use crate::{ErrorKind, ToolError};

/// Whose calls a meter counts.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Subject {
    /// One tool's, by all callers.
    Tool(String),
    /// One caller's, of all tools.
    Caller(String),
    /// Those made under one approval.
    Approval(String),
}

/// One rate or quota.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Meter {
    key: Arc<str>,
    subject: Subject,
    #[serde(serialize_with = "as_text")]
    limit: Rate,
    is_quota: bool,
}

fn as_text<S: Serializer>(rate: &Rate, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(rate)
}

/// How full a meter was at its last call. A call adds the period's length to the level, so that a rate drains by a
/// whole number each millisecond and nothing is rounded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// How full it was.
    pub level: i64,
    /// When.
    pub at: i64,
}

impl Meter {
    /// A limit that refills steadily, and allows a burst of its whole number.
    pub fn rate(subject: Subject, limit: Rate) -> Self {
        Self::new(subject, limit, false)
    }

    /// A limit that resets on its period's UTC boundary.
    pub fn quota(subject: Subject, limit: Rate) -> Self {
        Self::new(subject, limit, true)
    }

    /// Lets one call through under the approval `id`.
    pub fn approval(id: String) -> Self {
        Self::rate(Subject::Approval(id), Rate::HOURLY)
    }

    fn new(subject: Subject, limit: Rate, is_quota: bool) -> Self {
        let (kind, seconds) = (if is_quota { "quota" } else { "rate" }, limit.period().as_secs());
        let key = match &subject {
            Subject::Tool(name) => format!("{kind}:{seconds}:tool:{name}"),
            Subject::Caller(name) => format!("{kind}:{seconds}:caller:{name}"),
            Subject::Approval(id) => format!("{kind}:{seconds}:approval:{id}"),
        };
        Self { key: key.into(), subject, limit, is_quota }
    }

    /// Where its tally is kept. The number of calls is no part of it, so a changed limit keeps its count.
    pub fn key(&self) -> &Arc<str> {
        &self.key
    }

    /// Whether it resets on a boundary rather than draining.
    pub fn is_quota(&self) -> bool {
        self.is_quota
    }

    /// The calls allowed in a period.
    pub fn calls(&self) -> i64 {
        self.limit.calls().into()
    }

    /// The period's length. A tally older than this counts for nothing.
    pub fn period(&self) -> i64 {
        i64::try_from(self.limit.period().as_millis()).unwrap_or(i64::MAX)
    }

    /// The tally after one more call, or else how long that call must wait.
    fn add(&self, tally: Tally, now: i64) -> Result<Tally, i64> {
        let (calls, period) = (self.calls(), self.period());
        let capacity = calls * period;
        let left = match self.is_quota {
            true if now / period > tally.at / period => 0,
            true => tally.level,
            false => (tally.level.min(capacity) - (now - tally.at).clamp(0, period) * calls).max(0),
        };
        match left + period - capacity {
            ..=0 => Ok(Tally { level: left + period, at: now }),
            _ if self.is_quota => Err(period - now % period),
            excess => Err((excess + calls - 1) / calls),
        }
    }

    /// What a call is told when it must wait for this meter.
    pub fn refusal(&self, wait: i64) -> ToolError {
        let (kind, limit) = (if self.is_quota { "quota" } else { "rate limit" }, self.limit);
        let message = match &self.subject {
            Subject::Tool(name) => format!("The {kind} of {limit} for {name} is used up."),
            Subject::Caller(_) => format!("This caller's {kind} of {limit} for all tools is used up."),
            Subject::Approval(_) => {
                return ToolError::of_kind(ErrorKind::Denied, "This approval has already been used for a call.")
                    .suggestion("Check what that call did. A new call needs a new approval.");
            }
        };
        let wait = wait.unsigned_abs();
        let rounded = humantime::format_duration(Duration::from_secs(wait.div_ceil(1000)));
        ToolError::of_kind(ErrorKind::RateLimited, message)
            .suggestion(format!("Try again in {rounded}."))
            .retry_after(Duration::from_millis(wait))
    }
}

/// Each meter's tally after one more call, or else the refusal of the meter with the longest wait.
pub fn admit(meters: &[Meter], mut tallies: Vec<Tally>, now: i64) -> Result<Vec<Tally>, ToolError> {
    let waits = meters
        .iter()
        .zip(&mut tallies)
        .filter_map(|(meter, tally)| meter.add(*tally, now).map(|next| *tally = next).err().map(|wait| (meter, wait)));
    match waits.max_by_key(|(_, wait)| *wait) {
        Some((meter, wait)) => Err(meter.refusal(wait)),
        None => Ok(tallies),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const MIDNIGHT: i64 = 20_000 * 86_400_000;

    fn rate(text: &str) -> Meter {
        Meter::rate(Subject::Tool("echo".into()), text.parse().unwrap())
    }

    fn quota(text: &str) -> Meter {
        Meter::quota(Subject::Caller("support".into()), text.parse().unwrap())
    }

    fn spent(meter: &Meter, now: i64) -> Tally {
        (0..meter.calls()).fold(Tally::default(), |tally, _| meter.add(tally, now).unwrap())
    }

    #[test]
    fn a_rate_refills_steadily() {
        let meter = rate("10/min");
        let tally = spent(&meter, MIDNIGHT);
        assert_eq!(meter.add(tally, MIDNIGHT + 1_000), Err(5_000));
        let tally = meter.add(tally, MIDNIGHT + 6_000).unwrap();
        assert_eq!(meter.add(tally, MIDNIGHT + 6_000), Err(6_000));
    }

    #[test]
    fn a_quota_resets_on_the_utc_boundary() {
        let meter = quota("3/day");
        let tally = spent(&meter, MIDNIGHT - 50_000_000);
        assert_eq!(meter.add(tally, MIDNIGHT - 1), Err(1));
        assert_eq!(meter.add(tally, MIDNIGHT), meter.add(Tally::default(), MIDNIGHT));
    }

    #[test]
    fn a_clock_set_back_frees_nothing() {
        for meter in [rate("2/min"), quota("2/min")] {
            assert!(meter.add(spent(&meter, MIDNIGHT), MIDNIGHT - 3_600_000).is_err());
        }
    }

    #[test]
    fn a_changed_limit_keeps_its_count() {
        let raised = quota("4/day");
        assert_eq!(raised.key(), quota("3/day").key());
        let tally = raised.add(spent(&quota("3/day"), MIDNIGHT), MIDNIGHT).unwrap();
        assert!(raised.add(tally, MIDNIGHT).is_err());
        assert_eq!(rate("1/min").add(spent(&rate("100/min"), MIDNIGHT), MIDNIGHT), Err(60_000));
    }

    #[test]
    fn the_longest_wait_is_reported() {
        let meters = [rate("1/s"), quota("1/hour"), rate("1/min")];
        let tallies = admit(&meters, vec![Tally::default(); 3], MIDNIGHT).unwrap();
        let refusal = admit(&meters, tallies, MIDNIGHT).unwrap_err();
        assert_eq!(refusal.retry_after_ms, Some(3_600_000));
        assert_eq!(refusal.to_string(), "This caller's quota of 1/hour for all tools is used up.\nTry again in 1h.");
    }

    #[test]
    fn the_largest_limit_does_not_overflow() {
        assert!(rate("4294967295/day").add(Tally::default(), MIDNIGHT).is_ok());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn the_wait_is_exact(calls in 1..40, is_quota: bool, gaps in prop::collection::vec(0..60_i64, 100)) {
            let meter = if is_quota { quota } else { rate }(&format!("{calls}/s"));
            let (mut tally, mut now) = (Tally::default(), MIDNIGHT);
            for gap in gaps {
                now += gap;
                match meter.add(tally, now) {
                    Ok(next) => tally = next,
                    Err(wait) => {
                        prop_assert!(meter.add(tally, now + wait - 1).is_err());
                        prop_assert!(meter.add(tally, now + wait).is_ok());
                    }
                }
            }
        }
    }
}
