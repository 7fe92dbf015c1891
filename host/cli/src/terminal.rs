//! Reading and printing, such that text from a tool or a model cannot steer the terminal.

use std::borrow::Cow;
use std::io::{self, BufRead, IsTerminal, Read, Write};
use std::process::ExitCode;
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::{Context, ensure};
use console::style;
use indicatif::{MultiProgress, ProgressBar, ProgressFinish};
use serde::Serialize;
use serde_json::Value;
use tokio::sync::{Mutex, mpsc};
use toolcell::ToolEvent;
use toolcell_core::text::{one_line, printable, read_text, size};

const MAX_STDIN_BYTES: u64 = 256 << 20;

/// Prints a line of data. A pipe gets it unchanged.
pub(crate) fn print_text(text: &str) -> io::Result<()> {
    let text = if io::stdout().is_terminal() { printable(text) } else { Cow::Borrowed(text) };
    writeln!(io::stdout(), "{text}")
}

/// Prints `value` as JSON: indented for a terminal, and otherwise on one line.
pub(crate) fn print_json(value: &impl Serialize) -> io::Result<()> {
    if !io::stdout().is_terminal() {
        return writeln!(io::stdout(), "{}", serde_json::to_string(value)?);
    }
    writeln!(io::stdout(), "{}", printable(&serde_json::to_string_pretty(value)?))
}

/// Prints what a format wrote: text for `prompt`, and JSON for the others.
pub(crate) fn print_formatted(value: &Value) -> io::Result<()> {
    value.as_str().map_or_else(|| print_json(value), print_text)
}

/// Prints `lines` under `heading`, if there are any.
pub(crate) fn print_section(heading: &str, lines: impl IntoIterator<Item = String>) -> io::Result<()> {
    let mut lines = lines.into_iter().peekable();
    if lines.peek().is_some() {
        writeln!(io::stdout(), "\n{}", style(heading).bold())?;
    }
    lines.try_for_each(|line| writeln!(io::stdout(), "  {}", one_line(&line)))
}

/// The status for work that was well asked for, but may have failed. A failure is shown.
pub(crate) fn exit_code(outcome: anyhow::Result<()>) -> ExitCode {
    outcome.inspect_err(show_error).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

/// Shows `error` and its causes on stderr.
pub(crate) fn show_error(error: &anyhow::Error) {
    let label = style("error:").red().bold().for_stderr();
    let _ = writeln!(io::stderr(), "{label} {}", printable(&describe(error)));
}

/// Shows on stderr what a tool says while it works.
pub(crate) fn show_event(event: &ToolEvent) -> io::Result<()> {
    let line = match event {
        ToolEvent::Chunk { text } => printable(text.trim_end_matches('\n')).into_owned(),
        ToolEvent::Progress { done, total, message } => {
            let total = total.map_or_else(String::new, |total| format!("/{total}"));
            format!("[{done}{total}] {}", one_line(message.as_deref().unwrap_or_default()))
        }
        ToolEvent::Log { level, message } => format!("{}: {}", format!("{level:?}").to_lowercase(), one_line(message)),
        _ => return Ok(()),
    };
    writeln!(io::stderr(), "{}", style(line.trim_end()).dim().for_stderr())
}

/// Shows that `name` is compiling, until the returned bar is dropped.
pub(crate) fn show_compiling(name: &str) -> Option<ProgressBar> {
    static BARS: LazyLock<MultiProgress> = LazyLock::new(MultiProgress::new);
    let message = format!("compiling {}", one_line(name));
    if BARS.is_hidden() {
        // Progress is a courtesy, and must not fail a load.
        let _ = writeln!(io::stderr(), "{message}");
        return None;
    }
    let bar = BARS.add(ProgressBar::new_spinner().with_message(message).with_finish(ProgressFinish::AndClear));
    bar.enable_steady_tick(Duration::from_millis(100));
    Some(bar)
}

/// All of stdin, as text.
pub(crate) fn read_stdin() -> anyhow::Result<String> {
    let mut bytes = Vec::new();
    io::stdin().take(MAX_STDIN_BYTES + 1).read_to_end(&mut bytes).context("cannot read stdin")?;
    ensure!(bytes.len() as u64 <= MAX_STDIN_BYTES, "stdin holds more than {}", size(MAX_STDIN_BYTES));
    read_text(&*bytes).context("cannot read stdin")
}

/// The next line of stdin, or `None` at its end. Dropping the future loses no line.
pub(crate) async fn read_line() -> Option<String> {
    static LINES: LazyLock<Mutex<mpsc::Receiver<String>>> = LazyLock::new(|| {
        let (sender, lines) = mpsc::channel(1);
        std::thread::spawn(move || {
            // A line in another encoding must not pass for the end of the input.
            let decode = |line: Vec<u8>| String::from_utf8_lossy(&line).trim_end_matches('\r').to_owned();
            io::stdin()
                .lock()
                .split(b'\n')
                .map_while(Result::ok)
                .try_for_each(|line| sender.blocking_send(decode(line)))
        });
        Mutex::new(lines)
    });
    LINES.lock().await.recv().await
}

/// `error` and its causes, without any that a message before it already quotes.
pub(crate) fn describe(error: &anyhow::Error) -> String {
    let causes = error.chain().map(ToString::to_string);
    causes
        .reduce(|text, cause| if text.contains(&cause) { text } else { format!("{text}: {cause}") })
        .unwrap_or_default()
}
