//! The audit log: one JSON line for each call.

mod arguments;
mod file;
mod marker;
mod writer;

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde::{Serialize, Serializer};
use serde_json::value::RawValue;
use toolcell_core::text::shorten;
use toolcell_core::{ErrorKind, ToolCall, ToolError, Usage};

pub(crate) use self::arguments::RecordedArguments;
use self::marker::Marker;
pub(crate) use self::writer::AuditLog;
use self::writer::Entry;
use crate::catalog::{Policy, Runner, Tool};
use crate::cell::{Deadline, Trail};

/// Keys may be added to a line. Any other change needs a new version.
const VERSION: u32 = 1;
const MAX_ID_CHARS: usize = 256;

#[derive(Clone, Copy)]
pub(crate) struct CallId(u128);

impl CallId {
    pub(crate) fn random() -> Self {
        Self(fastrand::u128(..))
    }
}

impl fmt::Display for CallId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}", self.0)
    }
}

impl Serialize for CallId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// A call's line in the making. With no log it is empty, and costs nothing.
pub(crate) struct Record(Option<Box<Draft>>);

struct Draft {
    policy: Arc<Policy>,
    log: Arc<AuditLog>,
    line: Line,
    /// The tool may have run.
    is_reserved: bool,
    marker: Option<Marker>,
}

#[derive(Serialize)]
struct Line {
    version: u32,
    #[serde(serialize_with = "rfc3339")]
    time: SystemTime,
    id: CallId,
    parent_id: Option<CallId>,
    tool_call_id: Option<String>,
    caller: Option<String>,
    tool: String,
    component: Option<String>,
    component_sha256: Option<String>,
    arguments_sha256: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    arguments: Option<Box<RawValue>>,
    approved: Option<bool>,
    outcome: &'static str,
    usage: Usage,
    hosts: BTreeSet<String>,
    secrets: BTreeSet<String>,
    refused: Vec<String>,
}

impl Record {
    pub(crate) fn begin(policy: &Arc<Policy>, id: CallId, parent_id: Option<CallId>, call: &ToolCall) -> Self {
        let Some(log) = policy.audit.clone() else { return Self(None) };
        let line = Line {
            version: VERSION,
            time: SystemTime::now(),
            id,
            parent_id,
            tool_call_id: call.id.as_ref().map(|id| scrub(policy, shorten(id, MAX_ID_CHARS).into_owned())),
            caller: call.caller.clone(),
            tool: scrub(policy, call.name.clone()),
            component: None,
            component_sha256: None,
            arguments_sha256: None,
            arguments: None,
            approved: None,
            outcome: "",
            usage: Usage::default(),
            hosts: BTreeSet::new(),
            secrets: BTreeSet::new(),
            refused: Vec::new(),
        };
        Self(Some(Box::new(Draft { policy: policy.clone(), log, line, is_reserved: false, marker: None })))
    }

    /// For a call that began `ago`, before its record did.
    pub(crate) fn backdate(&mut self, ago: Duration) {
        if let Some(draft) = &mut self.0 {
            draft.line.time -= ago;
        }
    }

    pub(crate) fn found(&mut self, tool: &Tool) {
        if let (Some(draft), Runner::Component { component, .. }) = (&mut self.0, &tool.runner) {
            draft.line.component = Some(component.source.name().to_owned());
            draft.line.component_sha256 = Some(component.program.hash.clone());
        }
    }

    pub(crate) fn arguments(&mut self, recorded: Option<RecordedArguments>) {
        if let (Some(draft), Some(RecordedArguments { sha256, json })) = (&mut self.0, recorded) {
            (draft.line.arguments_sha256, draft.line.arguments) = (Some(sha256), json);
        }
    }

    pub(crate) fn approved(&mut self, approved: bool) {
        if let Some(draft) = &mut self.0 {
            draft.line.approved = Some(approved);
        }
    }

    pub(crate) fn discard(&mut self) {
        self.0 = None;
    }

    /// Refuses a call that is about to run if its line could not be written. One that `can_change` something gets a line
    /// even if the process is killed.
    pub(crate) async fn reserve(&mut self, can_change: bool, deadline: &Deadline) -> Result<(), ToolError> {
        let Some(draft) = &mut self.0 else { return Ok(()) };
        draft.line.outcome = "interrupted";
        let if_killed = can_change.then(|| (draft.line.id, draft.line.to_bytes()));
        let Some(marker) = deadline.bound(draft.log.reserve(if_killed)).await.flatten() else {
            self.0 = None;
            return Err(unwritable());
        };
        (draft.is_reserved, draft.marker) = (true, marker);
        Ok(())
    }

    /// Writes the line, and waits at most `limit` for that.
    pub(crate) async fn write(
        &mut self,
        ending: Ending<'_>,
        limit: impl FnOnce() -> Duration,
    ) -> Result<(), ToolError> {
        let Some((log, entry)) = self.finish(ending) else { return Ok(()) };
        let has_run = entry.has_run;
        match tokio::time::timeout(limit(), log.append(entry)).await {
            Ok(true) => Ok(()),
            _ if has_run => Err(ToolError::of_kind(
                ErrorKind::Unavailable,
                "The tool ran, but the audit log cannot be written, so its result is withheld.",
            )
            .suggestion("Tell the user.")),
            _ => Err(unwritable()),
        }
    }

    /// Writes the line of a call that was dropped.
    pub(crate) fn write_blocking(&mut self, ending: Ending<'_>) {
        if let Some((log, entry)) = self.finish(ending) {
            log.append_blocking(entry);
        }
    }

    fn finish(&mut self, Ending { outcome, usage, trail }: Ending<'_>) -> Option<(Arc<AuditLog>, Entry)> {
        let Draft { policy, log, line, is_reserved, marker } = *self.0.take()?;
        let hosts = trail.hosts().into_iter().map(|host| scrub(&policy, host)).collect();
        let refused = trail.refusals().into_iter().map(|refusal| scrub(&policy, refusal)).collect();
        let line = Line { outcome, usage, secrets: trail.secrets(), hosts, refused, ..line };
        Some((log, Entry { line: line.to_bytes(), has_run: is_reserved, _marker: marker }))
    }
}

/// What is known of a call only once it has ended.
pub(crate) struct Ending<'a> {
    pub(crate) outcome: &'static str,
    pub(crate) usage: Usage,
    pub(crate) trail: &'a Trail,
}

impl Line {
    fn to_bytes(&self) -> Vec<u8> {
        // Every field has a JSON form.
        let mut bytes = serde_json::to_vec(self).unwrap_or_default();
        bytes.push(b'\n');
        bytes
    }
}

fn scrub(policy: &Policy, mut text: String) -> String {
    policy.redactor.text(&mut text);
    text
}

fn rfc3339<S: Serializer>(time: &SystemTime, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&humantime::format_rfc3339_millis(*time))
}

fn unwritable() -> ToolError {
    ToolError::of_kind(ErrorKind::Unavailable, "The audit log cannot be written, so nothing ran.")
        .suggestion("Try again later, or tell the user.")
        .retry_after(Duration::from_secs(5))
}
