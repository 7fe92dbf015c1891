//! What every transport works with.

use std::sync::Arc;
use std::time::Duration;

use crate::shutdown::Shutdown;
use crate::signer::ApprovalSigner;
use crate::tools::Tools;

pub(crate) struct Shared {
    pub(crate) settings: Settings,
    pub(crate) tools: Arc<Tools>,
    pub(crate) shutdown: Shutdown,
    pub(crate) signer: ApprovalSigner,
}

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
