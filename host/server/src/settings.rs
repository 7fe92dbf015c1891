//! A server's settings. [`ServerBuilder`](crate::ServerBuilder) explains them and has their defaults.

use std::time::Duration;

#[derive(Debug)]
pub(crate) struct Settings {
    pub(crate) require_token: bool,
    pub(crate) stdio_caller: Option<String>,
    pub(crate) elicitation: bool,
    pub(crate) max_request_size: usize,
    pub(crate) max_connections: usize,
    pub(crate) client_timeout: Duration,
    pub(crate) list_timeout: Duration,
    pub(crate) drain_delay: Duration,
    pub(crate) drain_timeout: Duration,
}
