//! The rates and quotas that a call is counted on.

use toolcell_core::config::Rate;

use crate::store::{Meter, Subject};

#[derive(Default)]
pub(crate) struct Meters(pub(crate) Vec<Meter>);

impl Meters {
    /// Two meters with one key would count a call twice, so only the stricter is kept.
    pub(crate) fn add(&mut self, subject: &Subject, rate: Option<Rate>, quota: Option<Rate>) {
        let rate = rate.map(|rate| Meter::rate(subject.clone(), rate));
        for meter in rate.into_iter().chain(quota.map(|quota| Meter::quota(subject.clone(), quota))) {
            match self.0.iter_mut().find(|known| known.key() == meter.key()) {
                Some(known) if meter.calls() < known.calls() => *known = meter,
                Some(_) => {}
                None => self.0.push(meter),
            }
        }
    }
}
