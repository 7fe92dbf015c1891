//! Collects what tools print, to show it to their author beside a failure.

use std::fmt::Debug;

use parking_lot::Mutex;
use tracing::field::Field;
use tracing::{Event, Level, Subscriber};
use tracing_subscriber::Layer;
use tracing_subscriber::filter::filter_fn;
use tracing_subscriber::layer::Context;
use tracing_subscriber::registry::LookupSpan;

/// `None` while nobody collects.
static LINES: Mutex<Option<Vec<String>>> = Mutex::new(None);

/// Runs `work`, and also gives the lines that tools printed meanwhile, with secrets scrubbed as in the log.
pub(crate) async fn collect_printed<T>(work: impl Future<Output = T>) -> (T, String) {
    *LINES.lock() = Some(Vec::new());
    let outcome = work.await;
    (outcome, LINES.lock().take().unwrap_or_default().join("\n"))
}

/// An `Option` of a layer would not do, since `None` makes tracing build every span that no other layer wants.
pub(super) fn collector<S: Subscriber + for<'a> LookupSpan<'a>>(is_on: bool) -> impl Layer<S> {
    let from_guests = filter_fn(move |about| is_on && about.target() == "toolcell::guest");
    Collector.with_filter(from_guests.with_max_level_hint(Level::INFO))
}

struct Collector;

impl<S: Subscriber> Layer<S> for Collector {
    fn on_event(&self, event: &Event<'_>, _: Context<'_, S>) {
        if let Some(lines) = &mut *LINES.lock() {
            event.record(&mut |_: &Field, line: &dyn Debug| lines.push(format!("{line:?}")));
        }
    }
}
