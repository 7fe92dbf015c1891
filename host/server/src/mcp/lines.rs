//! MCP as one JSON message on each line.

use std::io;
use std::pin::pin;
use std::sync::Arc;

use bytes::Bytes;
use futures::StreamExt;
use rmcp::model::{ClientJsonRpcMessage, GetExtensions, ServerJsonRpcMessage};
use rmcp::service::ServerInitializeError;
use rmcp::transport::Transport;
use rmcp::{ErrorData, RoleServer, ServiceExt};
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::sync::Mutex;
use toolcell_core::text;

use super::handler::Handler;
use super::message::{self, ID_WINDOW};
use super::stdio::{Input, Output};
use crate::shared::Shared;
use crate::shutdown::Shutdown;

const READ_BUFFER: usize = 64 << 10;
/// With this many messages unwritten, no more are read, so a client that does not read cannot fill memory.
const MAX_UNWRITTEN: usize = 1024;

/// Serves one client until its input ends or the server closes, and its requests are answered.
pub(crate) async fn serve_lines(shared: Arc<Shared>, input: Input, output: Output) -> io::Result<()> {
    let caller = shared.settings.stdio_caller.clone();
    let mut changes = pin!(shared.tools.changes(caller.clone()));
    let transport = Lines {
        reader: Reader {
            input: BufReader::with_capacity(READ_BUFFER, input),
            max_len: shared.settings.max_request_size,
            line: Line::default(),
        },
        writer: Arc::new(Mutex::new(Writer { output, unsent: Bytes::new() })),
        shutdown: shared.shutdown.clone(),
    };
    let service = match Handler::new(shared.clone(), caller).serve(transport).await {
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
    reader: Reader,
    writer: Arc<Mutex<Writer>>,
    shutdown: Shutdown,
}

impl Lines {
    async fn next_message(&mut self) -> io::Result<Option<ClientJsonRpcMessage>> {
        loop {
            if Arc::strong_count(&self.writer) > MAX_UNWRITTEN {
                drop(self.writer.lock().await);
            }
            let Some(line) = self.reader.next_line().await? else { return Ok(None) };
            let parsed = if line.too_long {
                let limit = text::size(self.reader.max_len as u64);
                Err(ErrorData::invalid_request(format!("The message is over the limit of {limit}."), None))
            } else if line.bytes.trim_ascii().is_empty() {
                continue;
            } else {
                message::parse(&line.bytes)
            };
            match parsed {
                Ok(message) => return Ok(Some(message)),
                Err(error) => drop(tokio::spawn(self.send(message::refusal(&line.bytes, error)))),
            }
        }
    }
}

impl Transport<RoleServer> for Lines {
    type Error = io::Error;

    fn send(&mut self, message: ServerJsonRpcMessage) -> impl Future<Output = io::Result<()>> + Send + 'static {
        let (writer, shutdown) = (self.writer.clone(), self.shutdown.clone());
        async move {
            let mut line = serde_json::to_vec(&message)?;
            drop(message);
            line.push(b'\n');
            // Nobody is left to work for if stdout is gone.
            writer.lock().await.write(line.into()).await.inspect_err(|_| shutdown.closed.cancel())
        }
    }

    async fn receive(&mut self) -> Option<ClientJsonRpcMessage> {
        let closed = self.shutdown.closed.clone();
        match closed.run_until_cancelled(self.next_message()).await {
            Some(Ok(Some(mut message))) => {
                if let ClientJsonRpcMessage::Request(request) = &mut message {
                    request.request.extensions_mut().insert(self.shutdown.work.token());
                }
                return Some(message);
            }
            Some(Err(error)) => tracing::warn!("cannot read stdin: {error}"),
            Some(Ok(None)) | None => {}
        }
        // Once told of the end, rmcp waits only a few seconds for answers, so it is told after the drain.
        closed.cancel();
        self.shutdown.expired.cancelled().await;
        None
    }

    async fn close(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct Reader {
    input: BufReader<Input>,
    max_len: usize,
    /// Kept here because rmcp drops a read whenever it has something else to do.
    line: Line,
}

#[derive(Default)]
struct Line {
    bytes: Vec<u8>,
    /// Only the two ends of such a line are kept.
    too_long: bool,
}

impl Reader {
    async fn next_line(&mut self) -> io::Result<Option<Line>> {
        loop {
            let available = self.input.fill_buf().await?;
            if available.is_empty() {
                return Ok(Some(std::mem::take(&mut self.line)).filter(|line| !line.bytes.is_empty()));
            }
            let Line { bytes, too_long } = &mut self.line;
            let taken = io::BufRead::read_until(&mut &*available, b'\n', bytes)?;
            self.input.consume(taken);
            *too_long |= bytes.len() > self.max_len;
            if *too_long && bytes.len() > 2 * ID_WINDOW {
                bytes.drain(ID_WINDOW..bytes.len() - ID_WINDOW);
            }
            if bytes.ends_with(b"\n") {
                return Ok(Some(std::mem::take(&mut self.line)));
            }
        }
    }
}

struct Writer {
    output: Output,
    /// What a cancelled write left over. It goes out first, so that no line is ever torn.
    unsent: Bytes,
}

impl Writer {
    async fn write(&mut self, line: Bytes) -> io::Result<()> {
        self.output.write_all_buf(&mut self.unsent).await?;
        self.unsent = line;
        self.output.write_all_buf(&mut self.unsent).await?;
        self.unsent = Bytes::new();
        self.output.flush().await
    }
}
