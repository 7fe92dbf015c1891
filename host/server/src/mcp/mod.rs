//! The Model Context Protocol, on stdio and on Streamable HTTP.

#![expect(deprecated, reason = "2026-07-28 deprecates logging, which every revision so far still has")]

mod approval;
mod convert;
mod events;
mod handler;
mod http;
mod lines;
mod message;
mod session;
mod stdio;

pub(crate) use self::approval::Seal;
pub(crate) use self::http::Endpoint;
pub(crate) use self::lines::serve_lines;
pub(crate) use self::stdio::standard_streams;

/// Marks a message as sent on behalf of a client's request, so that a session puts it on that request's stream.
#[derive(Clone)]
struct Concerns(rmcp::model::RequestId);
