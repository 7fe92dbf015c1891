//! What the requests of one call share: the grant, the caps and the record of refusals.

use std::borrow::Cow;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use futures::StreamExt;
use toolcell_core::limits::Limits;
use toolcell_core::policy::http::Refusal;
use toolcell_core::redact::Redactor;
use toolcell_core::text::size;
use wasmtime_wasi_http::Error;

use super::{Chunks, Grant};
use crate::call::CallState;

#[derive(Clone, Copy)]
pub(super) enum Direction {
    Sent,
    Received,
}

pub(super) struct Session {
    pub(super) grant: Arc<Grant>,
    pub(super) call: Arc<CallState>,
    requests: AtomicU64,
    bytes: AtomicU64,
}

impl Session {
    pub(super) fn new(grant: Arc<Grant>, call: Arc<CallState>) -> Self {
        Self { grant, call, requests: 0.into(), bytes: 0.into() }
    }

    /// Records `refusal`, and gives back the `code` for the guest.
    pub(super) fn refuse(&self, refusal: Refusal, code: Error) -> Error {
        self.call.log().refuse(refusal.what, refusal.line.and_then(|line| self.grant.section.setting(line)));
        code
    }

    /// Records that `request` needs the caller's secret `name`, and gives the code for the guest.
    pub(super) fn refuse_without_secret(&self, request: &str, name: &str) -> Error {
        let what = format!("{request} (it needs the caller's own secret {name:?}, and this caller has none)");
        self.refuse(Refusal { what, line: None }, Error::HttpRequestDenied)
    }

    /// A server that gets callers' secrets may give any of them back, to any caller.
    pub(super) fn redactor(&self) -> Cow<'_, Redactor> {
        if self.grant.policy.has_caller_secrets() { self.call.redactor() } else { Cow::Borrowed(&self.grant.redactor) }
    }

    pub(super) fn count_request(&self) -> Result<(), Error> {
        let limit = self.call.budget().http_requests;
        if self.requests.fetch_add(1, Relaxed) < limit {
            return Ok(());
        }
        let what = format!("more HTTP requests than its limit of {limit} for one call");
        let line = self.grant.section.limits_line(Limits::default().http_requests(limit.saturating_mul(2).max(1)));
        Err(self.refuse(Refusal { what, line: Some(line) }, Error::HttpRequestDenied))
    }

    pub(super) fn count_bytes(&self, direction: Direction, bytes: usize) -> Result<(), Error> {
        self.bytes.fetch_add(bytes as u64, Relaxed);
        self.check_room(direction, 0)
    }

    /// Refuses at once a body that is said to have more `bytes` than are left.
    pub(super) fn check_room(&self, direction: Direction, bytes: u64) -> Result<(), Error> {
        let needed = self.bytes.load(Relaxed).saturating_add(bytes);
        let limit = self.call.budget().http_bytes;
        if needed <= limit {
            return Ok(());
        }
        let what = format!("more HTTP traffic than its limit of {} for one call", size(limit));
        // Whole MiB, with room for what is still to come.
        let enough = (needed >> 20).saturating_add(1).saturating_mul(2 << 20);
        let line = self.grant.section.limits_line(Limits::default().http_bytes(enough));
        let code = match direction {
            Direction::Sent => Error::HttpRequestBodySize(None),
            Direction::Received => Error::HttpResponseBodySize(None),
        };
        Err(self.refuse(Refusal { what, line: Some(line) }, code))
    }

    /// `chunks`, which now fail where they pass the cap.
    pub(super) fn metered(self: Arc<Self>, direction: Direction, chunks: Chunks) -> Chunks {
        chunks
            .map(move |chunk| chunk.and_then(|chunk| self.count_bytes(direction, chunk.len()).map(|()| chunk)))
            .boxed()
    }
}
