//! `toolcell answer`: runs the calls in a model's reply.

use std::io::{self, Read};
use std::process::ExitCode;

use anyhow::{Context, ensure};
use serde_json::Value;
use toolcell::model::{Answer, Format};
use toolcell_core::text::{size, without_bom};

use crate::Options;

const MAX_REPLY_BYTES: u64 = 64 << 20;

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
    Ok(ExitCode::SUCCESS)
}
