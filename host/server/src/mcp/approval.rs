//! Approval through elicitation.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use rmcp::model::{
    CallToolRequestParams, CancelledNotification, CancelledNotificationParam, ClientCapabilities, ClientResult,
    ElicitRequest, ElicitRequestParams, ElicitResult, ElicitationAction, ElicitationSchema, InputRequest,
    InputRequiredResult, ProtocolVersion, RequestId, SealOptions,
};
use rmcp::service::{PeerRequestOptions, RequestContext};
use rmcp::transport::common::server_side_http::session_id;
use rmcp::{ErrorData, Peer, RoleServer};
use serde::{Deserialize, Serialize};
use serde_json::json;
use sha2::{Digest, Sha256};
use tokio::runtime::Handle;
use tokio::time::timeout;
use toolcell_core::text::{printable, shorten};
use toolcell_core::{ApprovalRequest, Approver, Decision};

use super::request::{RequestData, RequestStream};
use crate::large::{is_large, offload};
use crate::shared::Shared;
use crate::signer::ApprovalSigner;

/// How long a person has to answer.
const ANSWER_TIME: Duration = Duration::from_secs(600);
const MAX_SHOWN_CHARS: usize = 8_000;
const QUESTION_KEY: &str = "approval";
const FIELD: &str = "approve";

/// How one call's approval is asked for.
pub(super) enum Approval {
    /// The client is not asked, so the host's own approver decides.
    LeftToHost,
    /// The call waits while the client is asked.
    MidCall(Approver),
    /// The call ends in a question, and the client repeats it with the answer.
    ByRepeating(Arc<Round>),
}

/// One attempt at a call by a stateless client.
pub(super) struct Round {
    /// What the state is bound to, so that it is no use for another caller or tool.
    scope: Vec<u8>,
    /// What the user was asked in the last round, and their answer.
    answered: Option<(State, ElicitResult)>,
    unanswered: OnceLock<Question>,
}

/// What a stateless client carries, signed, from the question to its answer.
#[derive(Serialize, Deserialize)]
struct State {
    /// The host lets one call through for each id.
    id: String,
    digest: Vec<u8>,
}

struct Question {
    request: ElicitRequest,
    /// Of the arguments, and of the tool, which under `call_tool` is not the one that the request names.
    digest: Vec<u8>,
}

impl Approval {
    pub(super) fn new(
        shared: &Shared,
        caller: Option<&str>,
        call: &CallToolRequestParams,
        data: &RequestData,
        context: &RequestContext<RoleServer>,
        version: &ProtocolVersion,
    ) -> Result<Self, ErrorData> {
        if !shared.settings.elicitation || !context.client_capabilities().is_some_and(|client| can_ask(&client)) {
            return Ok(Self::LeftToHost);
        }
        if !version.has_initialize() {
            return Ok(Self::ByRepeating(Arc::new(Round::new(&shared.signer, caller, call)?)));
        }
        if data.is_response_only {
            return Ok(Self::LeftToHost);
        }
        let (peer, stream, closed) = (context.peer.clone(), data.stream.clone(), shared.shutdown.closed.clone());
        let runtime = Handle::current();
        Ok(Self::MidCall(Approver::new(move |request| {
            let asking = Asking { peer: peer.clone(), stream: stream.clone(), runtime: runtime.clone(), open: None };
            let answer = closed.clone().run_until_cancelled_owned(timeout(ANSWER_TIME, asking.ask(request)));
            async {
                match answer.await {
                    Some(Ok(Some(answer))) => refusal(&answer).unwrap_or(Decision::Approve),
                    _ => deny("The user gave no answer."),
                }
            }
        })))
    }

    pub(super) fn approver(&self) -> Option<Approver> {
        match self {
            Self::LeftToHost => None,
            Self::MidCall(approver) => Some(approver.clone()),
            Self::ByRepeating(round) => {
                let round = round.clone();
                Some(Approver::new(move |request| round.clone().decide(request)))
            }
        }
    }

    /// What to answer in place of the result, if the call stopped for want of approval.
    pub(super) fn open_question(&self, signer: &ApprovalSigner) -> Option<InputRequiredResult> {
        let Self::ByRepeating(round) = self else { return None };
        let Question { request, digest } = round.unanswered.get()?;
        let options = SealOptions::new().associated_data(&round.scope).ttl(ANSWER_TIME);
        let state = signer.0.seal_json_with(&State { id: session_id().to_string(), digest: digest.clone() }, &options);
        let questions = BTreeMap::from([(QUESTION_KEY.to_owned(), InputRequest::Elicitation(request.clone()))]);
        Some(InputRequiredResult::new(Some(questions), Some(state.ok()?)))
    }
}

