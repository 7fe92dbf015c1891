//! A host as an MCP server.

use std::sync::Arc;

use parking_lot::Mutex;
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;
use toolcell_server::{Server, ServerBuilder};

use crate::job::{Job, Outbox};
use crate::{to_json, value_error};

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub(crate) struct ServeOptions {
    /// Without one, the server is on stdio.
    address: Option<String>,
    caller: Option<String>,
    allow_hosts: Vec<String>,
    allow_origins: Vec<String>,
    elicitation: bool,
}

/// A host's running server, if it has one. A client's call reaches Python's functions through its outbox.
#[derive(Clone, Default)]
pub(crate) struct Serving(Arc<Mutex<Option<(Outbox, CancellationToken)>>>);

/// Stops the server and frees its place, however its job ends.
struct EndOnDrop(Serving);

impl Drop for EndOnDrop {
    fn drop(&mut self) {
        self.0.stop();
        self.0.0.lock().take();
    }
}

impl Serving {
    pub(crate) fn outbox(&self) -> Option<Outbox> {
        self.0.lock().as_ref().map(|(outbox, _)| outbox.clone())
    }

    /// Has the server end once its calls have.
    pub(crate) fn stop(&self) {
        if let Some((_, stop)) = &*self.0.lock() {
            stop.cancel();
        }
    }

    pub(crate) fn start(&self, host: toolcell::Host, options: ServeOptions) -> PyResult<Job> {
        let mut server = Server::builder(host).elicitation(options.elicitation);
        server = options.allow_hosts.into_iter().fold(server, ServerBuilder::allow_host);
        server = options.allow_origins.into_iter().fold(server, ServerBuilder::allow_origin);
        server = options.caller.into_iter().fold(server, ServerBuilder::stdio_caller);
        Job::new(|outbox| {
            let stop = CancellationToken::new();
            match &mut *self.0.lock() {
                Some(_) => return Err(PyRuntimeError::new_err("this Host is already serving")),
                place => *place = Some((outbox, stop.clone())),
            }
            let end = EndOnDrop(self.clone());
            Ok(async move {
                let (_end, server) = (end, server.build().map_err(value_error)?);
                let served = match options.address {
                    Some(address) => server.serve_http(TcpListener::bind(address).await?, stop.cancelled()).await,
                    None => server.serve_stdio(stop.cancelled()).await,
                };
                to_json(&served.map_err(value_error)?)
            })
        })
    }
}
