//! Turns the spans of the host and the server into OpenTelemetry's, by its conventions for tools, MCP and HTTP.
//!
//! Only the fields that are named here leave the process, so no argument, result or message does.

use std::collections::HashMap;
use std::fmt::Debug;

use http::{HeaderMap, HeaderValue};
use opentelemetry::propagation::TextMapPropagator;
use opentelemetry::trace::{SpanBuilder, SpanKind, Status, TraceContextExt};
use opentelemetry::{Context as Trace, KeyValue};
use opentelemetry_sdk::propagation::TraceContextPropagator;
use opentelemetry_sdk::trace::SdkTracer;
use tracing::field::{Field, Visit};
use tracing::span::{Attributes, Id, Record};
use tracing::{Level, Span, Subscriber};
use tracing_subscriber::filter::filter_fn;
use tracing_subscriber::layer::Context;
use tracing_subscriber::registry::LookupSpan;
use tracing_subscriber::{Layer, Registry};

pub(super) fn layer<S: Subscriber + for<'a> LookupSpan<'a>>(tracer: SdkTracer) -> impl Layer<S> {
    let propagators = std::env::var("OTEL_PROPAGATORS").unwrap_or_default();
    if propagators.is_empty() || propagators.split(',').any(|name| name.trim().eq_ignore_ascii_case("tracecontext")) {
        toolcell::propagate_traces(add_trace_headers);
    }
    let ours = filter_fn(|about| about.is_span() && about.target().starts_with("toolcell"));
    Spans(tracer).with_filter(ours.with_max_level_hint(Level::INFO))
}

fn add_trace_headers(span: &Span, headers: &mut HeaderMap) {
    let mut fields = HashMap::<String, String>::new();
    span.with_subscriber(|(id, subscriber)| {
        let span = subscriber.downcast_ref::<Registry>()?.span(id)?;
        TraceContextPropagator::new().inject_context(&span.extensions().get::<Open>()?.trace, &mut fields);
        Some(())
    });
    fields.retain(|_, value| !value.is_empty());
    headers.extend(HeaderMap::<HeaderValue>::try_from(&fields).unwrap_or_default());
}

struct Spans(SdkTracer);

/// What is kept with a span until it closes.
struct Open {
    trace: Trace,
    fields: Fields,
}

#[derive(Default)]
struct Fields(HashMap<String, String>);

impl Fields {
    fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    fn number(&self, name: &str) -> Option<i64> {
        self.get(name)?.parse().ok()
    }
}

impl Visit for Fields {
    fn record_str(&mut self, field: &Field, value: &str) {
        self.0.insert(field.name().to_owned(), toolcell_core::text::shorten(value, 512).into_owned());
    }

    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        self.record_str(field, &format!("{value:?}"));
    }
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Spans {
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, context: Context<'_, S>) {
        let mut fields = Fields::default();
        attributes.record(&mut fields);
        let (Some(span), Some(builder)) = (context.span(id), describe(attributes.metadata().name(), &fields)) else {
            return;
        };
        let mut above = span.scope().skip(1);
        let local = above.find_map(|parent| parent.extensions().get::<Open>().map(|open| open.trace.clone()));
        let parent = TraceContextPropagator::new().extract_with_context(&local.unwrap_or_default(), &fields.0);
        let trace = parent.with_span(builder.start_with_context(&self.0, &parent));
        span.extensions_mut().insert(Open { trace, fields });
    }

    fn on_record(&self, id: &Id, values: &Record<'_>, context: Context<'_, S>) {
        let Some(span) = context.span(id) else { return };
        let mut extensions = span.extensions_mut();
        if let Some(open) = extensions.get_mut::<Open>() {
            values.record(&mut open.fields);
        }
    }

    fn on_close(&self, id: Id, context: Context<'_, S>) {
        let Some(span) = context.span(&id) else { return };
        let Some(Open { trace, fields }) = span.extensions_mut().remove::<Open>() else { return };
        let ending = trace.span();
        // Clients choose the names that they call, so only a real tool's may leave the process.
        if let ("call", Some(tool)) = (span.name(), fields.get("tool"))
            && fields.get("outcome") != Some("unknown_tool")
        {
            ending.update_name(format!("execute_tool {tool}"));
            ending.set_attribute(KeyValue::new("gen_ai.tool.name", tool.to_owned()));
        }
        ending.set_attributes(fields.number("status").map(|status| KeyValue::new("http.response.status_code", status)));
        if let Some(error) = error_type(span.name(), &fields) {
            ending.set_attribute(KeyValue::new("error.type", error.to_owned()));
            ending.set_status(Status::error(""));
        }
        ending.end();
    }
}

fn describe(name: &str, fields: &Fields) -> Option<SpanBuilder> {
    let (tool, executes) = (fields.get("tool"), ("gen_ai.operation.name", Some("execute_tool")));
    let (words, kind, attributes) = match name {
        "mcp" => {
            let attributes = vec![
                executes,
                ("gen_ai.tool.name", tool),
                ("mcp.method.name", Some("tools/call")),
                ("mcp.protocol.version", fields.get("version")),
                ("jsonrpc.request.id", fields.get("request")),
            ];
            ([Some("tools/call"), tool], SpanKind::Server, attributes)
        }
        "api" => {
            let attributes = vec![("http.request.method", Some("POST")), ("http.route", fields.get("route"))];
            ([Some("POST"), fields.get("route")], SpanKind::Server, attributes)
        }
        "call" => {
            let attributes =
                vec![executes, ("toolcell.call_id", fields.get("id")), ("toolcell.caller", fields.get("caller"))];
            ([Some("execute_tool"), None], SpanKind::Internal, attributes)
        }
        "request" => {
            let attributes =
                vec![("http.request.method", fields.get("method")), ("server.address", fields.get("host"))];
            ([fields.get("method"), None], SpanKind::Client, attributes)
        }
        _ => return None,
    };
    let attributes = attributes.into_iter().filter_map(|(key, value)| Some(KeyValue::new(key, value?.to_owned())));
    let port = fields.number("port").map(|port| KeyValue::new("server.port", port));
    let name = words.into_iter().flatten().collect::<Vec<_>>().join(" ");
    Some(SpanBuilder::from_name(name).with_kind(kind).with_attributes(attributes.chain(port)))
}

fn error_type<'a>(name: &str, fields: &'a Fields) -> Option<&'a str> {
    match (name, fields.get("outcome"), fields.number("status")) {
        ("request", _, None) => Some("no_response"),
        ("request", _, Some(400..)) => fields.get("status"),
        (_, None | Some("ok"), _) => None,
        // MCP's conventions want the JSON-RPC code, or one word for every result that has `isError`.
        ("mcp", Some("unknown_tool"), _) => Some("-32602"),
        ("mcp", Some(kind), _) if kind != "cancelled" => Some("tool_error"),
        (_, kind, _) => kind,
    }
}
