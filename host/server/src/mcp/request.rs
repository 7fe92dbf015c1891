//! What passes between a transport and the handler beside the messages themselves.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, OnceLock};

use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};

use crate::client::CallHeaders;

#[derive(Clone, Default)]
pub(crate) struct RequestData {
    pub(crate) arguments: Option<String>,
    pub(crate) headers: CallHeaders,
    /// The client takes only the response, so it can be sent no event and asked no question.
    pub(crate) is_response_only: bool,
    pub(crate) stream: Option<RequestStream>,
    /// The handler sets this before it returns a large result.
    pub(crate) has_large_result: Option<Arc<AtomicBool>>,
    pub(super) slot: Option<Arc<CallSlot>>,
    /// The memory that is reserved for the request.
    pub(crate) memory: Option<Arc<OwnedSemaphorePermit>>,
}

impl RequestData {
    pub(super) fn new(arguments: Option<String>) -> Self {
        Self { arguments, ..Self::default() }
    }
}

/// A request's own stream in an HTTP session. A message that has this among its extensions is sent there.
#[derive(Clone)]
pub(crate) struct RequestStream(pub(super) mpsc::Sender<Outgoing>);

pub(crate) struct Outgoing {
    pub(crate) json: String,
    pub(crate) is_response: bool,
}

/// One of the calls that a stdio client may have started and not yet read. The handler takes the slot before the call,
/// and the transport keeps it until the response is written. A call that waits for one has no deadline running.
pub(super) struct CallSlot {
    free: Arc<Semaphore>,
    taken: OnceLock<OwnedSemaphorePermit>,
}

impl CallSlot {
    pub(super) fn new(free: Arc<Semaphore>) -> Self {
        Self { free, taken: OnceLock::new() }
    }

    pub(super) async fn take(&self) {
        if let Ok(permit) = self.free.clone().acquire_owned().await {
            self.taken.get_or_init(|| permit);
        }
    }
}
