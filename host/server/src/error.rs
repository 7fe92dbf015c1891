//! Why a server could not start or go on.

use std::io;
use std::net::SocketAddr;

/// A fault in a server's settings or in its transport. A failed call is never one: it is a result.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ServerError {
    /// A setting cannot be enforced.
    #[error("{0}")]
    Setting(String),
    /// The address is not loopback, and no caller has a token.
    #[error("{0} can be reached from other machines, so it needs a caller with a `token` in the config, or `[auth]`")]
    NoTokens(SocketAddr),
    /// The listener or the standard streams failed.
    #[error(transparent)]
    Io(#[from] io::Error),
}
