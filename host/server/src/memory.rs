//! Limits on the memory that requests, arguments and results take, over all clients together.
//!
//! Each has its own limit, so that a call which holds one kind never waits for more of it.

use std::sync::Arc;

use bytes::Bytes;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, SemaphorePermit, watch};

/// Requests, and likewise results, may add up to this many of the largest request, or else to [`MIN_LIMIT`].
const LARGEST_AT_ONCE: usize = 16;
const MIN_LIMIT: usize = 256 << 20;
const ARGUMENTS_LIMIT: u32 = 512 << 20;
/// Arguments that parse into less than this never wait. The host's queue bounds how many there are.
const SMALL_ARGUMENTS: usize = 256 << 10;

pub(crate) struct Memory {
    /// One permit for each byte of an HTTP request.
    requests: Arc<Semaphore>,
    /// One permit for each byte that arguments take once they are parsed.
    arguments: Semaphore,
    /// Bytes of results that clients have yet to read. A result cannot be refused, so this can pass its limit.
    results: watch::Sender<usize>,
    results_limit: usize,
}

impl Memory {
    pub(crate) fn new(max_request_size: usize) -> Self {
        Self::with_limit(max_request_size.saturating_mul(LARGEST_AT_ONCE).clamp(MIN_LIMIT, Semaphore::MAX_PERMITS))
    }

    pub(crate) fn with_limit(limit: usize) -> Self {
        Self {
            requests: Arc::new(Semaphore::new(limit)),
            arguments: Semaphore::new(ARGUMENTS_LIMIT as usize),
            results: watch::Sender::new(0),
            results_limit: limit,
        }
    }

    pub(crate) fn try_reserve_request(&self, bytes: usize) -> Option<OwnedSemaphorePermit> {
        self.requests.clone().try_acquire_many_owned(bytes.try_into().ok()?).ok()
    }

    /// Waits until results are under their limit, and there is memory for arguments of `parsed_size`.
    pub(crate) async fn admit_call(&self, parsed_size: usize) -> Option<SemaphorePermit<'_>> {
        // No one call takes it all, since it may hold its share while a person decides on it.
        let share = u32::try_from(parsed_size).unwrap_or(u32::MAX).min(ARGUMENTS_LIMIT / 2);
        let reserved = if parsed_size > SMALL_ARGUMENTS { self.arguments.acquire_many(share).await.ok() } else { None };
        if *self.results.borrow() >= self.results_limit {
            let _ = self.results.subscribe().wait_for(|held| *held < self.results_limit).await;
        }
        reserved
    }

    /// Counts `bytes` of results until the guard is dropped.
    pub(crate) fn count_result(&self, bytes: usize) -> CountedResult {
        self.results.send_modify(|held| *held += bytes);
        CountedResult { results: self.results.clone(), bytes }
    }

    /// The same text, which counts as a result until it has been sent.
    pub(crate) fn counted(&self, text: Bytes) -> Bytes {
        struct Counted {
            text: Bytes,
            _count: CountedResult,
        }
        impl AsRef<[u8]> for Counted {
            fn as_ref(&self) -> &[u8] {
                &self.text
            }
        }
        Bytes::from_owner(Counted { _count: self.count_result(text.len()), text })
    }
}

pub(crate) struct CountedResult {
    results: watch::Sender<usize>,
    bytes: usize,
}

impl Drop for CountedResult {
    fn drop(&mut self) {
        self.results.send_modify(|held| *held -= self.bytes);
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    #[tokio::test]
    async fn no_call_starts_while_unsent_results_are_at_their_limit() {
        let memory = Memory::with_limit(10);
        let unsent = memory.counted(Bytes::from_static(b"0123456789")).slice(9..);
        assert!(memory.admit_call(0).now_or_never().is_none());
        drop(unsent);
        assert!(memory.admit_call(0).now_or_never().is_some());
    }
}
