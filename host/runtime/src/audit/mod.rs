//! The audit log: one JSON line for each call.

mod file;

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde::{Serialize, Serializer};
use serde_json::Value;
use toolcell_core::schema::{MAX_VALUE_NESTING, nests_deeper_than};
use toolcell_core::text::shorten;
use toolcell_core::{Arguments, ErrorKind, ToolCall, ToolError, Usage};

pub(crate) use self::file::AuditFile;
use crate::catalog::{Policy, Runner, Tool};
use crate::cell::{Trail, internal};
use crate::component::sha256;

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
    file: Arc<AuditFile>,
    line: Line,
    /// The tool may have run.
    is_reserved: bool,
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
    arguments: Option<Value>,
    approved: Option<bool>,
    outcome: &'static str,
    usage: Usage,
    hosts: BTreeSet<String>,
    secrets: BTreeSet<String>,
    refused: Vec<String>,
}

impl Record {
    pub(crate) fn begin(
        policy: &Arc<Policy>,
        id: CallId,
        parent_id: Option<CallId>,
        call: &ToolCall,
        arguments: &Arguments,
    ) -> Self {
        let Some(file) = policy.audit.clone() else { return Self(None) };
        let line = Line {
            version: VERSION,
            time: SystemTime::now(),
            id,
            parent_id,
            tool_call_id: call.id.as_ref().map(|id| shorten(id, MAX_ID_CHARS).into_owned()),
            caller: call.caller.clone(),
            tool: call.name.clone(),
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
        let mut draft = Box::new(Draft { policy: policy.clone(), file, line, is_reserved: false });
        // These stand if the call is refused before its arguments are accepted.
        let limit = policy.budget.input;
        match arguments {
            Arguments::Json(value) if !nests_deeper_than(value, MAX_VALUE_NESTING) => {
                draft.note_arguments(&value.to_string(), limit, || value.clone());
            }
            Arguments::Text(text) | Arguments::CutOff(text) => {
                draft.note_arguments(text, limit, || text.as_str().into())
            }
            _ => {}
        }
        Self(Some(draft))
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

    /// Notes the arguments as the tool will get them.
    pub(crate) fn arguments(&mut self, value: &Value) {
        if let Some(draft) = &mut self.0 {
            draft.note_arguments(&value.to_string(), u64::MAX, || value.clone());
        }
    }

    pub(crate) fn approved(&mut self, approved: bool) {
        if let Some(draft) = &mut self.0 {
            draft.line.approved = Some(approved);
        }
    }

    /// Refuses a call that is about to run if its line could not be written.
    pub(crate) fn reserve(&mut self) -> Result<(), ToolError> {
        let Some(draft) = &mut self.0 else { return Ok(()) };
        if draft.file.reserve().is_err() {
            self.0 = None;
            return Err(unwritable());
        }
        draft.is_reserved = true;
        Ok(())
    }

    pub(crate) fn write(&mut self, outcome: &'static str, usage: &Usage, trail: &Trail) -> Result<(), ToolError> {
        let Some(draft) = self.0.take() else { return Ok(()) };
        let Draft { policy, file, line, is_reserved } = *draft;
        let mut line = Line { outcome, usage: *usage, secrets: trail.secrets(), refused: trail.refusals(), ..line };
        let scrub = |mut text: String| {
            policy.redactor.text(&mut text);
            text
        };
        line.hosts = trail.hosts().into_iter().map(scrub).collect();
        line.refused = line.refused.into_iter().map(scrub).collect();
        line.tool = scrub(line.tool);
        line.tool_call_id = line.tool_call_id.map(scrub);
        line.arguments.iter_mut().for_each(|arguments| policy.redactor.value(arguments));
        let mut bytes = serde_json::to_vec(&line).map_err(internal)?;
        bytes.push(b'\n');
        match file.append(bytes, is_reserved) {
            Ok(()) => Ok(()),
            Err(_) if is_reserved => Err(ToolError::of_kind(
                ErrorKind::Unavailable,
                "The tool ran, but the audit log cannot be written, so its result is withheld.",
            )
            .suggestion("Tell the user. If the call changes anything, do not repeat it.")),
            Err(_) => Err(unwritable()),
        }
    }
}

impl Draft {
    fn note_arguments(&mut self, text: &str, limit: u64, value: impl FnOnce() -> Value) {
        let is_wanted = self.policy.config.audit.as_ref().is_some_and(|audit| audit.arguments);
        self.line.arguments_sha256 = Some(sha256(text.as_bytes()));
        self.line.arguments = (is_wanted && text.len() as u64 <= limit).then(value);
    }
}

fn rfc3339<S: Serializer>(time: &SystemTime, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&humantime::format_rfc3339_millis(*time))
}

fn unwritable() -> ToolError {
    ToolError::of_kind(ErrorKind::Unavailable, "The audit log cannot be written, so nothing ran.")
        .suggestion("Try again later, or tell the user.")
        .retry_after(Duration::from_secs(5))
}