impl Round {
    fn new(signer: &ApprovalSigner, caller: Option<&str>, call: &CallToolRequestParams) -> Result<Self, ErrorData> {
        let scope = json!([caller, call.name]).to_string().into_bytes();
        let invalid = |_| ErrorData::invalid_params("The requestState is expired or invalid. Call without it.", None);
        let asked = call.request_state.as_ref().map(|state| signer.0.open_json_with(state, &scope));
        let answer = call.input_responses.as_ref().and_then(|answers| answers.get(QUESTION_KEY));
        let answer = answer.and_then(|answer| ElicitResult::deserialize(answer).ok());
        Ok(Self { answered: asked.transpose().map_err(invalid)?.zip(answer), scope, unanswered: OnceLock::new() })
    }

    async fn decide(self: Arc<Self>, request: ApprovalRequest) -> Decision {
        if request.nested {
            // The host's usual advice follows this, and must not be taken to forbid the direct call.
            return deny(&format!(
                "This client cannot ask the user about a call from a script or another tool. Call {} directly \
                 instead: that asks the user, is not a repeat, and needs nothing from the operator.",
                request.tool
            ));
        }
        let question = Question::about(request).await;
        match &self.answered {
            Some((asked, answer)) if asked.digest == question.digest => {
                refusal(answer).unwrap_or_else(|| Decision::ApproveOnce(asked.id.clone()))
            }
            _ => {
                self.unanswered.get_or_init(|| question);
                Decision::Defer
            }
        }
    }
}

/// Asks during a call. Dropping it withdraws a question that is still open, so that the client closes its form.
struct Asking {
    peer: Peer<RoleServer>,
    stream: Option<RequestStream>,
    runtime: Handle,
    open: Option<RequestId>,
}

impl Asking {
    async fn ask(mut self, request: ApprovalRequest) -> Option<ElicitResult> {
        let mut question = Question::about(request).await.request;
        if let Some(stream) = self.stream.clone() {
            question.extensions.insert(stream);
        }
        let sent = self.peer.send_request_with_option(question.into(), PeerRequestOptions::no_options()).await.ok()?;
        self.open = Some(sent.id.clone());
        let answer = sent.await_response().await;
        self.open = None;
        if let Ok(ClientResult::ElicitResult(answer)) = answer { Some(answer) } else { None }
    }
}

impl Drop for Asking {
    fn drop(&mut self) {
        let Some(id) = self.open.take() else { return };
        let reason = "The call no longer waits for approval.".to_owned();
        let mut withdrawal = CancelledNotification::new(CancelledNotificationParam::new(Some(id), Some(reason)));
        if let Some(stream) = self.stream.take() {
            withdrawal.extensions.insert(stream);
        }
        let peer = self.peer.clone();
        self.runtime.spawn(async move { peer.send_notification(withdrawal.into()).await });
    }
}

impl Question {
    /// The form has a required field because some clients accept an empty form by themselves.
    async fn about(request: ApprovalRequest) -> Self {
        offload(is_large(&request.arguments), move || {
            let arguments = format!("{:#}", request.arguments);
            let shown = shorten(&arguments, MAX_SHOWN_CHARS);
            let warning = if shown == arguments { "" } else { " They are too long to show in full." };
            let message = format!("Run {} with these arguments?{warning}\n{}", request.tool, printable(&shown));
            let requested_schema = ElicitationSchema::builder()
                .required_bool_property(FIELD, |field| field.title(format!("Run {}", request.tool)))
                .build_unchecked();
            let form = ElicitRequestParams::FormElicitationParams { meta: None, message, requested_schema };
            let digest = Sha256::new().chain_update(&request.tool).chain_update(arguments).finalize().to_vec();
            Self { request: ElicitRequest::new(form), digest }
        })
        .await
    }
}

pub(super) fn can_ask(client: &ClientCapabilities) -> bool {
    client.elicitation.as_ref().is_some_and(|elicitation| elicitation.supports_form())
}

fn refusal(answer: &ElicitResult) -> Option<Decision> {
    let field = answer.content.as_ref().and_then(|content| content[FIELD].as_bool());
    match (answer.action == ElicitationAction::Accept, field) {
        (true, Some(true)) => None,
        (true, None) => Some(deny("The client accepted the form without the user's answer.")),
        _ => Some(deny("The user declined.")),
    }
}

fn deny(reason: &str) -> Decision {
    Decision::Deny(Some(reason.to_owned()))
}
