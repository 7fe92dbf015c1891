//! `toolcell call`: one call.

mod save;

use std::io::{self, Write};
use std::path::PathBuf;
use std::pin::pin;
use std::process::ExitCode;

use anyhow::{Context, bail};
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
    /// Write the result's images, sounds and documents into this directory
    #[arg(long, value_name = "DIR")]
    save: Option<PathBuf>,
}

pub(crate) async fn run(args: Args, options: &Options) -> anyhow::Result<ExitCode> {
    let arguments = if args.arguments == "-" { terminal::read_stdin()? } else { args.arguments };
    let mut call = ToolCall::new(args.name, Arguments::Text(arguments));
    call.caller.clone_from(&options.caller);

    if let Some(dir) = &args.save {
        // Before the call, whose result may not be had twice.
        std::fs::create_dir_all(dir).with_context(|| format!("cannot save in {dir:?}"))?;
    }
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
    let printed = if args.json { terminal::print_json(&result) } else { terminal::print_text(&result.text()) };
    match &args.save {
        Some(dir) => save::blocks(&result, dir)?,
        None if !args.json => mention_other_blocks(&result),
        None => {}
    }
    match printed {
        // A reader that has left does not make a failed call good.
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(if result.is_error() { ExitCode::FAILURE } else { ExitCode::SUCCESS }),
    }
}

fn mention_other_blocks(result: &ToolResult) {
    let others = result.content.iter().filter(|block| !matches!(block, Content::Text { .. })).count();
    if others > 0 {
        let _ = writeln!(io::stderr(), "Blocks that are not text: {others}. Add --json or --save DIR to get them.");
    }
}
