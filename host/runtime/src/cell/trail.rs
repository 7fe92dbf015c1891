//! What a call did and was refused, kept outside its instance so that it outlives a trap or a cancellation.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use tokio::sync::SemaphorePermit;
use toolcell_core::ToolError;
use toolcell_core::redact::Redactor;
use toolcell_core::text::{one_line, printable, shorten};

use super::stdio::{Printed, Stream};
use super::{Change, Changes};
use crate::sync::lock;

const MAX_REFUSALS: usize = 8;
const MAX_REFUSAL_CHARS: usize = 300;

#[derive(Clone, Default)]
pub(crate) struct Trail(Arc<Mutex<Marks>>);

#[derive(Default)]
struct Marks {
    refusals: Vec<Refusal>,
    /// What the model is told of the last read that was refused.
    refused_read: Option<String>,
    hosts: BTreeSet<String>,
    secrets: BTreeSet<String>,
    stdout: Printed,
    stderr: Printed,
    notes: Printed,
    crash: Option<String>,
    outage: Option<ToolError>,
    changes: Changes,
    fuel: u64,
    memory: u64,
    result_memory: Option<SemaphorePermit<'static>>,
}

struct Refusal {
    what: String,
    /// The setting that would allow it.
    setting: Option<String>,
    is_read: bool,
}

impl Trail {
    /// Notes a refusal. `what` reads on from "the tool was refused", and is for the model, so it holds no host path.
    /// `setting` is TOML that would allow it, under the header of its section.
    pub(crate) fn refuse(&self, what: impl AsRef<str>, setting: impl Into<Option<String>>) {
        self.add_refusal(what.as_ref(), false, || setting.into());
    }

    /// Like [`Self::refuse`], for a read by a guest that has mounts. Libraries probe for files that they can do without,
    /// so this does not make the call `denied`: if it fails, `note` follows its own error.
    pub(crate) fn refuse_read(&self, what: &str, note: String, setting: impl FnOnce() -> Option<String>) {
        lock(&self.0).refused_read = Some(note);
        self.add_refusal(what, true, setting);
    }

    /// Reads have their own cap, so that no number of probes hides another refusal.
    fn add_refusal(&self, what: &str, is_read: bool, setting: impl FnOnce() -> Option<String>) {
        let what = shorten(what, MAX_REFUSAL_CHARS).into_owned();
        let refusals = &mut lock(&self.0).refusals;
        let alike = || refusals.iter().filter(|seen| seen.is_read == is_read);
        if alike().count() < MAX_REFUSALS && alike().all(|seen| seen.what != what) {
            refusals.push(Refusal { what, setting: setting(), is_read });
        }
    }

    /// The refusals that make a failed call `denied`.
    pub(super) fn denials(&self) -> Vec<String> {
        lock(&self.0).refusals.iter().filter(|seen| !seen.is_read).map(|seen| seen.what.clone()).collect()
    }

    pub(super) fn refused_read(&self) -> Option<String> {
        lock(&self.0).refused_read.clone()
    }

    pub(crate) fn count_changes_in(&self, changes: Changes) {
        lock(&self.0).changes = changes;
    }

    pub(crate) fn changes(&self) -> Changes {
        lock(&self.0).changes.clone()
    }

    /// Notes that the call is about to change something outside its instance.
    pub(crate) fn begin_change(&self) -> Change {
        lock(&self.0).changes.begin()
    }

    /// Notes that something which the guest needed was down.
    pub(crate) fn outage(&self, error: ToolError) {
        lock(&self.0).outage = Some(error);
    }

    pub(super) fn last_outage(&self) -> Option<ToolError> {
        lock(&self.0).outage.clone()
    }

    /// Keeps the memory that is reserved for the result until the call ends.
    pub(crate) fn hold(&self, memory: SemaphorePermit<'static>) {
        lock(&self.0).result_memory = Some(memory);
    }

    pub(crate) fn reached_host(&self, host: impl Into<String>) {
        lock(&self.0).hosts.insert(host.into());
    }

    pub(crate) fn used_secret(&self, name: impl Into<String>) {
        lock(&self.0).secrets.insert(name.into());
    }

    pub(crate) fn record_usage(&self, fuel: u64, memory: u64) {
        let mut marks = lock(&self.0);
        (marks.fuel, marks.memory) = (fuel, memory);
    }

    /// Counts what an inner call used, for a tool that is no guest itself.
    pub(crate) fn add_usage(&self, fuel: u64, memory: u64) {
        let mut marks = lock(&self.0);
        (marks.fuel, marks.memory) = (marks.fuel.saturating_add(fuel), marks.memory.max(memory));
    }

    pub(super) fn crashed(&self, details: String) {
        lock(&self.0).crash = Some(details);
    }

    pub(super) fn print(&self, stream: Stream, bytes: &[u8]) {
        let mut marks = lock(&self.0);
        match stream {
            Stream::Stdout => marks.stdout.push(bytes),
            Stream::Stderr => marks.stderr.push(bytes),
        }
    }

    /// Keeps a line that the guest logged, under the same cap as what it prints.
    pub(crate) fn note(&self, line: &str) {
        let notes = &mut lock(&self.0).notes;
        notes.push(line.as_bytes());
        notes.push(b"\n");
    }

    pub(crate) fn refusals(&self) -> Vec<String> {
        lock(&self.0).refusals.iter().map(|seen| seen.what.clone()).collect()
    }

    pub(crate) fn hosts(&self) -> BTreeSet<String> {
        lock(&self.0).hosts.clone()
    }

    pub(crate) fn secrets(&self) -> BTreeSet<String> {
        lock(&self.0).secrets.clone()
    }

    /// Fuel burnt, and the most bytes held.
    pub(crate) fn usage(&self) -> (u64, u64) {
        let marks = lock(&self.0);
        (marks.fuel, marks.memory)
    }

    pub(crate) fn stderr(&self) -> String {
        lock(&self.0).stderr.text()
    }

    /// Tells the operator what `tool` printed, how it crashed and what it was refused.
    pub(crate) fn log(&self, tool: &str, redactor: &Redactor) {
        let scrub = |mut text: String| {
            redactor.text(&mut text);
            text
        };
        let marks = lock(&self.0);
        for (stream, printed) in [("stdout", &marks.stdout), ("stderr", &marks.stderr), ("log", &marks.notes)] {
            for line in scrub(printed.text()).lines().filter(|line| !line.is_empty()) {
                tracing::info!(target: "toolcell::guest", "{tool} {stream}: {}", one_line(line));
            }
        }
        if let Some(details) = &marks.crash {
            tracing::warn!("{tool} crashed: {}", one_line(&scrub(details.clone())));
        }
        for Refusal { what, setting, .. } in &marks.refusals {
            let hint = setting.clone().map_or_else(String::new, |setting| {
                format!(". To allow it, put this in toolcell.toml:\n{}", printable(&scrub(setting)))
            });
            tracing::warn!("{tool} was refused {}{hint}", one_line(&scrub(what.clone())));
        }
    }
}
