//! The standard streams, read and written on the runtime's own threads where that is possible.

use std::io;

use tokio::io::{AsyncRead, AsyncWrite};

pub(crate) type Input = Box<dyn AsyncRead + Send + Unpin>;
pub(crate) type Output = Box<dyn AsyncWrite + Send + Unpin>;

pub(crate) fn standard_streams() -> io::Result<(Input, Output)> {
    // Node gives its children sockets, which rmcp would hand to a blocking thread for each message.
    #[cfg(unix)]
    if let (Some(input), Some(output)) = (socket(io::stdin())?, socket(io::stdout())?) {
        return Ok((Box::new(input), Box::new(output)));
    }
    // This is direct for pipes, and falls back to blocking threads for files and terminals.
    let (input, output) = rmcp::transport::stdio_pipes();
    Ok((Box::new(input), Box::new(output)))
}

#[cfg(unix)]
fn socket(stream: impl std::os::fd::AsFd) -> io::Result<Option<tokio::net::UnixStream>> {
    let socket = std::os::unix::net::UnixStream::from(stream.as_fd().try_clone_to_owned()?);
    // Only a Unix socket has such an address.
    if socket.local_addr().is_err() {
        return Ok(None);
    }
    socket.set_nonblocking(true)?;
    tokio::net::UnixStream::from_std(socket).map(Some)
}
