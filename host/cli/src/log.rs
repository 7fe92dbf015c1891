//! The operator's log, on stderr, and the export of spans.

mod export;
mod printed;
mod queue;
mod spans;

use std::{fmt, io};

use console::style;
use tracing::{Event, Level, Metadata, Subscriber};
use tracing_subscriber::filter::filter_fn;
use tracing_subscriber::fmt::format::Writer;
use tracing_subscriber::fmt::time::{FormatTime, SystemTime};
use tracing_subscriber::fmt::writer::BoxMakeWriter;
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormatFields};
use tracing_subscriber::prelude::*;
use tracing_subscriber::registry::LookupSpan;

use self::export::Export;
pub(crate) use self::printed::collect_printed;
pub(crate) use self::queue::flush;

/// A server says more than a command does, and says when. Keep what this gives until the work is done.
#[must_use]
pub(crate) fn start(verbosity: u8, is_server: bool) -> Option<Export> {
    let level = match (verbosity, is_server) {
        (0, false) => Level::WARN,
        (0 | 1, _) => Level::INFO,
        _ => Level::DEBUG,
    };
    let is_wanted = move |about: &Metadata<'_>| {
        let most_detail = if about.target().starts_with("toolcell") { level } else { Level::ERROR };
        // rmcp takes every client that hangs up for an error.
        about.is_event() && *about.level() <= most_detail && !about.target().starts_with("rmcp")
    };
    let lines = tracing_subscriber::fmt::layer().with_ansi(false).log_internal_errors(false);
    // A command's log must stay in step with the rest of what it prints.
    let writer = if is_server { BoxMakeWriter::new(|| queue::Writer) } else { BoxMakeWriter::new(io::stderr) };
    let lines = lines.with_writer(writer).event_format(Line { has_time: is_server });
    let lines = lines.with_filter(filter_fn(is_wanted).with_max_level_hint(level));
    // At the more detailed levels the log shows those lines itself.
    let printed = printed::collector(level == Level::WARN);
    let log = tracing_subscriber::registry().with(lines).with(printed);
    match Export::from_env() {
        Ok(Some(export)) => {
            log.with(spans::layer(export.tracer())).init();
            Some(export)
        }
        unused => {
            log.init();
            // An MCP client passes on the variables that were meant for itself, so they must not stop the command.
            unused.inspect_err(|error| tracing::warn!("no spans are exported: {error}")).ok().flatten()
        }
    }
}

struct Line {
    has_time: bool,
}

impl<S, N> FormatEvent<S, N> for Line
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    N: for<'a> FormatFields<'a> + 'static,
{
    fn format_event(&self, context: &FmtContext<'_, S, N>, mut line: Writer<'_>, event: &Event<'_>) -> fmt::Result {
        if self.has_time {
            SystemTime.format_time(&mut line)?;
            line.write_char(' ')?;
        }
        let label = match *event.metadata().level() {
            Level::ERROR => style("error:").red().bold(),
            Level::WARN => style("warning:").yellow().bold(),
            Level::INFO => style("info:").dim(),
            _ => style("debug:").dim(),
        };
        write!(line, "{} ", label.for_stderr())?;
        context.format_fields(line.by_ref(), event)?;
        writeln!(line)
    }
}
