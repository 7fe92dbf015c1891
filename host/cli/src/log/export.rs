//! Sends spans to an OpenTelemetry collector, if the standard variables ask for that.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use anyhow::ensure;
use opentelemetry::Key;
use opentelemetry::trace::TracerProvider;
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::error::OTelSdkResult;
use opentelemetry_sdk::trace::{SdkTracer, SdkTracerProvider, SpanData, SpanExporter};
use toolcell_core::text::{one_line, shorten};

const PROTOCOL: &str = "http/protobuf";
/// How long a collector that is down may hold up the exit.
const LAST_EXPORT: Duration = Duration::from_secs(2);

/// Dropping it sends the spans that are left.
pub(crate) struct Export(SdkTracerProvider);

impl Export {
    /// There is none unless a variable names a collector or the exporter. The SDK reads all the others.
    pub(super) fn from_env() -> anyhow::Result<Option<Self>> {
        let variable = |name: &str| std::env::var(name).ok().map(|it| it.to_lowercase()).filter(|it| !it.is_empty());
        let otlp = |key: &str| {
            variable(&format!("OTEL_EXPORTER_OTLP_TRACES_{key}")).or(variable(&format!("OTEL_EXPORTER_OTLP_{key}")))
        };
        let is_wanted = match variable("OTEL_TRACES_EXPORTER") {
            Some(names) => names.split(',').any(|name| name.trim() == "otlp"),
            None => otlp("ENDPOINT").is_some(),
        };
        if !is_wanted || variable("OTEL_SDK_DISABLED").is_some_and(|value| value == "true") {
            return Ok(None);
        }
        let protocol = otlp("PROTOCOL").unwrap_or_else(|| PROTOCOL.to_owned());
        ensure!(protocol == PROTOCOL, "the OTLP protocol is set to {protocol:?}, and only {PROTOCOL} is supported");

        let exporter = opentelemetry_otlp::SpanExporter::builder().with_http().build()?;
        let exporter = Reporting { exporter, is_down: AtomicBool::new(false) };
        Ok(Some(Self(SdkTracerProvider::builder().with_resource(resource()).with_batch_exporter(exporter).build())))
    }

    pub(super) fn tracer(&self) -> SdkTracer {
        self.0.tracer("toolcell")
    }
}

impl Drop for Export {
    fn drop(&mut self) {
        if let Err(error) = self.0.shutdown_with_timeout(LAST_EXPORT) {
            tracing::warn!("the last spans were not exported: {}", one_line(&error.to_string()));
        }
        super::flush();
    }
}

fn resource() -> Resource {
    let detected = Resource::builder().build();
    match detected.get(&Key::new("service.name")) {
        Some(name) if !name.as_str().starts_with("unknown_service") => detected,
        _ => Resource::builder().with_service_name("toolcell").build(),
    }
}

/// Logs one line as an outage starts. The SDK itself would drop the spans in silence.
#[derive(Debug)]
struct Reporting {
    exporter: opentelemetry_otlp::SpanExporter,
    is_down: AtomicBool,
}

impl SpanExporter for Reporting {
    async fn export(&self, batch: Vec<SpanData>) -> OTelSdkResult {
        let exported = self.exporter.export(batch).await;
        if let (false, Err(error)) = (self.is_down.swap(exported.is_err(), Relaxed), &exported) {
            tracing::warn!("cannot export spans: {}", one_line(&shorten(&error.to_string(), 300)));
        }
        exported
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.exporter.set_resource(resource);
    }
}
