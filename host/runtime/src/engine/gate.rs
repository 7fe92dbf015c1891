//! The `[host]` caps: how many calls run, how many wait, and how much memory they hold together.

use std::collections::VecDeque;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::oneshot;
use toolcell_core::config::HostConfig;
use toolcell_core::{ErrorKind, ToolError};

use crate::child::SharedMemory;
use crate::sync::lock;

const MAX_CONCURRENCY: usize = 100_000;

/// A key of `[host]`, and why its value cannot hold.
pub(crate) type BadCap = (&'static str, String);

pub(crate) struct Gate {
    line: Mutex<Line>,
    slots: u32,
    memory_cap: AtomicU64,
    memory_held: AtomicU64,
}

struct Line {
    caps: HostConfig,
    running: usize,
    waiting: VecDeque<oneshot::Sender<Permit>>,
}

/// A call's right to run.
pub(crate) struct Permit(Option<Arc<Gate>>);

impl Gate {
    pub(super) fn new(caps: HostConfig) -> Result<Self, BadCap> {
        check(caps)?;
        Ok(Self {
            line: Mutex::new(Line { caps, running: 0, waiting: VecDeque::new() }),
            // The spare slots are for calls made by tools, which do not queue, and for guests with several memories.
            slots: u32::try_from(caps.concurrency * 2 + 256).unwrap_or(u32::MAX),
            memory_cap: AtomicU64::new(caps.memory),
            memory_held: AtomicU64::new(0),
        })
    }

    /// How many instances the engine must be able to hold.
    pub(super) fn slots(&self) -> u32 {
        self.slots
    }

    pub(crate) fn caps(&self) -> HostConfig {
        lock(&self.line).caps
    }

    /// Changes the caps. Calls that already run or wait go on.
    pub(crate) fn set_caps(self: &Arc<Self>, caps: HostConfig) -> Result<(), BadCap> {
        check(caps)?;
        if caps.concurrency > self.slots as usize {
            return Err(("concurrency", format!("can go above {} only with a restart", self.slots)));
        }
        self.memory_cap.store(caps.memory, Relaxed);
        let mut line = lock(&self.line);
        line.caps = caps;
        self.admit(&mut line);
        Ok(())
    }

    /// How many calls run, and how many wait.
    pub(crate) fn load(&self) -> (usize, usize) {
        let line = lock(&self.line);
        (line.running, line.waiting.iter().filter(|waiter| !waiter.is_closed()).count())
    }

    pub(crate) fn is_full(&self) -> bool {
        let line = lock(&self.line);
        line.running >= line.caps.concurrency
    }

    /// Waits for a turn, first come first served, unless the queue is full.
    pub(crate) async fn enter(self: &Arc<Self>) -> Result<Permit, ToolError> {
        let turn = {
            let mut line = lock(&self.line);
            if line.running < line.caps.concurrency {
                line.running += 1;
                return Ok(Permit(Some(self.clone())));
            }
            if line.waiting.len() >= line.caps.queue {
                line.waiting.retain(|waiter| !waiter.is_closed());
            }
            if line.waiting.len() >= line.caps.queue {
                return Err(overloaded("too many calls"));
            }
            let (waiter, turn) = oneshot::channel();
            line.waiting.push_back(waiter);
            turn
        };
        turn.await.map_err(|_| overloaded("too many calls"))
    }

    fn admit(self: &Arc<Self>, line: &mut Line) {
        while line.running < line.caps.concurrency
            && let Some(waiter) = line.waiting.pop_front()
        {
            match waiter.send(Permit(Some(self.clone()))) {
                Ok(()) => line.running += 1,
                // Its drop must not take the lock that is held here.
                Err(mut unwanted) => unwanted.0 = None,
            }
        }
    }

    pub(crate) fn memory_cap(&self) -> u64 {
        self.memory_cap.load(Relaxed)
    }

    /// Takes `bytes` of the shared memory, if that much is left.
    pub(crate) fn take_memory(&self, bytes: u64) -> bool {
        let take = |held: u64| held.checked_add(bytes).filter(|total| *total <= self.memory_cap());
        self.memory_held.fetch_update(Relaxed, Relaxed, take).is_ok()
    }

    pub(crate) fn return_memory(&self, bytes: u64) {
        self.memory_held.fetch_sub(bytes, Relaxed);
    }
}

impl SharedMemory for Gate {
    fn cap(&self) -> u64 {
        self.memory_cap()
    }

    fn take(&self, bytes: u64) -> bool {
        self.take_memory(bytes)
    }

    fn give_back(&self, bytes: u64) {
        self.return_memory(bytes);
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        if let Some(gate) = &self.0 {
            let mut line = lock(&gate.line);
            line.running -= 1;
            gate.admit(&mut line);
        }
    }
}

pub(crate) fn check(caps: HostConfig) -> Result<(), BadCap> {
    if !(1..=MAX_CONCURRENCY).contains(&caps.concurrency) {
        return Err(("concurrency", format!("must be from 1 to {MAX_CONCURRENCY}")));
    }
    if caps.memory == 0 { Err(("memory", "must be more than 0".to_owned())) } else { Ok(()) }
}

pub(crate) fn overloaded(with: &str) -> ToolError {
    ToolError::of_kind(ErrorKind::Overloaded, format!("The host is busy with {with}."))
        .suggestion("Try the same call again in a moment.")
        .retry_after(Duration::from_secs(1))
}
