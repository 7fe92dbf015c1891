//! Keeps a cancel request's connection open until the server closes it, as libpq does. The driver hangs up at once, and
//! PgBouncer then drops the request, or in version 1.18 exits.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use futures::future::BoxFuture;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio_postgres::tls::{ChannelBinding, TlsConnect, TlsStream};

/// A stream whose shutdown waits for the other end's, or a TLS connector that gives such a stream.
pub(super) struct HoldOpen<T>(pub(super) T);

impl<T: AsyncRead + Unpin> AsyncRead for HoldOpen<T> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_read(context, buffer)
    }
}

impl<T: AsyncRead + AsyncWrite + Unpin> AsyncWrite for HoldOpen<T> {
    fn poll_write(mut self: Pin<&mut Self>, context: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.0).poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.0).poll_flush(context)
    }

    fn poll_shutdown(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        // The server sends nothing, and may close without the courtesies of TLS.
        let _closed = ready!(self.poll_read(context, &mut ReadBuf::new(&mut [0])));
        Poll::Ready(Ok(()))
    }
}

impl<T: TlsStream + Unpin> TlsStream for HoldOpen<T> {
    fn channel_binding(&self) -> ChannelBinding {
        self.0.channel_binding()
    }
}

impl<S, T: TlsConnect<S, Future: Send + 'static>> TlsConnect<HoldOpen<S>> for HoldOpen<T> {
    type Stream = HoldOpen<T::Stream>;
    type Error = T::Error;
    type Future = BoxFuture<'static, Result<HoldOpen<T::Stream>, T::Error>>;

    fn connect(self, socket: HoldOpen<S>) -> Self::Future {
        let connecting = self.0.connect(socket.0);
        Box::pin(async move { connecting.await.map(HoldOpen) })
    }
}
