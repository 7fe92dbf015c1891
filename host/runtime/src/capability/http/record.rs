//! What is kept of an outgoing request: its entry in the call's log, and its span.

use std::sync::OnceLock;
use std::time::Instant;

use http::{HeaderMap, StatusCode};
use reqwest::Request;
use tracing::Span;
use tracing::field::Empty;

use crate::call::{CallState, SentRequest};

static ADD_TRACE_HEADERS: OnceLock<fn(&Span, &mut HeaderMap)> = OnceLock::new();

/// Has `add_headers` put headers such as `traceparent` in each outgoing request, given its span. Like a `tracing`
/// subscriber, this is set once for the process, by the program that exports the spans.
pub fn propagate_traces(add_headers: fn(&Span, &mut HeaderMap)) {
    ADD_TRACE_HEADERS.get_or_init(|| add_headers);
}

pub(super) struct RequestRecord<'a> {
    call: &'a CallState,
    index: usize,
    span: Span,
}

impl<'a> RequestRecord<'a> {
    /// Puts `request` on record before it leaves, since the call may end while it waits.
    pub(super) fn begin(call: &'a CallState, request: &mut Request) -> Self {
        let (method, host) = (request.method().clone(), request.url().host_str().unwrap_or_default().to_owned());
        let span = tracing::info_span!(
            parent: &call.span,
            "request",
            method = method.as_str(),
            host,
            port = request.url().port_or_known_default(),
            status = Empty,
        );
        if let Some(add_headers) = ADD_TRACE_HEADERS.get() {
            add_headers(&span, request.headers_mut());
        }
        let mut log = call.log();
        log.requests.push(SentRequest { method, host, began: Instant::now(), took: None, status: None });
        Self { call, index: log.requests.len() - 1, span }
    }

    pub(super) fn answered(self, status: StatusCode) {
        self.span.record("status", status.as_u16());
        self.call.log().requests[self.index].status = Some(status);
    }
}

impl Drop for RequestRecord<'_> {
    fn drop(&mut self) {
        let sent = &mut self.call.log().requests[self.index];
        sent.took = Some(sent.began.elapsed());
    }
}
