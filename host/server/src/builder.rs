//! Setting up a server. Every default is in this file.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use toolcell_core::Toolbox;

use crate::http::AllowedOrigins;
use crate::settings::Settings;
use crate::signer::ApprovalSigner;
use crate::{Server, ServerError};

/// Sets up a [`Server`].
#[must_use]
pub struct ServerBuilder {
    toolbox: Arc<dyn Toolbox>,
    hosts: Vec<String>,
    origins: Vec<String>,
    signing_key: Option<Vec<u8>>,
    settings: Settings,
}

impl Server {
    /// Starts setting up a server for `toolbox`.
    pub fn builder(toolbox: impl Toolbox) -> ServerBuilder {
        let settings = Settings {
            require_token: false,
            stdio_caller: None,
            elicitation: true,
            max_request_size: 16 << 20,
            max_connections: 4096,
            client_timeout: Duration::from_secs(30),
            // Some MCP clients give a server only ten seconds to start.
            list_timeout: Duration::from_secs(4),
            drain_delay: Duration::ZERO,
            drain_timeout: Duration::from_secs(30),
        };
        ServerBuilder { toolbox: Arc::new(toolbox), hosts: vec![], origins: vec![], signing_key: None, settings }
    }
}

impl ServerBuilder {
    /// Accepts this name, on any port, in the `Host` header. Loopback names are always accepted.
    pub fn allow_host(mut self, host: impl Into<String>) -> Self {
        self.hosts.push(host.into());
        self
    }

    /// Accepts requests from web pages at this origin, such as `https://app.example.com`, and answers them with CORS
    /// headers.
    pub fn allow_origin(mut self, origin: impl Into<String>) -> Self {
        self.origins.push(origin.into());
        self
    }

    /// Requires a bearer token even while no caller has one. Set this when you mount the server in an app that other
    /// machines can reach; [`Server::serve_http`] sees that by itself.
    pub fn require_token(mut self, required: bool) -> Self {
        self.settings.require_token = required;
        self
    }

    /// Makes the calls on stdio as `caller`. Without one they are the operator's own.
    pub fn stdio_caller(mut self, caller: impl Into<String>) -> Self {
        self.settings.stdio_caller = Some(caller.into());
        self
    }

    /// Whether an MCP client that can ask its user approves its own calls, which is the default. With `false`, the
    /// host's approver decides on every call.
    pub fn elicitation(mut self, enabled: bool) -> Self {
        self.settings.elicitation = enabled;
        self
    }

    /// The secret, of 32 bytes or more, that signs pending approvals. Replicas that share it can finish each other's.
    /// The default is random.
    pub fn signing_key(mut self, key: impl Into<Vec<u8>>) -> Self {
        self.signing_key = Some(key.into());
        self
    }

    /// Bytes in an HTTP body or a line on stdin. 16 MiB by default.
    pub fn max_request_size(mut self, bytes: usize) -> Self {
        self.settings.max_request_size = bytes;
        self
    }

    /// Connections that [`Server::serve_http`] keeps open. 4,096 by default.
    pub fn max_connections(mut self, connections: usize) -> Self {
        self.settings.max_connections = connections;
        self
    }

    /// How long a client may take to send a request, or to read the next event, and how long a call waits for
    /// memory. 30 seconds by default.
    pub fn client_timeout(mut self, timeout: Duration) -> Self {
        self.settings.client_timeout = timeout;
        self
    }

    /// How long the first list of tools waits for files that are still compiling. 4 seconds by default, since some
    /// clients give up after five.
    pub fn list_timeout(mut self, timeout: Duration) -> Self {
        self.settings.list_timeout = timeout;
        self
    }

    /// How long a server that is stopping goes on taking requests while `/readyz` fails, so that a load balancer can
    /// turn away from it. None by default.
    pub fn drain_delay(mut self, delay: Duration) -> Self {
        self.settings.drain_delay = delay;
        self
    }

    /// How long calls then have to finish before they are cancelled. 30 seconds by default.
    pub fn drain_timeout(mut self, timeout: Duration) -> Self {
        self.settings.drain_timeout = timeout;
        self
    }

    /// Checks the settings and makes the server.
    pub fn build(self) -> Result<Server, ServerError> {
        let Settings { max_request_size, max_connections, client_timeout, .. } = self.settings;
        if max_request_size == 0 || max_connections == 0 || client_timeout.is_zero() {
            let message = "the request size, the number of connections and the client timeout must be above zero";
            return Err(ServerError::Setting(message.to_owned()));
        }
        let origins = AllowedOrigins::new(&self.hosts, &self.origins)?;
        Ok(Server::new(self.toolbox, self.settings, origins, ApprovalSigner::new(self.signing_key)?))
    }
}

impl fmt::Debug for ServerBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ServerBuilder").field("settings", &self.settings).finish_non_exhaustive()
    }
}
