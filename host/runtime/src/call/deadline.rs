//! A deadline that stands still while a person decides.

use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::future::{Either, select};
use parking_lot::Mutex;
use toolcell_core::ToolError;

use crate::failure::timed_out;

/// Far enough to be never, and near enough to be added to any instant.
const FOREVER: Duration = Duration::from_secs(30 * 365 * 86_400);
const RECHECK_WHILE_PAUSED: Duration = Duration::from_millis(100);

/// When a call must end. The calls of one tree share a clock, so a pause in one is a pause in all.
#[derive(Clone)]
pub(crate) struct Deadline {
    clock: Arc<Mutex<Clock>>,
    /// The clock's reading at the deadline.
    due: Duration,
    /// The limit that set it, for messages.
    limit: Duration,
}

struct Clock {
    /// Moves later by the length of each pause.
    zero: Instant,
    paused_at: Option<Instant>,
    /// A native tool may wait for several approvals at once.
    pauses: usize,
}

impl Clock {
    fn reading(&self) -> Duration {
        self.paused_at.unwrap_or_else(Instant::now).saturating_duration_since(self.zero)
    }
}

/// Holds the clock still.
pub(crate) struct Pause<'a>(&'a Mutex<Clock>);

impl Deadline {
    pub(crate) fn after(limit: Duration) -> Self {
        Self {
            clock: Arc::new(Mutex::new(Clock { zero: Instant::now(), paused_at: None, pauses: 0 })),
            due: limit.min(FOREVER),
            limit,
        }
    }

    pub(crate) fn never() -> Self {
        Self::after(FOREVER)
    }

    /// The time since its clock started, without the pauses.
    pub(crate) fn elapsed(&self) -> Duration {
        self.clock.lock().reading()
    }

    /// `limit` from now, unless this deadline comes sooner.
    pub(crate) fn within(&self, limit: Duration) -> Self {
        let due = self.clock.lock().reading().saturating_add(limit);
        if due < self.due { Self { clock: self.clock.clone(), due, limit } } else { self.clone() }
    }

    /// The error for a call that has reached it.
    pub(crate) fn error(&self) -> ToolError {
        timed_out(self.limit)
    }

    pub(crate) fn remaining(&self) -> Duration {
        self.due.saturating_sub(self.clock.lock().reading())
    }

    pub(crate) fn pause(&self) -> Pause<'_> {
        let mut clock = self.clock.lock();
        clock.pauses += 1;
        clock.paused_at.get_or_insert_with(Instant::now);
        Pause(&self.clock)
    }

    /// The output of `work`, or a timeout if the deadline comes first. Work that is ready at once sets no timer.
    pub(crate) async fn bound<T>(&self, work: impl Future<Output = T>) -> Result<T, ToolError> {
        match select(pin!(work), pin!(self.passed())).await {
            Either::Left((output, _)) => Ok(output),
            Either::Right(_) => Err(self.error()),
        }
    }

    async fn passed(&self) {
        while !self.remaining().is_zero() {
            let at_least = if self.clock.lock().paused_at.is_some() { RECHECK_WHILE_PAUSED } else { Duration::ZERO };
            tokio::time::sleep(self.remaining().max(at_least)).await;
        }
    }
}

impl Drop for Pause<'_> {
    fn drop(&mut self) {
        let mut clock = self.0.lock();
        clock.pauses -= 1;
        if clock.pauses == 0
            && let Some(since) = clock.paused_at.take()
        {
            clock.zero += since.elapsed();
        }
    }
}
