//! Answers one client's requests.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use futures::StreamExt;
use http::request::Parts;
use parking_lot::Mutex;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, Extensions, Implementation, ListToolsResult, LoggingLevel,
    PaginatedRequestParams, ServerCapabilities, ServerConfig, SetLevelRequestParams, SubscriptionFilter, Tool,
};
use rmcp::service::{RequestContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::{Value, json};
use toolcell_core::names::CALL_TOOL;
use toolcell_core::{Arguments, ErrorKind, ToolCall, ToolResult, ToolSpec, ToolStream, Toolbox};
use tracing::Instrument;
use tracing::field::Empty;

use super::approval::Approval;
use super::convert;
use super::events::EventForwarder;
use super::request::RequestData;
use crate::identity::Identity;
use crate::large::{is_large, offload};
use crate::shared::Shared;

pub(crate) struct Handler {
    shared: Arc<Shared>,
    caller: Identity,
    /// Tools' logs are sent only once the client has asked for them.
    log_level: Mutex<Option<LoggingLevel>>,
}

impl Handler {
    pub(crate) fn new(shared: Arc<Shared>, caller: Identity) -> Self {
        Self { shared, caller, log_level: Mutex::default() }
    }

    /// Gives no result if the client stopped reading.
    async fn run(
        &self,
        call: ToolCall,
        data: &RequestData,
        context: &RequestContext<RoleServer>,
    ) -> Option<ToolResult> {
        let Shared { tools, settings, shutdown, .. } = &*self.shared;
        if let Some(slot) = &data.slot {
            // At shutdown the call goes on without one, to be answered as cancelled.
            shutdown.expired.run_until_cancelled(slot.take()).await;
        }
        let log_level = context.meta.log_level().or(*self.log_level.lock());
        let forwarder = EventForwarder::if_wanted(context, data.stream.clone(), &call.name, log_level);
        match forwarder.filter(|_| !data.is_response_only) {
            Some(forwarder) => forwarder.run(ToolStream::new(tools.clone(), call), settings.client_timeout).await,
            None => Some(tools.execute(call).await),
        }
    }
}

/// A client that lists a tool's output schema insists on `structuredContent`, so one that would then hide the blocks is
/// given no schema.
fn lists_output_schemas(context: &RequestContext<RoleServer>) -> bool {
    !context.client_info().is_some_and(|client| convert::hides_blocks(&client))
}

/// rmcp's own HTTP service passes on the request's head, and our transports the data itself.
fn take_data(extensions: &mut Extensions) -> RequestData {
    extensions.remove().or_else(|| extensions.get_mut::<Parts>()?.extensions.remove()).unwrap_or_default()
}

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        let capabilities = ServerCapabilities::builder().enable_logging().enable_tools().enable_tool_list_changed();
        let mut info = ServerConfig::new(capabilities.build());
        info.instructions = self.shared.tools.instructions();
        info.with_server_info(Implementation::new("toolcell", env!("CARGO_PKG_VERSION")))
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let mut specs = self.shared.tools.list(&self.caller).await;
        if !lists_output_schemas(&context) {
            specs.iter_mut().for_each(|spec| spec.output_schema = None);
        }
        let list = offload(is_large(&specs), move || specs.into_iter().map(convert::tool).collect());
        Ok(ListToolsResult::with_all_items(list.await))
    }

    /// rmcp checks `Mcp-Param-*` headers against this.
    fn get_tool(&self, name: &str) -> Option<Tool> {
        self.shared.tools.spec(name).map(|spec| convert::tool(ToolSpec::clone(&spec)))
    }

    async fn call_tool(
        &self,
        mut request: CallToolRequestParams,
        mut context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let version = context.protocol_version().unwrap_or_default();
        let mut data = take_data(&mut context.extensions);
        let approval = Approval::new(&self.shared, self.caller.name.as_deref(), &request, &data, &context, &version)?;
        let arguments = match data.arguments.take() {
            Some(text) => Arguments::Text(text),
            None => Value::Object(request.arguments.take().unwrap_or_default()).into(),
        };
        let mut call = ToolCall::new(request.name, arguments).id(context.id.to_string());
        self.caller.apply_to(&mut call);
        call.secrets = std::mem::take(&mut data.headers.secrets);
        call.approver = approval.approver();
        // The result takes the shape that was listed when the call began, even if a reload has come since.
        let spec = self.shared.tools.spec(&call.name);
        let is_by_call_tool = spec.is_some() && call.name == CALL_TOOL;

        let span = tracing::info_span!(
            "mcp",
            // Clients choose the names that they call, so only a real tool's may name a span.
            tool = spec.as_ref().map(|spec| spec.name.as_str()),
            request = call.id.as_deref(),
            version = version.as_str(),
            traceparent = context.meta.get_traceparent().or(data.headers.traceparent.as_deref()),
            tracestate = context.meta.get_tracestate().or(data.headers.tracestate.as_deref()),
            outcome = Empty,
        );

        // rmcp only signals a cancellation. Dropping the call is what stops the guest.
        let run = Box::pin(self.run(call, &data, &context)).instrument(span.clone());
        let Some(Some(result)) = context.ct.run_until_cancelled(run).await else {
            span.record("outcome", ErrorKind::Cancelled.as_str());
            return Err(ErrorData::internal_error("The call was cancelled.", None));
        };
        if let Some(question) = approval.open_question(&self.shared.signer) {
            return Ok(question.into());
        }
        span.record("outcome", result.error.as_ref().map_or("ok", |error| error.kind.as_str()));
        // A wrong name in the arguments of `call_tool` is the model's to correct, so it gets a result.
        let is_unknown = |kind| kind == ErrorKind::UnknownTool && (!is_by_call_tool || result.tool == CALL_TOOL);
        if let Some(error) = result.error.as_ref().filter(|error| is_unknown(error.kind)) {
            return Err(ErrorData::invalid_params(error.to_string(), Some(json!({convert::CALL_ID: result.call_id}))));
        }
        let spec = spec.or_else(|| self.shared.tools.spec(&result.tool));
        let is_listed =
            spec.as_ref().is_some_and(|spec| spec.output_schema.is_some()) && lists_output_schemas(&context);
        let is_large = is_large(&result);
        if let Some(has_large_result) = &data.has_large_result {
            has_large_result.store(is_large, Ordering::SeqCst);
        }
        Ok(offload(is_large, move || convert::result(result, spec.as_deref(), is_listed, &version)).await.into())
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
