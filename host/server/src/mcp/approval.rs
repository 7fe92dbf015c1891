//! Approval through elicitation.

use std::collections::BTreeMap;
use std::future::ready;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use rmcp::model::{
    CallToolRequestParams, ClientCapabilities, ClientResult, ElicitRequest, ElicitRequestParams, ElicitResult,
    ElicitationAction, ElicitationSchema, InputRequest, InputRequiredResult, ProtocolVersion, RequestId, SealOptions,
};
use rmcp::service::{PeerRequestOptions, RequestContext};
use rmcp::{ErrorData, Peer, RoleServer, ServiceError};
use serde::Deserialize;
use serde_json::json;
use sha2::{Digest, Sha256};
use toolcell_core::text::{printable, shorten};
use toolcell_core::{ApprovalRequest, Approver, Decision};

use super::message::RelatedRequest;
use crate::shared::Shared;
use crate::signer::ApprovalSigner;

/// How long a person has to answer.
const ANSWER_TIME: Duration = Duration::from_secs(600);
const MAX_SHOWN_CHARS: usize = 8_000;
const QUESTION_KEY: &str = "approval";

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
    /// The digest of what the user was asked in the last round, and their answer.
    answered: Option<(Vec<u8>, ElicitResult)>,
    unanswered: OnceLock<ApprovalRequest>,
}

impl Approval {
    pub(super) fn new(
        shared: &Shared,
        caller: Option<&str>,
        call: &CallToolRequestParams,
        context: &RequestContext<RoleServer>,
        version: &ProtocolVersion,
    ) -> Result<Self, ErrorData> {
        if !shared.settings.elicitation || !context.client_capabilities().is_some_and(|client| can_ask(&client)) {
            return Ok(Self::LeftToHost);
        }
        if !version.has_initialize() {
            return Ok(Self::ByRepeating(Arc::new(Round::new(&shared.signer, caller, call)?)));
        }
        let (peer, id, closed) = (context.peer.clone(), context.id.clone(), shared.shutdown.closed.clone());
        Ok(Self::MidCall(Approver::new(move |request| {
            let answer = closed.clone().run_until_cancelled_owned(ask(peer.clone(), id.clone(), request));
            async {
                match answer.await {
                    Some(Ok(answer)) => decision(&answer),
                    Some(Err(_)) | None => deny("The user gave no answer."),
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
                Some(Approver::new(move |request| ready(round.decide(request))))
            }
        }
    }

    /// What to answer in place of the result, if the call stopped for want of approval.
    pub(super) fn open_question(&self, signer: &ApprovalSigner) -> Option<InputRequiredResult> {
        let Self::ByRepeating(round) = self else { return None };
        let request = round.unanswered.get()?;
        let options = SealOptions::new().associated_data(&round.scope).ttl(ANSWER_TIME);
        let questions = BTreeMap::from([(QUESTION_KEY.to_owned(), InputRequest::Elicitation(question(request)))]);
        Some(InputRequiredResult::new(Some(questions), Some(signer.0.seal_with(&digest(request), &options))))
    }
}

impl Round {
    fn new(signer: &ApprovalSigner, caller: Option<&str>, call: &CallToolRequestParams) -> Result<Self, ErrorData> {
        let scope = json!([caller, call.name]).to_string().into_bytes();
        let invalid = |_| ErrorData::invalid_params("The requestState is expired or invalid. Call without it.", None);
        let asked = call.request_state.as_ref().map(|state| signer.0.open_with(state, &scope));
        let answer = call.input_responses.as_ref().and_then(|answers| answers.get(QUESTION_KEY));
        let answer = answer.and_then(|answer| ElicitResult::deserialize(answer).ok());
        Ok(Self { answered: asked.transpose().map_err(invalid)?.zip(answer), scope, unanswered: OnceLock::new() })
    }

    fn decide(&self, request: ApprovalRequest) -> Decision {
        match &self.answered {
            _ if request.nested => deny(
                "It was called by another tool, and this client can only approve a call by repeating it from the \
                 start. Call it directly.",
            ),
            Some((asked, answer)) if *asked == digest(&request) => decision(answer),
            _ => {
                self.unanswered.get_or_init(|| request);
                deny("The user has yet to answer.")
            }
        }
    }
}

pub(super) fn can_ask(client: &ClientCapabilities) -> bool {
    client.elicitation.as_ref().is_some_and(|elicitation| elicitation.supports_form())
}

async fn ask(peer: Peer<RoleServer>, call: RequestId, request: ApprovalRequest) -> Result<ElicitResult, ServiceError> {
    let mut question = question(&request);
    question.extensions.insert(RelatedRequest(call));
    let sent = peer.send_request_with_option(question.into(), PeerRequestOptions::with_timeout(ANSWER_TIME)).await?;
    match sent.await_response().await? {
        ClientResult::ElicitResult(answer) => Ok(answer),
        _ => Err(ServiceError::UnexpectedResponse),
    }
}

/// A form with no fields: accepting it approves the call.
fn question(request: &ApprovalRequest) -> ElicitRequest {
    let arguments = format!("{:#}", request.arguments);
    let shown = shorten(&arguments, MAX_SHOWN_CHARS);
    let warning = if shown == arguments { "" } else { " They are too long to show in full." };
    let message = format!("Run {} with these arguments?{warning}\n{}", request.tool, printable(&shown));
    let requested_schema = ElicitationSchema::new(BTreeMap::new());
    ElicitRequest::new(ElicitRequestParams::FormElicitationParams { meta: None, message, requested_schema })
}

fn digest(request: &ApprovalRequest) -> Vec<u8> {
    Sha256::digest(request.arguments.to_string()).to_vec()
}

fn decision(answer: &ElicitResult) -> Decision {
    if answer.action == ElicitationAction::Accept { Decision::Approve } else { deny("The user declined.") }
}

fn deny(reason: &str) -> Decision {
    Decision::Deny(Some(reason.to_owned()))
}
