//! Prometheus metrics.

use std::collections::HashMap;
use std::fmt;

use parking_lot::RwLock;
use prometheus_client::encoding::{EncodeLabelSet, text};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use toolcell_core::{ErrorKind, Status, ToolResult, Usage};

pub(crate) const CONTENT_TYPE: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct ByTool {
    tool: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct ByOutcome {
    tool: String,
    outcome: &'static str,
}

pub(crate) struct Metrics {
    calls: Family<ByOutcome, Counter>,
    seconds: Family<ByTool, Histogram>,
    fuel: Family<ByTool, Counter>,
    memory: Family<ByTool, Histogram>,
    /// For each tool that has succeeded, so that its next success takes one look-up.
    successes: RwLock<HashMap<String, Series>>,
}

/// Where the calls of one tool with one outcome are counted.
struct Series {
    calls: Counter,
    seconds: Histogram,
    fuel: Counter,
    memory: Histogram,
}

impl Series {
    fn add(&self, usage: &Usage) {
        self.calls.inc();
        self.seconds.observe(usage.wall_ms / 1000.0);
        self.fuel.inc_by(usage.fuel);
        self.memory.observe(usage.peak_memory_bytes as f64);
    }
}

impl Metrics {
    pub(crate) fn new() -> Self {
        Self {
            calls: Family::default(),
            // From 100 µs to 105 s, and from 1 MiB to 1 GiB.
            seconds: Family::new_with_constructor(|| Histogram::new(exponential_buckets(0.0001, 4.0, 11))),
            fuel: Family::default(),
            memory: Family::new_with_constructor(|| Histogram::new(exponential_buckets(1_048_576.0, 4.0, 6))),
            successes: RwLock::default(),
        }
    }

    /// Counts a call. It has no result if its client left.
    pub(crate) fn record(&self, name: &str, result: Option<&ToolResult>, is_a_tool: impl FnOnce() -> bool) {
        if let Some(ToolResult { usage, error: None, .. }) = result
            && let Some(series) = self.successes.read().get(name)
        {
            return series.add(usage);
        }
        // Clients choose the names that they call, so only a real tool's may become a label.
        let labels = ByTool { tool: if is_a_tool() { name.to_owned() } else { String::new() } };
        let failure = result.map_or(Some(ErrorKind::Cancelled), |result| Some(result.error.as_ref()?.kind));
        let outcome = failure.map_or("ok", ErrorKind::as_str);
        let calls = self.calls.get_or_create_owned(&ByOutcome { tool: labels.tool.clone(), outcome });
        let Some(result) = result else {
            calls.inc();
            return;
        };
        let series = Series {
            calls,
            seconds: self.seconds.get_or_create_owned(&labels),
            fuel: self.fuel.get_or_create_owned(&labels),
            memory: self.memory.get_or_create_owned(&labels),
        };
        series.add(&result.usage);
        if failure.is_none() {
            self.successes.write().insert(labels.tool, series);
        }
    }

    pub(crate) fn render(&self, status: Status) -> Result<String, fmt::Error> {
        let mut registry = Registry::with_prefix("toolcell");
        registry.register("calls", "Calls that have ended", self.calls.clone());
        registry.register("call_duration_seconds", "Time that a call took", self.seconds.clone());
        registry.register("fuel", "Fuel burnt", self.fuel.clone());
        registry.register("call_memory_bytes", "The most memory that a call held", self.memory.clone());
        for (name, help, value) in [
            ("calls_running", "Calls that are running", status.running),
            ("calls_queued", "Calls that wait in the queue", status.queued),
            ("files_loading", "Files that are being loaded", status.loading),
        ] {
            let gauge: Gauge = Gauge::default();
            gauge.set(value.try_into().unwrap_or(i64::MAX));
            registry.register(name, help, gauge);
        }
        let mut page = String::new();
        text::encode(&mut page, &registry).map(|()| page)
    }
}
