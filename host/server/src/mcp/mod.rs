//! The Model Context Protocol: its messages, their handler, sessions and the stdio transport.

#![expect(deprecated, reason = "2026-07-28 deprecates logging, which every revision so far still has")]

mod approval;
mod convert;
mod events;
mod handler;
mod integers;
mod lines;
pub(crate) mod message;
mod outline;
mod reader;
mod request;
pub(crate) mod session;
mod stdio;
mod writer;

pub(crate) use self::handler::Handler;
pub(crate) use self::lines::serve_lines;
pub(crate) use self::stdio::standard_streams;
