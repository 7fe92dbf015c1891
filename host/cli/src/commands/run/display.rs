//! Shows a run as it happens: as text for a person, or as JSON lines for a program.

use std::collections::HashMap;
use std::fmt;
use std::io::{self, Write};

use console::style;
use serde::Serialize;
use toolcell::ToolResult;
use toolcell::model::{Event, ModelError, Outcome, Stop};
use toolcell_core::text::{one_line, printable, shorten};

use crate::terminal;

const MAX_ARGUMENTS_CHARS: usize = 80;
const MAX_ERROR_CHARS: usize = 200;
const MAX_REASON_CHARS: usize = 1_000;

pub(super) struct Display {
    json: bool,
    /// The kind of text on the current line, if that has no newline yet.
    open_line: Option<TextKind>,
    /// The arguments of each running call, as its line will show them.
    arguments: HashMap<usize, String>,
}

#[derive(Clone, Copy, PartialEq)]
enum TextKind {
    Text,
    Thinking,
}

/// The last JSON line for a prompt.
#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Ending<'a> {
    Done(&'a Outcome),
    Error { message: &'a str },
}

impl Display {
    pub(super) fn new(json: bool) -> Self {
        Self { json, open_line: None, arguments: HashMap::new() }
    }

    pub(super) fn event(&mut self, event: Event) -> io::Result<()> {
        if self.json {
            return json_line(&event);
        }
        match event {
            Event::Text { text } => self.write_piece(TextKind::Text, &text),
            Event::Thinking { text } => self.write_piece(TextKind::Thinking, &text),
            Event::ToolCallEnd { index, arguments, .. } => {
                let json = arguments.map_or_else(|| "…".to_owned(), |arguments| arguments.to_string());
                self.arguments.insert(index, shorten(&json, MAX_ARGUMENTS_CHARS).into_owned());
                Ok(())
            }
            Event::TurnEnd { .. } => self.end_line(),
            Event::ToolUpdate { event, .. } => terminal::show_event(&event),
            Event::ToolResult { index, result, .. } => self.call(index, &result),
            Event::Retry { reason, wait_ms } => {
                self.note(style("retry:").yellow().for_stderr(), &format!("{reason}; asking again in {wait_ms} ms"))
            }
            Event::Warning { message } => self.note(style("warning:").yellow().bold().for_stderr(), &message),
            _ => Ok(()),
        }
    }

    pub(super) fn outcome(&mut self, outcome: &Outcome) -> io::Result<()> {
        if self.json {
            return json_line(&Ending::Done(outcome));
        }
        let reason = match outcome.stop {
            Stop::Answered => return self.end_line(),
            Stop::MaxTurns => "the model has had all its turns; --max-turns allows more",
            Stop::MaxTotalTokens => "the budget of tokens is spent; --max-total-tokens allows more",
            Stop::RepeatedFailure => "the model kept making the same failing call",
            Stop::Cancelled => "cancelled",
            _ => "the model's answer was cut off, refused or filtered",
        };
        let said = outcome.reason.as_ref().map(|said| format!(" ({})", shorten(said, MAX_REASON_CHARS)));
        self.note(style("stopped:").yellow().bold().for_stderr(), &format!("{reason}{}", said.unwrap_or_default()))
    }

    pub(super) fn error(&mut self, error: &ModelError) -> io::Result<()> {
        if self.json {
            return json_line(&Ending::Error { message: &error.message });
        }
        self.note(style("error:").red().bold().for_stderr(), &error.message)
    }

    fn call(&mut self, index: usize, result: &ToolResult) -> io::Result<()> {
        let arguments = self.arguments.remove(&index).unwrap_or_default();
        let call = format!("{} {arguments} ({:.1} ms)", result.tool, result.usage.wall_ms);
        match &result.error {
            None => self.note(style("✓").green().for_stderr(), &call),
            Some(error) => {
                let line = format!("{call}: {}", shorten(&error.message, MAX_ERROR_CHARS));
                self.note(style("✗").red().for_stderr(), &line)
            }
        }
    }

    fn write_piece(&mut self, kind: TextKind, text: &str) -> io::Result<()> {
        if self.open_line != Some(kind) {
            self.end_line()?;
        }
        self.open_line = (!text.ends_with('\n')).then_some(kind);
        kind.write(&printable(text))
    }

    fn end_line(&mut self) -> io::Result<()> {
        self.open_line.take().map_or(Ok(()), |kind| kind.write("\n"))
    }

    /// A line of its own on stderr.
    fn note(&mut self, label: impl fmt::Display, text: &str) -> io::Result<()> {
        self.end_line()?;
        writeln!(io::stderr(), "{label} {}", one_line(text))
    }
}

impl TextKind {
    fn write(self, text: &str) -> io::Result<()> {
        match self {
            Self::Text => write!(io::stdout(), "{text}").and_then(|()| io::stdout().flush()),
            Self::Thinking => write!(io::stderr(), "{}", style(text).dim().for_stderr()),
        }
    }
}

fn json_line(value: &impl Serialize) -> io::Result<()> {
    terminal::print_text(&serde_json::to_string(value)?)
}
