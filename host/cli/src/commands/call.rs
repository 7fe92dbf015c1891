//! `toolcell call`: one call.

use std::io::{self, Write};
use std::pin::pin;
use std::process::ExitCode;

use anyhow::bail;
use toolcell::{Arguments, Content, ToolCall, ToolEvent, ToolResult};

use crate::{Options, terminal};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The tool
    name: String,
    /// Its arguments as a JSON object, or - to read them from stdin
    #[arg(value_name = "JSON", default_value = "{}")]
    arguments: String,
    /// Print the whole result as JSON, and not only its text
    #[arg(long)]
    json: bool,
}

pub(crate) async fn run(args: Args, options: &Options) -> anyhow::Result<ExitCode> {
    let arguments = if args.arguments == "-" { terminal::read_stdin()? } else { args.arguments };
    let mut call = ToolCall::new(args.name, Arguments::Text(arguments));
    call.caller.clone_from(&options.caller);

    let mut events = options.host().await?.stream(call);
    // One listener for the whole call, since a signal between two would be lost.
    let mut interrupt = pin!(tokio::signal::ctrl_c());
    let result = loop {
        // Dropping the stream ends the call in good order, so the audit log gets its line.
        let event = tokio::select! {
            biased;
            heard = &mut interrupt => return Ok(heard.map(|()| ExitCode::FAILURE)?),
            event = events.next() => event,
        };
        match event {
            Some(ToolEvent::Done { result }) => break result,
            // Progress is a courtesy, and must not fail a call.
            Some(event) => drop(terminal::show_event(&event)),
            None => bail!("the call ended without a result"),
        }
    };
    match if args.json { terminal::print_json(&result) } else { print_content(&result) } {
        // A reader that has left does not make a failed call good.
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(if result.is_error() { ExitCode::FAILURE } else { ExitCode::SUCCESS }),
    }
}

fn print_content(result: &ToolResult) -> io::Result<()> {
    terminal::print_text(&result.text())?;
    match result.content.iter().filter(|block| !matches!(block, Content::Text { .. })).count() {
        0 => Ok(()),
        others => writeln!(io::stderr(), "Blocks that are not text: {others}. Add --json to get them."),
    }
}
