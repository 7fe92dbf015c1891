//! Sessions, for the HTTP clients of revisions before 2026-07-28.
//!
//! rmcp's own live in one process, keep every reply for resumption, and run on when their client has left. These keep
//! nothing that their id does not say, so any replica can take one up, and an idle one can be forgotten.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::convert::Infallible;
use std::sync::Arc;

use futures::{Stream, StreamExt, stream};
use parking_lot::Mutex;
use rmcp::RoleServer;
use rmcp::model::{
    CancelledNotification, CancelledNotificationParam, ClientCapabilities, ClientJsonRpcMessage, GetExtensions,
    Implementation, InitializeRequestParams, ProtocolVersion, RequestId, ServerJsonRpcMessage, ServerNotification,
};
use rmcp::service::serve_directly_with_ct;
use rmcp::transport::Transport;
use rmcp::transport::common::server_side_http::session_id;
use tokio::sync::{broadcast, mpsc};
use tokio_util::sync::CancellationToken;

use super::approval::can_ask;
use super::convert::hides_blocks;
use super::handler::Handler;
use super::message::{Message, response_id};
use super::request::{Outgoing, RequestStream};
use crate::identity::Identity;
use crate::large::into_json;
use crate::shared::Shared;

/// With this many sessions in memory, those with no open stream are forgotten.
const MAX_SESSIONS: usize = 1024;
const MAX_UNREAD_WITHDRAWALS: usize = 16;
const UUID_LEN: usize = 36;

/// The id of a new session. It needs no signature, since a client could get any such id by sending `initialize`.
pub(crate) fn new_id(params: &InitializeRequestParams) -> String {
    let version = session_version(params.protocol_version.as_str()).unwrap_or(ProtocolVersion::LATEST_WITH_INITIALIZE);
    let kind = if can_ask(&params.capabilities) { "asks" } else { "plain" };
    // These are the only names that change what a client is sent.
    match &params.client_info {
        client if hides_blocks(client) => format!("{}.{version}.{kind}.{}", session_id(), client.name),
        _ => format!("{}.{version}.{kind}", session_id()),
    }
}

fn initialize_params(id: &str) -> Option<InitializeRequestParams> {
    let mut parts = id.get(UUID_LEN..)?.strip_prefix('.')?.splitn(3, '.');
    let version = session_version(parts.next()?)?;
    let capabilities = match parts.next()? {
        "asks" => ClientCapabilities::builder().enable_elicitation().build(),
        "plain" => ClientCapabilities::default(),
        _ => return None,
    };
    let client = Implementation::new(parts.next().unwrap_or_default(), "");
    Some(InitializeRequestParams::new(capabilities, client).with_protocol_version(version))
}

/// The revision of this name, if it is one that has sessions.
pub(crate) fn session_version(name: &str) -> Option<ProtocolVersion> {
    ProtocolVersion::KNOWN_VERSIONS.iter().find(|known| known.has_initialize() && known.as_str() == name).cloned()
}

/// Sessions by caller and id, so that no caller can reach into another's. A caller whose roles change gets a new one.
#[derive(Default)]
pub(crate) struct Sessions(Mutex<HashMap<SessionKey, Arc<Session>>>);

type SessionKey = (Identity, String);

impl Sessions {
    /// The session, unless its id is malformed or it has been ended.
    pub(crate) fn find(&self, shared: &Arc<Shared>, caller: Identity, id: &str) -> Option<Arc<Session>> {
        let key = (caller, id.to_owned());
        let mut sessions = self.0.lock();
        if let Some(session) = sessions.get(&key) {
            return (!session.ended.is_cancelled()).then(|| session.clone());
        }
        let session = Arc::new(Session::start(Handler::new(shared.clone(), key.0.clone()), initialize_params(id)?));
        if sessions.len() >= MAX_SESSIONS {
            sessions.retain(|_, session| Arc::strong_count(session) > 1);
        }
        sessions.insert(key, session.clone());
        Some(session)
    }
}

/// The stream of each request that has yet to be answered.
type Streams = Arc<Mutex<HashMap<RequestId, RequestStream>>>;

pub(crate) struct Session {
    pub(crate) version: ProtocolVersion,
    pub(crate) ended: CancellationToken,
    inbox: mpsc::UnboundedSender<ClientJsonRpcMessage>,
    streams: Streams,
    withdrawals: broadcast::Sender<String>,
}

