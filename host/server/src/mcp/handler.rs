//! Answers one client's requests.

use std::pin::pin;
use std::sync::Arc;

use futures::StreamExt;
use parking_lot::Mutex;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, Implementation, ListToolsResult, LoggingLevel, PaginatedRequestParams,
    ProtocolVersion, ServerCapabilities, ServerConfig, SetLevelRequestParams, SubscriptionFilter, Tool,
};
use rmcp::service::{RequestContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::Value;
use toolcell_core::{ErrorKind, ToolCall, ToolResult, ToolSpec, ToolStream, Toolbox};

use super::approval::Approval;
use super::convert;
use super::events::EventForwarder;
use crate::shared::Shared;

pub(crate) struct Handler {
    shared: Arc<Shared>,
    caller: Option<String>,
    /// Tools' logs are sent only once the client has asked for them.
    log_level: Mutex<Option<LoggingLevel>>,
}

impl Handler {
    pub(crate) fn new(shared: Arc<Shared>, caller: Option<String>) -> Self {
        Self { shared, caller, log_level: Mutex::default() }
    }

    /// Gives no result if the client stopped reading.
    async fn run(&self, call: ToolCall, context: &RequestContext<RoleServer>) -> Option<ToolResult> {
        let Shared { tools, settings, .. } = &*self.shared;
        let log_level = context.meta.log_level().or(*self.log_level.lock());
        match EventForwarder::if_wanted(context, &call.name, log_level) {
            Some(forwarder) => forwarder.run(ToolStream::new(tools.clone(), call), settings.client_timeout).await,
            None => Some(tools.execute(call).await),
        }
    }
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder().enable_logging().enable_tools().enable_tool_list_changed();
        ServerConfig::new(capabilities.build())
            .with_server_info(Implementation::new("toolcell", env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let version = context.protocol_version().unwrap_or(ProtocolVersion::LATEST_WITH_INITIALIZE);
        let specs = self.shared.tools.list(self.caller.as_deref()).await;
        Ok(ListToolsResult::with_all_items(specs.into_iter().map(|spec| convert::tool(spec, &version)).collect()))
    }

    /// rmcp checks `Mcp-Param-*` headers against this.
    fn get_tool(&self, name: &str) -> Option<Tool> {
        self.shared.tools.spec(name).map(|spec| convert::tool(ToolSpec::clone(&spec), &ProtocolVersion::V_2026_07_28))
    }

    async fn call_tool(
        &self,
        mut request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let version = context.protocol_version().unwrap_or_default();
        let approval = Approval::new(&self.shared, self.caller.as_deref(), &request, &context, &version)?;
        let arguments = Value::Object(request.arguments.take().unwrap_or_default());
        let mut call = ToolCall::new(request.name, arguments).id(context.id.to_string());
        call.caller.clone_from(&self.caller);
        call.approver = approval.approver();
        // The result takes the shape that was listed when the call began, even if a reload has come since.
        let spec = self.shared.tools.spec(&call.name);

        // rmcp only signals a cancellation. Dropping the call is what stops the guest.
        let Some(Some(result)) = context.ct.run_until_cancelled(Box::pin(self.run(call, &context))).await else {
            return Err(ErrorData::internal_error("The call was cancelled.", None));
        };
        if let Some(question) = approval.open_question(&self.shared.signer) {
            return Ok(question.into());
        }
        if let Some(error) = result.error.as_ref().filter(|error| error.kind == ErrorKind::UnknownTool) {
            return Err(ErrorData::invalid_params(error.to_string(), None));
        }
        let spec = spec.or_else(|| self.shared.tools.spec(&result.tool));
        Ok(convert::result(result, spec.as_deref(), &version).into())
    }

    async fn set_level(&self, request: SetLevelRequestParams, _: RequestContext<RoleServer>) -> Result<(), ErrorData> {
        *self.log_level.lock() = Some(request.level);
        Ok(())
    }

    fn accepted_subscription_filter(&self, requested: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        // rmcp narrows this to the capabilities above.
        Some(requested.clone())
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        let mut changes = pin!(self.shared.tools.changes(self.caller.clone()).take_until(context.cancelled()));
        while changes.next().await.is_some() {
            // The sink refuses if the client did not ask for these.
            let _ = context.sink().notify_tool_list_changed().await;
        }
        Ok(())
    }
}
