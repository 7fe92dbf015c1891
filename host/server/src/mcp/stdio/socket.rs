//! Standard streams that are Unix sockets.

use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use tokio::io::AsyncWrite;

pub(super) fn behind(stream: impl AsFd) -> io::Result<Option<UnixStream>> {
    let socket = UnixStream::from(stream.as_fd().try_clone_to_owned()?);
    // Only a Unix socket has such an address.
    Ok(socket.local_addr().is_ok().then_some(socket))
}

pub(super) fn reader(socket: UnixStream) -> io::Result<tokio::net::UnixStream> {
    socket.set_nonblocking(true)?;
    tokio::net::UnixStream::from_std(socket)
}

/// Has the runtime watch the socket only while it is full. Otherwise the client's every read would wake this process.
pub(super) struct Writer {
    socket: UnixStream,
    watched: Option<tokio::net::UnixStream>,
}

impl Writer {
    pub(super) fn new(socket: UnixStream) -> io::Result<Self> {
        socket.set_nonblocking(true)?;
        Ok(Self { socket, watched: None })
    }
}

impl AsyncWrite for Writer {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        let this = self.get_mut();
        loop {
            if let Some(watched) = &mut this.watched {
                let written = ready!(Pin::new(watched).poll_write(cx, bytes));
                this.watched = None;
                return Poll::Ready(written);
            }
            match this.socket.write(bytes) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    this.watched = Some(tokio::net::UnixStream::from_std(this.socket.try_clone()?)?);
                }
                written => return Poll::Ready(written),
            }
        }
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
