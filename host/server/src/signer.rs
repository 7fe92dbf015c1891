//! Signs the state that a stateless MCP client carries from a question to its answer.

use rmcp::model::RequestStateCodec;
use rmcp::transport::common::server_side_http::session_id;

use crate::ServerError;

pub(crate) struct ApprovalSigner(pub(crate) RequestStateCodec);

impl ApprovalSigner {
    pub(crate) fn new(key: Option<Vec<u8>>) -> Result<Self, ServerError> {
        // Each id is a UUID from the system's random source.
        let key = key.unwrap_or_else(|| [session_id(), session_id()].concat().into_bytes());
        let too_short = |_| ServerError::Setting("the signing key must have at least 32 bytes".to_owned());
        RequestStateCodec::try_new(key).map(Self).map_err(too_short)
    }
}
