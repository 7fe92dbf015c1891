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
    CancelledNotification, CancelledNotificationParam, ClientCapabilities, ClientJsonRpcMessage, ClientNotification,
    ClientRequest, GetExtensions, Implementation, InitializeRequestParams, ProtocolVersion, RequestId,
    ServerJsonRpcMessage,
};
use rmcp::service::serve_directly_with_ct;
use rmcp::transport::Transport;
use rmcp::transport::common::server_side_http::session_id;
use tokio::sync::mpsc;
use tokio_util::sync::CancellationToken;

use super::approval::can_ask;
use super::handler::Handler;
use super::message::RelatedRequest;
use crate::shared::Shared;

/// With this many sessions in memory, those with no open stream are forgotten.
const MAX_SESSIONS: usize = 1024;
const UUID_LEN: usize = 36;

/// The id of a new session. It needs no signature, since a client could get any such id by sending `initialize`.
pub(crate) fn new_id(params: &InitializeRequestParams) -> String {
    let version = session_version(params.protocol_version.as_str()).unwrap_or(ProtocolVersion::LATEST_WITH_INITIALIZE);
    format!("{}.{version}.{}", session_id(), if can_ask(&params.capabilities) { "asks" } else { "plain" })
}

fn initialize_params(id: &str) -> Option<InitializeRequestParams> {
    let (version, kind) = id.get(UUID_LEN..)?.strip_prefix('.')?.split_once('.')?;
    let capabilities = match kind {
        "asks" => ClientCapabilities::builder().enable_elicitation().build(),
        "plain" => ClientCapabilities::default(),
        _ => return None,
    };
    let params = InitializeRequestParams::new(capabilities, Implementation::default());
    Some(params.with_protocol_version(session_version(version)?))
}

/// The revision of this name, if it is one that has sessions.
pub(crate) fn session_version(name: &str) -> Option<ProtocolVersion> {
    ProtocolVersion::KNOWN_VERSIONS.iter().find(|known| known.has_initialize() && known.as_str() == name).cloned()
}

/// Sessions by caller and id, so that no caller can reach into another's.
#[derive(Default)]
pub(crate) struct Sessions(Mutex<HashMap<SessionKey, Arc<Session>>>);

type SessionKey = (Option<String>, String);

impl Sessions {
    /// The session, unless its id is malformed or it has been ended.
    pub(crate) fn find(&self, shared: &Arc<Shared>, caller: Option<String>, id: &str) -> Option<Arc<Session>> {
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
type Streams = Arc<Mutex<HashMap<RequestId, mpsc::Sender<ServerJsonRpcMessage>>>>;

pub(crate) struct Session {
    inbox: mpsc::UnboundedSender<ClientJsonRpcMessage>,
    streams: Streams,
    pub(crate) ended: CancellationToken,
}

impl Session {
    fn start(handler: Handler, params: InitializeRequestParams) -> Self {
        let (inbox, received) = mpsc::unbounded_channel();
        let session = Self { inbox, streams: Streams::default(), ended: CancellationToken::new() };
        let transport = SessionTransport { received, streams: session.streams.clone() };
        tokio::spawn(serve_directly_with_ct(handler, transport, Some(params), session.ended.clone()).waiting());
        session
    }

    /// Takes a notification or a response.
    pub(crate) fn accept(&self, message: ClientJsonRpcMessage) {
        if let ClientJsonRpcMessage::Notification(message) = &message
            && let ClientNotification::CancelledNotification(cancelled) = &message.notification
            && let Some(id) = &cancelled.params.request_id
        {
            self.streams.lock().remove(id);
        }
        // The inbox closes only when the session has ended, and its streams with it.
        let _ = self.inbox.send(message);
    }

    /// Takes a request, unless its id is in use. Dropping the stream before the answer cancels the request.
    pub(crate) fn request(
        self: Arc<Self>,
        id: RequestId,
        request: ClientRequest,
    ) -> Option<impl Stream<Item = ServerJsonRpcMessage> + Send> {
        let (sender, messages) = mpsc::channel(1);
        match self.streams.lock().entry(id.clone()) {
            Entry::Vacant(entry) => entry.insert(sender),
            Entry::Occupied(_) => return None,
        };
        self.accept(ClientJsonRpcMessage::request(request, id.clone()));
        let ended = self.ended.clone().cancelled_owned();
        let mut reply = Reply { session: self, id, messages };
        Some(stream::poll_fn(move |cx| reply.messages.poll_recv(cx)).take_until(ended))
    }
}

struct Reply {
    session: Arc<Session>,
    id: RequestId,
    messages: mpsc::Receiver<ServerJsonRpcMessage>,
}

impl Drop for Reply {
    fn drop(&mut self) {
        if !self.messages.is_closed() {
            let cancelled = CancelledNotification::new(CancelledNotificationParam::new(Some(self.id.clone()), None));
            self.session.accept(ClientJsonRpcMessage::notification(cancelled.into()));
        }
    }
}

struct SessionTransport {
    received: mpsc::UnboundedReceiver<ClientJsonRpcMessage>,
    streams: Streams,
}

impl SessionTransport {
    /// An answer takes its stream's sender along, which ends the stream.
    fn stream_for(&self, message: &ServerJsonRpcMessage) -> Option<mpsc::Sender<ServerJsonRpcMessage>> {
        let mut streams = self.streams.lock();
        let extensions = match message {
            ServerJsonRpcMessage::Response(response) => return streams.remove(&response.id),
            ServerJsonRpcMessage::Error(error) => return streams.remove(error.id.as_ref()?),
            ServerJsonRpcMessage::Request(message) => message.request.extensions(),
            ServerJsonRpcMessage::Notification(message) => message.notification.extensions(),
        };
        streams.get(&extensions.get::<RelatedRequest>()?.0).cloned()
    }
}

impl Transport<RoleServer> for SessionTransport {
    type Error = Infallible;

    fn send(&mut self, message: ServerJsonRpcMessage) -> impl Future<Output = Result<(), Infallible>> + Send + 'static {
        let stream = self.stream_for(&message);
        async move {
            // A client that has left has cancelled its request, and misses nothing.
            if let Some(stream) = stream {
                let _ = stream.send(message).await;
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
