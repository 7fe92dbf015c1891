//! The audit log: one JSON line for each call.

mod arguments;
mod file;
mod marker;
mod writer;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde::{Serialize, Serializer};
use serde_json::value::RawValue;
use toolcell_core::config::{Config, ConfigError, error_at};
use toolcell_core::redact::Redactor;
use toolcell_core::text::shorten;
use toolcell_core::{ErrorKind, ToolError, Usage};

pub(crate) use self::arguments::RecordedArguments;
use self::marker::Marker;
use self::writer::{AuditLog, Entry};
use crate::call::{CallId, CallLog, CallState, Deadline, SentRequest};

/// Keys may be added to a line. Any other change needs a new version.
const VERSION: u32 = 1;
const USUAL_LINE_BYTES: usize = 768;
const MAX_ID_CHARS: usize = 256;
/// A message may quote the arguments.
const MAX_ERROR_CHARS: usize = 300;

/// The `[audit]` section, with its log open.
pub(crate) struct Audit {
    log: Arc<AuditLog>,
    keeps_arguments: bool,
}

impl Audit {
    /// Lines that `previous` has still to write carry over, if the path is the same.
    pub(crate) fn open(config: &Config, previous: Option<&Self>) -> Result<Option<Self>, ConfigError> {
        let Some(section) = &config.audit else { return Ok(None) };
        let log = match previous.filter(|previous| previous.log.path == section.path) {
            Some(previous) => previous.log.clone(),
            None => Arc::new(AuditLog::open(&section.path).map_err(|error| {
                error_at(config, &["audit", "path"], format_args!("cannot write {}: {error}", section.path.display()))
            })?),
        };
        Ok(Some(Self { log, keeps_arguments: section.arguments }))
    }
}

/// A call's line, until it is written. With no log it is empty, and costs nothing.
pub(crate) struct Record(Option<Box<PendingLine>>);

struct PendingLine {
    audit: Arc<Audit>,
    line: Line,
    /// For the fields that identify a line. It knows no secret that a client brought, so no client can erase them.
    configured: Redactor,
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
    #[serde(serialize_with = "in_hex")]
    arguments_sha256: Option<[u8; 32]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    arguments: Option<Box<RawValue>>,
    approved: Option<bool>,
    outcome: &'static str,
    usage: Usage,
    hosts: BTreeSet<String>,
    secrets: BTreeSet<String>,
    refused: Vec<String>,
    error: Option<String>,
    requests: Vec<Request>,
}

#[derive(Serialize)]
struct Request {
    method: String,
    host: String,
    status: Option<u16>,
    wall_ms: f64,
}

impl Request {
    fn new(sent: &SentRequest, redactor: &Redactor) -> Self {
        Self {
            method: sent.method.to_string(),
            host: redactor.scrubbed(&sent.host),
            status: sent.status.map(u16::from),
            wall_ms: sent.took.unwrap_or_else(|| sent.began.elapsed()).as_micros() as f64 / 1e3,
        }
    }
}

impl Record {
    pub(crate) fn begin(audit: Option<Arc<Audit>>, call: &CallState, configured: &Redactor) -> Self {
        let Some(audit) = audit else { return Self(None) };
        let line = Line {
            version: VERSION,
            time: SystemTime::now(),
            id: call.id,
            parent_id: call.parent.as_ref().map(|parent| parent.id),
            tool_call_id: call.request.id.as_ref().map(|id| configured.scrubbed(shorten(id, MAX_ID_CHARS))),
            caller: call.request.caller.clone(),
            tool: configured.scrubbed(&call.request.name),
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
            error: None,
            requests: Vec::new(),
        };
        Self(Some(Box::new(PendingLine {
            audit,
            line,
            configured: configured.clone(),
            is_reserved: false,
            marker: None,
        })))
    }

    /// For a call that began `ago`, before its record did.
    pub(crate) fn backdate(&mut self, ago: Duration) {
        if let Some(pending) = &mut self.0 {
            pending.line.time -= ago;
        }
    }

    pub(crate) fn component(&mut self, name: &str, sha256: &str) {
        if let Some(pending) = &mut self.0 {
            (pending.line.component, pending.line.component_sha256) = (Some(name.to_owned()), Some(sha256.to_owned()));
        }
    }

