//! The standard streams, read and written on the runtime's own threads where that is possible.

#[cfg(unix)]
mod socket;

use std::io;

use tokio::io::{AsyncRead, AsyncWrite};

pub(crate) type Input = Box<dyn AsyncRead + Send + Unpin>;
pub(crate) type Output = Box<dyn AsyncWrite + Send + Unpin>;

pub(crate) fn standard_streams() -> io::Result<(Input, Output)> {
    // Node gives its children sockets, which rmcp would hand to a blocking thread for each message.
    #[cfg(unix)]
    if let (Some(input), Some(output)) = (socket::behind(io::stdin())?, socket::behind(io::stdout())?) {
        return Ok((Box::new(socket::reader(input)?), Box::new(socket::Writer::new(output)?)));
    }
    // This is direct for pipes, and falls back to blocking threads for files and terminals.
    let (input, output) = rmcp::transport::stdio_pipes();
    Ok((Box::new(input), Box::new(output)))
}
