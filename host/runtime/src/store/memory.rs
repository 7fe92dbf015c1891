//! A store that lasts as long as the process.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Bound;
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::{Mutex, MutexGuard};
use toolcell_core::ToolError;
use toolcell_core::policy::meter::{self, Meter, Tally};
use toolcell_core::policy::state::{Write, Written, cost};

use super::{Store, StoreError, now};

#[derive(Default)]
pub(super) struct Memory {
    tallies: Mutex<Tallies>,
    state: Mutex<State>,
}

#[derive(Default)]
struct Tallies {
    /// Each tally, and when it ceases to matter.
    by_key: HashMap<Arc<str>, (Tally, i64)>,
    /// Callers come and go. Sweeping each time that the map doubles costs a constant for each call.
    sweep_above: usize,
}

#[derive(Default)]
struct State {
    spaces: HashMap<String, Space>,
    /// When, the space and the key, soonest first.
    expiries: BTreeSet<(i64, String, String)>,
}

#[derive(Default)]
struct Space {
    entries: BTreeMap<String, Entry>,
    used: u64,
}

struct Entry {
    value: Vec<u8>,
    expires: Option<i64>,
}

impl Memory {
    /// [`Store::admit`], which here cannot fail or wait.
    pub(super) fn count(&self, meters: &[Meter], spend: bool) -> Result<(), ToolError> {
        let mut tallies = self.tallies.lock();
        let now = now();
        let before = meters.iter().map(|meter| tallies.by_key.get(meter.key()).copied().unwrap_or_default().0);
        let after = meter::admit(meters, before.collect(), now)?;
        if spend {
            for (meter, tally) in meters.iter().zip(after) {
                tallies.by_key.insert(meter.key().clone(), (tally, now + meter.period()));
            }
        }
        if tallies.by_key.len() > tallies.sweep_above {
            tallies.by_key.retain(|_, (_, expires)| *expires > now);
            tallies.sweep_above = 2 * tallies.by_key.len();
        }
        Ok(())
    }

    /// Takes back a call that was counted here and then refused elsewhere.
    pub(super) fn refund(&self, meters: &[Meter]) {
        let mut tallies = self.tallies.lock();
        for meter in meters {
            if let Some((tally, _)) = tallies.by_key.get_mut(meter.key()) {
                tally.level = (tally.level - meter.period()).max(0);
            }
        }
    }

    /// The state, without what has expired.
    fn live_state(&self) -> MutexGuard<'_, State> {
        let mut state = self.state.lock();
        let now = now();
        while let Some((_, space, key)) = state.expiries.first().filter(|(expires, ..)| *expires <= now).cloned() {
            state.remove(&space, &key);
        }
        state
    }
}

impl State {
    fn get(&self, space: &str, key: &str) -> Option<&[u8]> {
        Some(&self.spaces.get(space)?.entries.get(key)?.value)
    }

    fn insert(&mut self, name: &str, key: String, entry: Entry) {
        self.expiries.extend(entry.expires.map(|expires| (expires, name.to_owned(), key.clone())));
        let space = self.spaces.entry(name.to_owned()).or_default();
        space.used += cost(&key, Some(&entry.value));
        space.entries.insert(key, entry);
    }

    fn remove(&mut self, name: &str, key: &str) {
        let Some(space) = self.spaces.get_mut(name) else { return };
        let Some((key, entry)) = space.entries.remove_entry(key) else { return };
        space.used -= cost(&key, Some(&entry.value));
        if space.entries.is_empty() {
            self.spaces.remove(name);
        }
        if let Some(expires) = entry.expires {
            self.expiries.remove(&(expires, name.to_owned(), key));
        }
    }
}

#[async_trait]
impl Store for Memory {
    async fn admit(&self, meters: &[Meter], spend: bool) -> Result<Result<(), ToolError>, StoreError> {
        Ok(self.count(meters, spend))
    }

    async fn get(&self, space: &str, key: &str) -> Result<Option<Vec<u8>>, StoreError> {
        Ok(self.live_state().get(space, key).map(Vec::from))
    }

    async fn keys(&self, space: &str, prefix: &str) -> Result<Vec<String>, StoreError> {
        let state = self.live_state();
        let Some(space) = state.spaces.get(space) else { return Ok(Vec::new()) };
        let onward = space.entries.range::<str, _>((Bound::Included(prefix), Bound::Unbounded));
        Ok(onward.map(|(key, _)| key).take_while(|key| key.starts_with(prefix)).cloned().collect())
    }

    async fn write(&self, space: &str, write: Write) -> Result<Written, StoreError> {
        let mut state = self.live_state();
        let used = state.spaces.get(space).map_or(0, |space| space.used);
        let written = write.outcome(state.get(space, &write.key), used);
        if let Written::Done { .. } = written {
            state.remove(space, &write.key);
            let expires = write.lifetime().map(|lifetime| now() + lifetime);
            if let Some(value) = write.value {
                state.insert(space, write.key, Entry { value, expires });
            }
        }
        Ok(written)
    }
}
