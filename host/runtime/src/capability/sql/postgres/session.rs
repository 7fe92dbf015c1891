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
use tokio_postgres::error::{DbError, SqlState};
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
    allowance: Arc<Allowance>,
    _socket: AbortOnDropHandle<Result<(), tokio_postgres::Error>>,
}

/// What the server has said on a session.
#[derive(Default)]
pub(super) struct Notes {
    /// A digest of the roles' and databases' settings, which a session reads only as it starts.
    pub(super) defaults: OnceLock<String>,
    pub(super) heard: Mutex<Heard>,
}

/// What a statement's notices have told.
#[derive(Default)]
pub(super) struct Heard {
    /// The warning that a `GRANT` or a `REVOKE` was not carried out, which the server counts as a success.
    pub(super) skipped: Option<String>,
    pub(super) listened: bool,
    pub(super) notified: bool,
}

impl Heard {
    fn add(&mut self, notice: &DbError) {
        if [SqlState::WARNING_PRIVILEGE_NOT_GRANTED, SqlState::WARNING_PRIVILEGE_NOT_REVOKED].contains(notice.code()) {
            self.skipped = Some(notice.message().to_owned());
        }
        // `trace_notify` sends these, and they are never translated.
        self.listened |= notice.message().starts_with("Async_Listen(");
        self.notified |= notice.message().starts_with("Async_Notify(");
    }
}

impl Session {
    pub(super) async fn connect(server: &Server) -> Result<Self, SqlError> {
        let connect = async {
            let (socket, allowance) = dial(server).await.map_err(|error| format!("cannot connect: {error}"))?;
            let signed_in = server.config.connect_raw(socket, tls(server)).await;
            let (client, mut connection) = signed_in.map_err(|error| with_cause(&error))?;
            if connection.parameter("is_superuser") == Some("on") {
                server.warn_of_superuser.call_once(|| tracing::warn!("{SUPERUSER}"));
            }
            let notes = Arc::new(Notes::default());
            let (shared, bytes) = (notes.clone(), allowance.clone());
            let socket = tokio::spawn(async move {
                while let Some(message) = poll_fn(|context| connection.poll_message(context)).await.transpose()? {
                    if let AsyncMessage::Notice(notice) = message {
                        shared.heard.lock().add(&notice);
                        // Notices are not kept, so any number of them may come.
                        bytes.left.store(bytes.granted.load(Relaxed), Relaxed);
                    }
                }
                Ok::<_, tokio_postgres::Error>(())
            });
            Ok(Self { client, notes, allowance, _socket: AbortOnDropHandle::new(socket) })
        };
        let limit = server.config.get_connect_timeout().copied().unwrap_or(CONNECT_TIMEOUT);
        let connected = tokio::time::timeout(limit, connect).await;
        connected.unwrap_or_else(|_| Err("cannot connect: timed out".into())).map_err(SqlError::Unavailable)
    }

    /// Sets how much more the server may send before the socket fails.
    pub(super) fn allow_bytes(&self, bytes: u64) {
        self.allowance.granted.store(bytes, Relaxed);
        self.allowance.left.store(bytes, Relaxed);
    }

    pub(super) fn overflowed(&self) -> bool {
        self.allowance.left.load(Relaxed) == 0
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

async fn dial(server: &Server) -> io::Result<(Socket, Arc<Allowance>)> {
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
    let allowance = Arc::new(Allowance { granted: HANDSHAKE_BYTES.into(), left: HANDSHAKE_BYTES.into() });
    Ok((tokio::io::join(Capped { reader, allowance: allowance.clone() }, writer), allowance))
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

/// How many bytes the server may send.
struct Allowance {
    granted: AtomicU64,
    left: AtomicU64,
}

/// The driver holds a whole row before it shows any of it, and a row can be a gigabyte, so the cap is on the socket.
struct Capped<R> {
    reader: R,
    allowance: Arc<Allowance>,
}

impl<R: AsyncRead + Unpin> AsyncRead for Capped<R> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        if self.allowance.left.load(Relaxed) == 0 {
            return Poll::Ready(Err(io::Error::other("the server sent too much")));
        }
        let before = buffer.filled().len();
        ready!(Pin::new(&mut self.reader).poll_read(context, buffer))?;
        let read = (buffer.filled().len() - before) as u64;
        self.allowance.left.update(Relaxed, Relaxed, |left| left.saturating_sub(read));
        Poll::Ready(Ok(()))
    }
}
