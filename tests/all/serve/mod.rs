//! The server: MCP on both transports, the JSON API, access, limits and shutdown.

mod access;
mod api;
mod approval;
mod caller_secrets;
mod clients;
mod command;
mod hang_up;
mod issuer;
mod limits;
mod load;
mod loading;
mod mcp_http;
mod mcp_stdio;
mod process;
mod quick_code;
mod served;
mod shutdown;
mod sign_in;
mod spares;
mod wire;
