//! One connection to a server.

use std::error::Error;
use std::future::poll_fn;
use std::io;
use std::pin::Pin;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::io::{AsyncRead, Join, ReadBuf, ReadHalf, WriteHalf};
use tokio::net::TcpStream;
use tokio_postgres::config::Host;
use tokio_postgres::error::SqlState;
use tokio_postgres::tls::{MakeTlsConnect, TlsConnect};
use tokio_postgres::{AsyncMessage, Client};
use tokio_util::either::Either;
use tokio_util::task::AbortOnDropHandle;

use super::error::with_cause;
use super::hold_open::HoldOpen;
use super::{Server, SqlError};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const HANDSHAKE_BYTES: u64 = 1 << 20;
const SUPERUSER: &str = "a tool queries PostgreSQL as a superuser, who can reach the server's files even in a read-only \
    transaction; give it a role of its own";

/// Dropping it closes the socket.
pub(super) struct Session {
    pub(super) client: Client,
    pub(super) notes: Arc<Notes>,
    bytes_left: Arc<AtomicU64>,
    _socket: AbortOnDropHandle<Result<(), tokio_postgres::Error>>,
}

/// What the server has said on a session.
#[derive(Default)]
pub(super) struct Notes {
    /// A digest of the roles' and databases' settings, which a session reads only as it starts.
    pub(super) defaults: OnceLock<String>,
    /// The warning that a `GRANT` or a `REVOKE` was not carried out, which the server counts as a success.
    pub(super) skipped: Mutex<Option<String>>,
}

impl Session {
    pub(super) async fn connect(server: &Server) -> Result<Self, SqlError> {
        let connect = async {
            let (socket, bytes_left) = dial(server).await.map_err(|error| format!("cannot connect: {error}"))?;
            let signed_in = server.config.connect_raw(socket, tls(server)).await;
            let (client, mut connection) = signed_in.map_err(|error| with_cause(&error))?;
            if connection.parameter("is_superuser") == Some("on") {
                server.warn_of_superuser.call_once(|| tracing::warn!("{SUPERUSER}"));
            }
            let notes = Arc::new(Notes::default());
            let heard = notes.clone();
            let socket = tokio::spawn(async move {
                while let Some(message) = poll_fn(|context| connection.poll_message(context)).await.transpose()? {
                    if let AsyncMessage::Notice(notice) = message
                        && (*notice.code() == SqlState::WARNING_PRIVILEGE_NOT_GRANTED
                            || *notice.code() == SqlState::WARNING_PRIVILEGE_NOT_REVOKED)
                    {
                        *heard.skipped.lock() = Some(notice.message().to_owned());
                    }
                }
                Ok::<_, tokio_postgres::Error>(())
            });
            Ok(Self { client, notes, bytes_left, _socket: AbortOnDropHandle::new(socket) })
        };
        let limit = server.config.get_connect_timeout().copied().unwrap_or(CONNECT_TIMEOUT);
        let connected = tokio::time::timeout(limit, connect).await;
        connected.unwrap_or_else(|_| Err("cannot connect: timed out".into())).map_err(SqlError::Unavailable)
    }

    /// Sets how much more the server may send before the socket fails.
    pub(super) fn allow_bytes(&self, bytes: u64) {
        self.bytes_left.store(bytes, Relaxed);
    }

    pub(super) fn overflowed(&self) -> bool {
        self.bytes_left.load(Relaxed) == 0
    }

    /// Stops the running statement. A busy server does not notice a closed socket, so this tells it on another.
    pub(super) async fn cancel(self, server: &Server) {
        let token = self.client.cancel_token();
        let cancel = async {
            let (socket, _) = dial(server).await?;
            token.cancel_query_raw(HoldOpen(socket), HoldOpen(tls(server))).await?;
            Ok::<_, Box<dyn Error + Send + Sync>>(())
        };
        if !matches!(tokio::time::timeout(CONNECT_TIMEOUT, cancel).await, Ok(Ok(()))) {
            tracing::warn!("cannot cancel a PostgreSQL query; it runs on until its call's deadline");
        }
    }
}

#[cfg(unix)]
type Stream = Either<TcpStream, tokio::net::UnixStream>;
#[cfg(not(unix))]
type Stream = Either<TcpStream, TcpStream>;
type Socket = Join<Capped<ReadHalf<Stream>>, WriteHalf<Stream>>;

async fn dial(server: &Server) -> io::Result<(Socket, Arc<AtomicU64>)> {
    let socket: Stream = match &server.host {
        Host::Tcp(name) => {
            let stream = TcpStream::connect((name.as_str(), server.port)).await?;
            stream.set_nodelay(true)?;
            Either::Left(stream)
        }
        #[cfg(unix)]
        Host::Unix(folder) => {
            Either::Right(tokio::net::UnixStream::connect(folder.join(format!(".s.PGSQL.{}", server.port))).await?)
        }
    };
    let (reader, writer) = tokio::io::split(socket);
    let bytes_left = Arc::new(AtomicU64::new(HANDSHAKE_BYTES));
    Ok((tokio::io::join(Capped { reader, bytes_left: bytes_left.clone() }, writer), bytes_left))
}

fn tls(server: &Server) -> impl TlsConnect<Socket, Stream: Send + 'static, Future: Send + 'static> + Send + use<> {
    let name = match &server.host {
        Host::Tcp(name) => name.as_str(),
        #[cfg(unix)]
        Host::Unix(_) => "",
    };
    let Ok(connect) = MakeTlsConnect::<Socket>::make_tls_connect(&mut server.tls.clone(), name);
    connect
}

/// The driver holds a whole row before it shows any of it, and a row can be a gigabyte, so the cap is on the socket.
struct Capped<R> {
    reader: R,
    bytes_left: Arc<AtomicU64>,
}

impl<R: AsyncRead + Unpin> AsyncRead for Capped<R> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        if self.bytes_left.load(Relaxed) == 0 {
            return Poll::Ready(Err(io::Error::other("the server sent too much")));
        }
        let before = buffer.filled().len();
        ready!(Pin::new(&mut self.reader).poll_read(context, buffer))?;
        let read = (buffer.filled().len() - before) as u64;
        self.bytes_left.update(Relaxed, Relaxed, |left| left.saturating_sub(read));
        Poll::Ready(Ok(()))
    }
}
