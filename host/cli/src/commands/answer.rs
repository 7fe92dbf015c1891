//! `toolcell answer`: runs the calls in a model's reply.

use std::io::{self, IsTerminal, Read, Write};
use std::process::ExitCode;

use anyhow::{Context, ensure};
use serde_json::Value;
use toolcell::model::{Answer, Format};
use toolcell_core::text::{printable, size, without_bom};

use crate::Options;

const MAX_STDIN_BYTES: u64 = 64 << 20;

/// Run the tool calls in a model's response, read from stdin, and print the messages that answer them
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The provider's format: openai, openai-responses, anthropic, gemini, bedrock, pi or prompt
    #[arg(long)]
    format: Format,
    /// Put the model's own message first, repaired so that the provider will take it back
    #[arg(long)]
    with_turn: bool,
}

pub(crate) async fn run(args: Args, options: &Options) -> anyhow::Result<ExitCode> {
    let input = read_stdin()?;
    let reply = match args.format {
        Format::Prompt => Value::String(input),
        _ => serde_json::from_str(&input).context("stdin must hold the model's response as one JSON value")?,
    };
    let mut answer = Answer::new(args.format).with_turn(args.with_turn);
    if let Some(caller) = &options.caller {
        answer = answer.caller(caller);
    }
    let output = match answer.run(&options.host().await?, &reply).await? {
        Value::String(text) => text,
        messages => format!("{messages:#}"),
    };
    if !output.is_empty() {
        // Through a pipe the text goes on to a model, which must get it unchanged.
        let output = if io::stdout().is_terminal() { printable(&output) } else { output.as_str().into() };
        writeln!(io::stdout(), "{output}")?;
    }
    Ok(ExitCode::SUCCESS)
}

/// All of stdin, as text.
pub(super) fn read_stdin() -> anyhow::Result<String> {
    let mut bytes = Vec::new();
    io::stdin().take(MAX_STDIN_BYTES + 1).read_to_end(&mut bytes).context("cannot read stdin")?;
    ensure!(bytes.len() as u64 <= MAX_STDIN_BYTES, "stdin holds more than {}", size(MAX_STDIN_BYTES));
    Ok(without_bom(str::from_utf8(&bytes).context("stdin is not UTF-8 text")?).to_owned())
}
