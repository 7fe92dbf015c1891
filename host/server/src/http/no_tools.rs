//! A toolbox for the tests of the middleware.

use toolcell_core::{BoxFuture, Status, ToolCall, ToolResult, ToolSpec, Toolbox};

pub(super) struct NoTools {
    pub(super) has_tokens: bool,
}

impl Toolbox for NoTools {
    fn tools_for(&self, _: Option<&str>) -> Vec<ToolSpec> {
        Vec::new()
    }

    fn execute(&self, _: ToolCall) -> BoxFuture<'_, ToolResult> {
        Box::pin(std::future::pending())
    }

    fn status(&self) -> Status {
        let mut status = Status::default();
        status.has_tokens = self.has_tokens;
        status
    }
}
