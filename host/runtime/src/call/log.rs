//! What a call did and was refused, kept outside its instance so that it outlives a trap or a cancellation.

use std::collections::{BTreeSet, VecDeque};
use std::time::{Duration, Instant};

use http::{Method, StatusCode};
use tokio::sync::SemaphorePermit;
use toolcell_core::ToolError;
use toolcell_core::redact::Redactor;
use toolcell_core::text::{one_line, printable, shorten};

const MAX_REFUSALS: usize = 8;
const MAX_REFUSAL_CHARS: usize = 300;
const HEAD_BYTES: usize = 12 << 10;
/// The end is kept as well, since that is where a crash explains itself.
const TAIL_BYTES: usize = 4 << 10;

#[derive(Default)]
pub(crate) struct CallLog {
    pub(crate) refusals: Vec<Refusal>,
    /// What the model is told of the last read that was refused.
    pub(crate) refused_read: Option<String>,
    /// The call's `http_requests` limit bounds these.
    pub(crate) requests: Vec<SentRequest>,
    /// The names of the secrets that went with them.
    pub(crate) secrets: BTreeSet<String>,
    pub(crate) stdout: Printed,
    pub(crate) stderr: Printed,
    /// The lines that the guest logged.
    pub(crate) messages: Printed,
    pub(crate) crash: Option<String>,
    /// The last failure of a store or a database that the guest needed.
    pub(crate) outage: Option<ToolError>,
    pub(crate) fuel: u64,
    pub(crate) peak_memory: u64,
    /// Reserved for a large result, until the call ends.
    pub(crate) result_memory: Option<SemaphorePermit<'static>>,
}

/// An outgoing request, without its path and query, which may hold anything.
pub(crate) struct SentRequest {
    pub(crate) method: Method,
    pub(crate) host: String,
    pub(crate) began: Instant,
    /// How long its response took to begin, or it took to fail.
    pub(crate) took: Option<Duration>,
    pub(crate) status: Option<StatusCode>,
}

pub(crate) struct Refusal {
    pub(crate) what: String,
    /// The setting that would allow it.
    setting: Option<String>,
    pub(crate) is_read: bool,
}

impl CallLog {
    /// Notes a refusal. `what` reads on from "the tool was refused", and is for the model, so it holds no host path.
    /// `setting` is TOML that would allow it, under the header of its section.
    pub(crate) fn refuse(&mut self, what: impl AsRef<str>, setting: Option<String>) {
        self.add_refusal(what.as_ref(), false, || setting);
    }

    /// Like [`Self::refuse`], for a read by a guest that has mounts. Libraries probe for files that they can do without,
    /// so this does not make the call `denied`: if it fails, `note` follows its own error.
    pub(crate) fn refuse_read(&mut self, what: &str, note: Option<String>, setting: impl FnOnce() -> Option<String>) {
        self.refused_read = note.or(self.refused_read.take());
        self.add_refusal(what, true, setting);
    }

    /// Reads have their own cap, so that no number of probes hides another refusal.
    fn add_refusal(&mut self, what: &str, is_read: bool, setting: impl FnOnce() -> Option<String>) {
        let what = shorten(what, MAX_REFUSAL_CHARS).into_owned();
        let alike = || self.refusals.iter().filter(|seen| seen.is_read == is_read);
        if alike().count() < MAX_REFUSALS && alike().all(|seen| seen.what != what) {
            self.refusals.push(Refusal { what, setting: setting(), is_read });
        }
    }

    /// Tells the operator what `tool` printed, how it crashed and what it was refused.
    pub(crate) fn report(&self, tool: &str, redactor: &Redactor) {
        for (stream, printed) in [("stdout", &self.stdout), ("stderr", &self.stderr), ("log", &self.messages)] {
            if printed.head.is_empty() {
                continue;
            }
            for line in redactor.scrubbed(printed.text()).lines().filter(|line| !line.is_empty()) {
                tracing::info!(target: "toolcell::guest", "{tool} {stream}: {}", one_line(line));
            }
        }
        if let Some(details) = &self.crash {
            tracing::warn!("{tool} crashed: {}", one_line(&redactor.scrubbed(details)));
        }
        for Refusal { what, setting, .. } in &self.refusals {
            let hint = setting.as_ref().map_or_else(String::new, |setting| {
                format!(". To allow it, put this in toolcell.toml:\n{}", printable(&redactor.scrubbed(setting)))
            });
            tracing::warn!("{tool} was refused {}{hint}", one_line(&redactor.scrubbed(what)));
        }
    }
}

/// The start and the end of what was written.
#[derive(Default)]
pub(crate) struct Printed {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    dropped: usize,
}

impl Printed {
    pub(crate) fn push(&mut self, bytes: &[u8]) {
        let (first, rest) = bytes.split_at(bytes.len().min(HEAD_BYTES - self.head.len()));
        self.head.extend_from_slice(first);
        let (skipped, last) = rest.split_at(rest.len().saturating_sub(TAIL_BYTES));
        self.tail.extend(last);
        let excess = self.tail.len().saturating_sub(TAIL_BYTES);
        self.tail.drain(..excess);
        self.dropped = self.dropped.saturating_add(skipped.len() + excess);
    }

    pub(crate) fn text(&self) -> String {
        let mut bytes = self.head.clone();
        if self.dropped > 0 {
            bytes.extend(format!("\n[{} bytes dropped]\n", self.dropped).bytes());
        }
        bytes.extend(&self.tail);
        String::from_utf8_lossy(&bytes).into_owned()
    }
}
