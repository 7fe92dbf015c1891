//! Notices a model that is stuck on a failing call.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use crate::Call;

/// In how many turns each call has failed. A call is its tool and its arguments, in any order.
#[derive(Default)]
pub(super) struct Failures(HashMap<(String, Value), u32>);

impl Failures {
    /// Counts a turn, and gives the highest count among its calls that `failed`.
    pub(super) fn record(&mut self, calls: &[Call], failed: &[bool]) -> Option<u32> {
        let failing = calls.iter().zip(failed).filter(|(_, failed)| **failed).map(|(call, _)| {
            let arguments = call.parsed().unwrap_or_else(|| format!("{:?}", call.arguments).into());
            (call.name.clone(), arguments)
        });
        let failing: HashSet<_> = failing.collect();
        // A call that worked may have changed things, as an edit does between two runs of a failing test.
        if failed.contains(&false) {
            self.0.retain(|call, _| failing.contains(call));
        }
        failing.into_iter().map(|call| *self.0.entry(call).and_modify(|turns| *turns += 1).or_insert(1)).max()
    }
}
