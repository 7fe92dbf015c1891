//! Serves toolcell's tools over MCP and HTTP.
//!
//! A [`Server`] wraps a `toolcell::Host`, or any other [`Toolbox`](toolcell_core::Toolbox). It speaks MCP on stdio,
//! listens for HTTP, or mounts in your own app as a [`tower::Service`].
//!
//! ```no_run
//! # async fn example(host: impl toolcell_core::Toolbox, stop: impl Future<Output = ()>) -> Result<(), Box<dyn std::error::Error>> {
//! let server = toolcell_server::Server::builder(host).build()?;
//! let listener = tokio::net::TcpListener::bind("127.0.0.1:8080").await?;
//! server.serve_http(listener, stop).await?;
//! # Ok(()) }
//! ```

mod auth;
mod builder;
mod client;
mod error;
mod http;
mod identity;
mod large;
mod mcp;
mod memory;
mod metrics;
mod raw_json;
mod response;
mod schema;
mod server;
mod settings;
mod shared;
mod shutdown;
mod signer;
mod timeout;
mod tools;

pub use builder::ServerBuilder;
pub use error::ServerError;
pub use response::ResponseBody;
pub use server::Server;