impl Session {
    fn start(handler: Handler, params: InitializeRequestParams) -> Self {
        let (inbox, received) = mpsc::unbounded_channel();
        let (streams, withdrawals) = (Streams::default(), broadcast::Sender::new(MAX_UNREAD_WITHDRAWALS));
        let (version, ended) = (params.protocol_version.clone(), CancellationToken::new());
        let transport = SessionTransport { received, streams: streams.clone(), withdrawals: withdrawals.clone() };
        tokio::spawn(serve_directly_with_ct(handler, transport, Some(params), ended.clone()).waiting());
        Self { version, ended, inbox, streams, withdrawals }
    }

    /// Takes a notification or a response.
    pub(crate) fn accept(&self, message: Message) {
        if let Some(id) = message.cancels() {
            self.streams.lock().remove(id);
        }
        // The inbox closes only when the session has ended, and its streams with it.
        let _ = self.inbox.send(message.into_rmcp());
    }

    /// Takes a request, unless its id is in use. Dropping the stream before the answer cancels the request.
    pub(crate) fn request(
        self: Arc<Self>,
        id: RequestId,
        mut message: Message,
    ) -> Option<impl Stream<Item = Outgoing> + Send> {
        let (sender, messages) = mpsc::channel(1);
        match self.streams.lock().entry(id.clone()) {
            Entry::Vacant(entry) => message.data.stream = Some(entry.insert(RequestStream(sender)).clone()),
            Entry::Occupied(_) => return None,
        }
        self.accept(message);
        let ended = self.ended.clone().cancelled_owned();
        let mut reply = Reply { session: self, id, messages };
        Some(stream::poll_fn(move |cx| reply.messages.poll_recv(cx)).take_until(ended))
    }

    /// The notices that withdraw a question after its call's own stream has closed.
    pub(crate) fn withdrawals(&self) -> impl Stream<Item = String> + Send + use<> {
        stream::unfold(self.withdrawals.subscribe(), |mut notices| async {
            loop {
                match notices.recv().await {
                    Ok(notice) => return Some((notice, notices)),
                    Err(broadcast::error::RecvError::Lagged(_)) => {}
                    Err(broadcast::error::RecvError::Closed) => return None,
                }
            }
        })
    }
}

struct Reply {
    session: Arc<Session>,
    id: RequestId,
    messages: mpsc::Receiver<Outgoing>,
}

impl Drop for Reply {
    fn drop(&mut self) {
        if !self.messages.is_closed() && self.session.streams.lock().remove(&self.id).is_some() {
            let cancelled = CancelledNotification::new(CancelledNotificationParam::new(Some(self.id.clone()), None));
            let _ = self.session.inbox.send(ClientJsonRpcMessage::notification(cancelled.into()));
        }
    }
}

struct SessionTransport {
    received: mpsc::UnboundedReceiver<ClientJsonRpcMessage>,
    streams: Streams,
    withdrawals: broadcast::Sender<String>,
}

impl Transport<RoleServer> for SessionTransport {
    type Error = Infallible;

    fn send(&mut self, message: ServerJsonRpcMessage) -> impl Future<Output = Result<(), Infallible>> + Send + 'static {
        let (stream, is_withdrawal) = match &message {
            ServerJsonRpcMessage::Request(message) => (message.request.extensions().get().cloned(), false),
            ServerJsonRpcMessage::Notification(message) => (
                message.notification.extensions().get().cloned(),
                matches!(message.notification, ServerNotification::CancelledNotification(_)),
            ),
            response => (response_id(response).and_then(|id| self.streams.lock().remove(id)), false),
        };
        let (is_response, withdrawals) = (response_id(&message).is_some(), self.withdrawals.clone());
        async move {
            let Some(RequestStream(stream)) = stream else { return Ok(()) };
            let sent = stream.send(Outgoing { json: into_json(message).await, is_response }).await;
            // A client that has closed the stream has cancelled its request, but may still be showing the question.
            if let (Err(unsent), true) = (sent, is_withdrawal) {
                let _ = withdrawals.send(unsent.0.json);
            }
            Ok(())
        }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        self.received.recv().await
    }

    async fn close(&mut self) -> Result<(), Infallible> {
        Ok(())
    }
}
