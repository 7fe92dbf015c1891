//! The server: MCP on both transports, the JSON API, access, limits and shutdown.

mod access;
mod api;
mod approval;
mod clients;
mod command;
mod hang_up;
mod limits;
mod load;
mod loading;
mod mcp_http;
mod mcp_stdio;
mod process;
mod served;
mod shutdown;
mod wire;
