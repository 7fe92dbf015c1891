//! What a config opens: its stores, database pools, HTTP client and audit log.

use std::sync::Arc;

use crate::audit::Audit;
use crate::capability::Services;

pub(crate) struct Resources {
    pub(crate) services: Services,
    pub(crate) audit: Option<Arc<Audit>>,
}
