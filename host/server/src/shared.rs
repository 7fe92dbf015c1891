//! What every transport works with.

use std::sync::Arc;

use crate::settings::Settings;
use crate::shutdown::Shutdown;
use crate::signer::ApprovalSigner;
use crate::tools::Tools;

pub(crate) struct Shared {
    pub(crate) settings: Settings,
    pub(crate) tools: Arc<Tools>,
    pub(crate) shutdown: Shutdown,
    pub(crate) signer: ApprovalSigner,
}