    pub(crate) fn arguments(&mut self, recorded: Option<RecordedArguments>) {
        if let (Some(pending), Some(RecordedArguments { sha256, json })) = (&mut self.0, recorded) {
            (pending.line.arguments_sha256, pending.line.arguments) = (Some(sha256), json);
        }
    }

    pub(crate) fn approved(&mut self, approved: bool) {
        if let Some(pending) = &mut self.0 {
            pending.line.approved = Some(approved);
        }
    }

    pub(crate) fn discard(&mut self) {
        self.0 = None;
    }

    /// Refuses a call that is about to run if its line could not be written. One that `can_change` something gets a line
    /// even if the process is killed.
    pub(crate) async fn reserve(&mut self, can_change: bool, deadline: &Deadline) -> Result<(), ToolError> {
        let Some(pending) = &mut self.0 else { return Ok(()) };
        pending.line.outcome = "interrupted";
        let if_killed = can_change.then(|| (pending.line.id, pending.line.to_bytes()));
        let Ok(Some(marker)) = deadline.bound(pending.audit.log.reserve(if_killed)).await else {
            self.0 = None;
            return Err(unwritable());
        };
        (pending.is_reserved, pending.marker) = (true, marker);
        Ok(())
    }

    /// Completes the line of a call that has ended. `redactor` is the call's own, and has scrubbed `error`.
    pub(crate) fn finish(
        &mut self,
        outcome: &'static str,
        error: Option<&str>,
        usage: Usage,
        log: &CallLog,
        redactor: &Redactor,
    ) -> Option<Finished> {
        let PendingLine { audit, line, configured, is_reserved, marker } = *self.0.take()?;
        let requests: Vec<_> = log.requests.iter().map(|sent| Request::new(sent, &configured)).collect();
        let line = Line {
            outcome,
            usage,
            hosts: requests.iter().map(|request| request.host.clone()).collect(),
            secrets: log.secrets.clone(),
            refused: log.refusals.iter().map(|refusal| redactor.scrubbed(&refusal.what)).collect(),
            error: error.map(|message| shorten(message, MAX_ERROR_CHARS).into_owned()),
            requests,
            ..line
        };
        Some(Finished { audit, entry: Entry { line: line.to_bytes(), has_run: is_reserved, _marker: marker } })
    }
}

pub(crate) struct Finished {
    audit: Arc<Audit>,
    entry: Entry,
}

impl Finished {
    /// Writes the line, and waits at most `limit` for that.
    pub(crate) async fn write(self, limit: Duration) -> Result<(), ToolError> {
        const WITHHELD: &str = "The tool ran, but the audit log cannot be written, so its result is withheld.";
        let has_run = self.entry.has_run;
        match tokio::time::timeout(limit, self.audit.log.append(self.entry)).await {
            Ok(true) => Ok(()),
            _ if has_run => Err(ToolError::of_kind(ErrorKind::Unavailable, WITHHELD).suggestion("Tell the user.")),
            _ => Err(unwritable()),
        }
    }

    /// Writes the line of a call that was dropped.
    pub(crate) fn write_blocking(self) {
        self.audit.log.append_blocking(self.entry);
    }
}

impl Line {
    fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(USUAL_LINE_BYTES);
        // Every field has a JSON form.
        serde_json::to_writer(&mut bytes, self).unwrap_or_default();
        bytes.push(b'\n');
        bytes
    }
}

fn rfc3339<S: Serializer>(time: &SystemTime, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&humantime::format_rfc3339_millis(*time))
}

fn in_hex<S: Serializer>(hash: &Option<[u8; 32]>, serializer: S) -> Result<S::Ok, S::Error> {
    let mut digits = [0; 64];
    let written = hash.and_then(|hash| hex::encode_to_slice(hash, &mut digits).ok());
    written.and_then(|()| str::from_utf8(&digits).ok()).serialize(serializer)
}

fn unwritable() -> ToolError {
    ToolError::of_kind(ErrorKind::Unavailable, "The audit log cannot be written, so nothing ran.")
        .suggestion("Try again later, or tell the user.")
        .retry_after(Duration::from_secs(5))
}
