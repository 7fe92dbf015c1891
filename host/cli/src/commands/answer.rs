//! `toolcell answer`: runs the calls in a model's reply.

use std::process::ExitCode;

use anyhow::Context;
use serde_json::Value;
use toolcell::model::{Answer, Format, parse_reply};

use crate::{Options, terminal};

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
    let input = terminal::read_stdin()?;
    let reply = match args.format {
        Format::Prompt => serde_json::from_str(&input).ok().filter(wraps_text).unwrap_or(Value::String(input)),
        _ => parse_reply(&input).context("stdin must hold the model's response as one JSON value")?,
    };
    let mut answer = Answer::new(args.format).with_turn(args.with_turn);
    if let Some(caller) = &options.caller {
        answer = answer.caller(caller);
    }
    match answer.run(&options.host().await?, &reply).await? {
        Value::String(text) if text.is_empty() => {}
        messages => terminal::print_formatted(&messages)?,
    }
    Ok(ExitCode::SUCCESS)
}

/// A model that is prompted for its calls may itself write JSON, so only these shapes are taken to wrap its text.
fn wraps_text(reply: &Value) -> bool {
    reply.is_string() || reply["choices"].is_array() || reply["role"].is_string()
}
