//! Serves toolcell's tools over MCP and HTTP.
