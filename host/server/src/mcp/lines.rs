//! MCP on stdio.
//!
//! rmcp's own transport builds each message as a tree, whatever it holds, and reads on while nothing can be written.

use std::collections::{HashMap, VecDeque};
use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use bytes::Bytes;
use futures::StreamExt;
use futures::stream::{self, BoxStream};
use parking_lot::Mutex;
use rmcp::model::{ClientJsonRpcMessage, GetExtensions, RequestId, ServerJsonRpcMessage, ServerResult};
use rmcp::service::ServerInitializeError;
use rmcp::transport::Transport;
use rmcp::{RoleServer, ServiceExt};
use tokio::sync::{Semaphore, mpsc};
use toolcell_core::Toolbox;
use toolcell_core::limits::DEFAULT_CONCURRENCY;

use super::handler::Handler;
use super::message::{self, Incoming, Message, Unreadable};
use super::reader::Reader;
use super::request::CallSlot;
use super::stdio::{Input, Output};
use super::writer::Writer;
use crate::identity::Identity;
use crate::large::into_json;
use crate::shared::Shared;

/// Reading stops when unanswered requests take this much. Until then, a cancellation gets past the calls that wait.
const READ_AHEAD_BYTES: u32 = 64 << 20;
/// What a request's task and state take, which makes for 4,096 small ones.
const MIN_REQUEST_BYTES: u32 = 16 << 10;
/// Reading also stops with this many messages unwritten.
const MAX_UNWRITTEN: usize = 1024;

/// Serves one client until its input ends or the server closes, and its requests are answered.
pub(crate) async fn serve_lines(shared: Arc<Shared>, input: Input, output: Output) -> io::Result<()> {
    let caller = Identity::named(shared.settings.stdio_caller.clone());
    let mut changes = pin!(shared.tools.changes(caller.clone()));
    // A call that waits for approval is not running, so a low concurrency must not let it block the others.
    let slots = Arc::new(Semaphore::new(shared.tools.status().concurrency.max(DEFAULT_CONCURRENCY)));
    let handler = Handler::new(shared.clone(), caller);
    let (reader, writer) = (Reader::new(input, shared.settings.max_request_size), Writer::new(output));
    let outbox = Arc::new(Outbox { shared, writer, allows_batch: false.into(), unanswered: Mutex::default() });
    let read_ahead = Arc::new(Semaphore::new(READ_AHEAD_BYTES as usize));
    let inbox = Inbox { reader, unread: VecDeque::new(), read_ahead, slots, outbox: outbox.clone() };
    let messages = stream::unfold(inbox, |mut inbox| async { Some((inbox.next().await?, inbox)) }).boxed();

    let service = match handler.serve(Lines { messages, outbox }).await {
        Ok(service) => service,
        Err(ServerInitializeError::ConnectionClosed(_)) => return Ok(()),
        Err(error) => return Err(io::Error::other(error)),
    };
    let peer = service.peer().clone();
    let announce = async {
        // A stateless client has made no handshake, and subscribes to changes if it wants them.
        while peer.peer_info().is_some() && changes.next().await.is_some() {
            let _ = peer.notify_tool_list_changed().await;
        }
    };
    tokio::join!(service.waiting(), announce).0.map(drop).map_err(io::Error::other)
}

struct Lines {
    /// A stream, because rmcp drops a `receive` whenever it has something else to do.
    messages: BoxStream<'static, ClientJsonRpcMessage>,
    outbox: Arc<Outbox>,
}

impl Transport<RoleServer> for Lines {
    type Error = io::Error;

