//! Whose call runs next, when callers want more places than there are.

use std::collections::{BTreeMap, VecDeque};

use tokio::sync::oneshot;
use toolcell_core::config::HostConfig;

/// A busy caller leaves up to one part in this many of the places, and of the memory, to others.
pub(super) const SPARE_ONE_IN: usize = 16;
/// Up to this many calls of a caller may use the spare memory.
const FEW_CALLS: usize = 4;

/// Those whose calls count together.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Party {
    pub(super) id: u64,
    /// The operator's own calls may take every place.
    pub(super) is_operator: bool,
}

/// `P` is what a waiting call is sent when it may run.
pub(super) struct Queue<P> {
    pub(super) caps: HostConfig,
    pub(super) running: usize,
    /// This counts calls that have left, until they are found.
    waiting: usize,
    /// Only for parties that have a call running or waiting.
    shares: BTreeMap<Party, Share<P>>,
    turns: u64,
}

struct Share<P> {
    running: usize,
    waiting: VecDeque<oneshot::Sender<P>>,
    /// When it last came or was served, counted in turns.
    last_turn: u64,
}

impl<P> Queue<P> {
    pub(super) fn new(caps: HostConfig) -> Self {
        Self { caps, running: 0, waiting: 0, shares: BTreeMap::new(), turns: 0 }
    }

    pub(super) fn waiting(&self) -> usize {
        if self.waiting == 0 {
            return 0;
        }
        self.shares.values().flat_map(|share| &share.waiting).filter(|waiter| !waiter.is_closed()).count()
    }

    /// Whether some caller would have to wait.
    pub(super) fn is_crowded(&self) -> bool {
        self.running + self.caps.concurrency / SPARE_ONE_IN >= self.caps.concurrency
    }

    /// The more calls a party runs, the more places it must leave free, so that there is one for a caller who has none.
    fn has_place(&self, party: Party, its_running: usize) -> bool {
        let spare = if party.is_operator { 0 } else { its_running.min(self.caps.concurrency / SPARE_ONE_IN) };
        self.running + spare < self.caps.concurrency
    }

    /// Whether `party` is a caller who runs more than a few calls.
    pub(super) fn is_busy(&self, party: Party) -> bool {
        self.running > FEW_CALLS
            && !party.is_operator
            && self.shares.get(&party).is_some_and(|it| it.running > FEW_CALLS)
    }

    fn share(&mut self, party: Party) -> &mut Share<P> {
        self.turns += 1;
        self.shares.entry(party).or_insert(Share { running: 0, waiting: VecDeque::new(), last_turn: self.turns })
    }

    /// Takes a place, if there is one for `party`.
    pub(super) fn try_start(&mut self, party: Party) -> bool {
        let may = !self.is_crowded() || self.has_place(party, self.shares.get(&party).map_or(0, |it| it.running));
        if may {
            self.share(party).running += 1;
            self.running += 1;
        }
        may
    }

    pub(super) fn end(&mut self, party: Party) {
        self.running -= 1;
        let share = self.share(party);
        share.running -= 1;
        if share.is_idle() {
            self.shares.remove(&party);
        }
    }

    /// Joins the queue. If that is full, a party that has more in it loses its newest call.
    pub(super) fn wait(&mut self, party: Party) -> Option<oneshot::Receiver<P>> {
        if self.waiting >= self.caps.queue {
            self.shares.values_mut().for_each(|share| share.waiting.retain(|waiter| !waiter.is_closed()));
            self.shares.retain(|_, share| !share.is_idle());
            self.waiting = self.shares.values().map(|share| share.waiting.len()).sum();
        }
        if self.waiting >= self.caps.queue {
            let own = self.shares.get(&party).map_or(0, |share| share.waiting.len());
            let longest = self.shares.values_mut().max_by_key(|share| share.waiting.len());
            longest.filter(|share| share.waiting.len() > own + 1)?.waiting.pop_back();
            self.waiting -= 1;
        }
        let (waiter, place) = oneshot::channel();
        self.share(party).waiting.push_back(waiter);
        self.waiting += 1;
        Some(place)
    }

    /// Takes a place for the next call that may run: the oldest of the party that runs the fewest. Equals take turns.
    pub(super) fn start_next(&mut self) -> Option<(Party, oneshot::Sender<P>)> {
        if self.waiting == 0 {
            return None;
        }
        let ready =
            self.shares.iter().filter(|(party, it)| !it.waiting.is_empty() && self.has_place(**party, it.running));
        let party = *ready.min_by_key(|(_, share)| (share.running, share.last_turn))?.0;
        let turn = self.turns + 1;
        let share = self.share(party);
        let waiter = share.waiting.pop_front()?;
        (share.running, share.last_turn) = (share.running + 1, turn);
        (self.running, self.waiting) = (self.running + 1, self.waiting - 1);
        Some((party, waiter))
    }
}

impl<P> Share<P> {
    fn is_idle(&self) -> bool {
        self.running == 0 && self.waiting.is_empty()
    }
}
