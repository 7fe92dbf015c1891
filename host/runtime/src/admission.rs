//! The `[host]` caps: how many calls run, how many wait, and how much memory they hold together.

mod queue;

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use tokio::sync::Semaphore;
use toolcell_core::config::HostConfig;
use toolcell_core::{Status, ToolError};

use self::queue::{Party, Queue, SPARE_ONE_IN};
use crate::failure::overloaded;

const MAX_CONCURRENCY: usize = 100_000;
/// These come out of the spare slots.
const INNER_PLACES: usize = 192;

/// A key of `[host]`, and why its value cannot hold.
pub(crate) type InvalidCap = (&'static str, String);

pub(crate) struct Admission {
    queue: Mutex<Queue<Permit>>,
    hasher: RandomState,
    /// How many instances the engine must be able to hold.
    pub(crate) slots: u32,
    /// For the calls that tools start side by side, beyond one for each call that runs.
    pub(crate) inner_places: Arc<Semaphore>,
    memory_cap: AtomicU64,
    memory_held: AtomicU64,
    /// Gives back the memory that is held for no call.
    pub(crate) reclaim: Box<dyn Fn() + Send + Sync>,
}

/// A call's right to run.
pub(crate) struct Permit {
    place: Option<(Arc<Admission>, Party)>,
    /// Its caller runs many calls, so this one leaves the last of the memory to others.
    pub(crate) is_one_of_many: bool,
}

/// A part of the shared memory, which goes back when this is dropped.
pub(crate) struct Reservation<'a> {
    admission: &'a Admission,
    bytes: u64,
}

impl Admission {
    pub(crate) fn new(caps: HostConfig) -> Result<Self, InvalidCap> {
        check(caps)?;
        Ok(Self {
            queue: Mutex::new(Queue::new(caps)),
            hasher: RandomState::new(),
            // The spare slots are for calls made by tools, which do not queue, and for guests with several memories.
            slots: u32::try_from(caps.concurrency * 2 + 256).unwrap_or(u32::MAX),
            inner_places: Arc::new(Semaphore::new(INNER_PLACES)),
            memory_cap: AtomicU64::new(caps.memory),
            memory_held: AtomicU64::new(0),
            reclaim: Box::new(|| ()),
        })
    }

    pub(crate) fn caps(&self) -> HostConfig {
        self.queue.lock().caps
    }

    /// Changes the caps, as every reload does. Calls that already run or wait go on.
    pub(crate) fn set_caps(self: &Arc<Self>, caps: HostConfig) -> Result<(), InvalidCap> {
        check(caps)?;
        if caps.concurrency > self.slots as usize {
            return Err(("concurrency", format!("can go above {} only with a restart", self.slots)));
        }
        self.memory_cap.store(caps.memory, Relaxed);
        (self.reclaim)();
        let mut queue = self.queue.lock();
        queue.caps = caps;
        self.admit(&mut queue);
        Ok(())
    }

    /// How many calls run, how many wait, and how many may run.
    pub(crate) fn status(&self) -> Status {
        let (queue, mut status) = (self.queue.lock(), Status::default());
        (status.running, status.queued, status.concurrency) = (queue.running, queue.waiting(), queue.caps.concurrency);
        status
    }

    /// Whether some caller would have to wait.
    pub(crate) fn is_full(&self) -> bool {
        self.queue.lock().is_crowded()
    }

    /// Waits for a permit, unless the queue is full. `host` tells apart the callers of hosts that share an engine.
    pub(crate) async fn enter(self: &Arc<Self>, host: usize, caller: Option<&str>) -> Result<Permit, ToolError> {
        let id = caller.map_or(host as u64, |caller| self.hasher.hash_one((host, caller)));
        let party = Party { id, is_operator: caller.is_none() };
        let permit = {
            let mut queue = self.queue.lock();
            if queue.try_start(party) {
                return Ok(self.permit(&queue, party));
            }
            queue.wait(party).ok_or_else(|| overloaded("too many calls"))?
        };
        permit.await.map_err(|_| overloaded("too many calls"))
    }

    fn permit(self: &Arc<Self>, queue: &Queue<Permit>, party: Party) -> Permit {
        Permit { place: Some((self.clone(), party)), is_one_of_many: queue.is_busy(party) }
    }

    fn admit(self: &Arc<Self>, queue: &mut Queue<Permit>) {
        while let Some((party, waiter)) = queue.start_next() {
            if let Err(mut unwanted) = waiter.send(self.permit(queue, party)) {
                // Its drop must not take the lock that is held here.
                unwanted.place = None;
                queue.end(party);
            }
        }
    }

    pub(crate) fn memory_cap(&self) -> u64 {
        self.memory_cap.load(Relaxed)
    }

    pub(crate) fn memory_left(&self) -> u64 {
        self.memory_cap().saturating_sub(self.memory_held.load(Relaxed))
    }

    /// Takes `bytes` of the shared memory, if that much is left.
    pub(crate) fn take_memory(&self, bytes: u64, is_one_of_many: bool) -> bool {
        let cap = self.memory_cap();
        let cap = if is_one_of_many { cap - cap / SPARE_ONE_IN as u64 } else { cap };
        let take = |held: u64| held.checked_add(bytes).filter(|total| *total <= cap);
        let try_take = || self.memory_held.fetch_update(Relaxed, Relaxed, take).is_ok();
        try_take() || {
            (self.reclaim)();
            try_take()
        }
    }

    /// As [`take_memory`](Self::take_memory), for as long as the reservation lasts.
    pub(crate) fn reserve(&self, bytes: u64, is_one_of_many: bool) -> Option<Reservation<'_>> {
        self.take_memory(bytes, is_one_of_many).then(|| Reservation { admission: self, bytes })
    }

    pub(crate) fn return_memory(&self, bytes: u64) {
        self.memory_held.fetch_sub(bytes, Relaxed);
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        self.admission.return_memory(self.bytes);
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        if let Some((admission, party)) = &self.place {
            let mut queue = admission.queue.lock();
            queue.end(*party);
            admission.admit(&mut queue);
        }
    }
}

pub(crate) fn check(caps: HostConfig) -> Result<(), InvalidCap> {
    if !(1..=MAX_CONCURRENCY).contains(&caps.concurrency) {
        return Err(("concurrency", format!("must be from 1 to {MAX_CONCURRENCY}")));
    }
    if caps.memory == 0 { Err(("memory", "must be more than 0".to_owned())) } else { Ok(()) }
}