    fn send(&mut self, message: ServerJsonRpcMessage) -> impl Future<Output = io::Result<()>> + Send + 'static {
        if let ServerJsonRpcMessage::Response(response) = &message
            && let ServerResult::InitializeResult(agreed) = &response.result
        {
            self.outbox.allows_batch.store(message::has_batches(agreed.protocol_version.as_str()), Ordering::SeqCst);
        }
        let request = message::response_id(&message).and_then(|id| self.outbox.unanswered.lock().remove(id));
        self.outbox.clone().send(message, request.unwrap_or_default())
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        let shutdown = &self.outbox.shared.shutdown;
        if let Some(Some(message)) = shutdown.closed.run_until_cancelled(self.messages.next()).await {
            return Some(message);
        }
        // A read that is left waiting for the writer's lock would block every later write.
        self.messages = stream::empty().boxed();
        // Once told of the end, rmcp waits only a few seconds for answers, so it is told after the drain.
        shutdown.closed.cancel();
        shutdown.expired.cancelled().await;
        None
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct Inbox {
    reader: Reader,
    /// The rest of a batch.
    unread: VecDeque<Message>,
    read_ahead: Arc<Semaphore>,
    slots: Arc<Semaphore>,
    outbox: Arc<Outbox>,
}

impl Inbox {
    async fn next(&mut self) -> Option<ClientJsonRpcMessage> {
        let mut message =
            self.read().await.inspect_err(|error| tracing::warn!("cannot read stdin: {error}")).ok()??;
        if let Some(id) = message.cancels() {
            self.outbox.unanswered.lock().remove(id);
        }
        if let ClientJsonRpcMessage::Request(request) = &mut message.parsed {
            let size = message.envelope.parsed_size + message.data.arguments.as_ref().map_or(0, String::len);
            let size = u32::try_from(size).unwrap_or(u32::MAX).clamp(MIN_REQUEST_BYTES, READ_AHEAD_BYTES);
            message.data.memory = self.read_ahead.clone().acquire_many_owned(size).await.ok().map(Arc::new);
            request.request.extensions_mut().insert(self.outbox.shared.shutdown.work.token());
        }
        Some(message.into_rmcp())
    }

    async fn read(&mut self) -> io::Result<Option<Message>> {
        while self.unread.is_empty() {
            // Each message on its way out has a reference.
            if Arc::strong_count(&self.outbox) > MAX_UNWRITTEN {
                self.outbox.writer.flushed().await;
            }
            let (messages, batch) = match self.reader.next(|| self.outbox.allows_batch.load(Ordering::SeqCst)).await? {
                None => break,
                Some(Incoming::Single(message)) => (vec![*message], None),
                Some(Incoming::Batch(messages)) => (messages, Some(self.outbox.clone().start_batch())),
            };
            for message in messages {
                match message {
                    Ok(mut message) => {
                        if let Some(id) = message.request_id().cloned() {
                            message.data.slot = Some(Arc::new(CallSlot::new(self.slots.clone())));
                            let request = Unanswered { batch: batch.clone(), _slot: message.data.slot.clone() };
                            self.outbox.unanswered.lock().insert(id, request);
                        }
                        self.unread.push_back(message);
                    }
                    Err(Unreadable(error)) => {
                        tokio::spawn(
                            self.outbox.clone().send(*error, Unanswered { batch: batch.clone(), _slot: None }),
                        );
                    }
                }
            }
        }
        Ok(self.unread.pop_front())
    }
}

/// Takes the responses to a batch. They are written as one line when the last clone is dropped.
type Batch = mpsc::UnboundedSender<Bytes>;

struct Outbox {
    shared: Arc<Shared>,
    writer: Writer,
    allows_batch: AtomicBool,
    unanswered: Mutex<HashMap<RequestId, Unanswered>>,
}

#[derive(Default)]
struct Unanswered {
    batch: Option<Batch>,
    _slot: Option<Arc<CallSlot>>,
}

impl Outbox {
    async fn send(self: Arc<Self>, message: ServerJsonRpcMessage, request: Unanswered) -> io::Result<()> {
        let json = into_json(message).await;
        match &request.batch {
            Some(batch) => batch.send(self.shared.tools.memory.counted(json.into())).map_err(io::Error::other),
            None => self.write(json.into()).await,
        }
    }

    fn start_batch(self: Arc<Self>) -> Batch {
        let (batch, mut received) = mpsc::unbounded_channel();
        self.shared.shutdown.work.clone().spawn(async move {
            let responses: Vec<_> = stream::poll_fn(|cx| received.poll_recv(cx)).collect().await;
            if !responses.is_empty() {
                let _ = self.write(message::join(responses).await).await;
            }
        });
        batch
    }

    async fn write(&self, line: Vec<u8>) -> io::Result<()> {
        let shutdown = &self.shared.shutdown;
        let _work = shutdown.work.token();
        // Without stdout there is no client left to serve.
        self.writer.write(line).await.inspect_err(|_| shutdown.closed.cancel())
    }
}
