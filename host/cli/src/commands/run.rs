//! `toolcell run`: the model loop, for one prompt or a chat.

mod display;
mod transcript;

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context as _, ensure};
use clap::value_parser;
use serde_json::Value;
use tokio::signal::ctrl_c;
use toolcell::Host;
use toolcell::model::{Client, Context, Format, ModelErrorKind, Stop, ToolChoice, ToolLoop};
use toolcell_core::text::without_bom;

use self::display::Display;
use crate::{Options, terminal};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// What to ask, or - to read it from stdin. Leave it out for a chat
    prompt: Option<String>,
    /// The system prompt
    #[arg(long, value_name = "TEXT")]
    system: Option<String>,
    /// Resume the conversation in this file, if there is one, and save it there
    #[arg(long, value_name = "FILE")]
    transcript: Option<PathBuf>,
    /// Print events as JSON, one a line
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    model: ModelArgs,
    #[command(flatten)]
    rules: LoopArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Model")]
struct ModelArgs {
    /// The API to speak: openai, openai-responses, anthropic, gemini or prompt
    #[arg(long)]
    provider: Format,
    /// The model's name
    #[arg(long)]
    model: String,
    /// Another server that speaks the API, such as http://127.0.0.1:11434/v1
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// Ask the provider to hold the model to the tools' schemas
    #[arg(long)]
    strict_schemas: bool,
    /// The most tokens in one turn
    #[arg(long, value_name = "N")]
    max_output_tokens: Option<u64>,
    /// Set a field of each request, as in temperature=0
    #[arg(long, value_name = "NAME=JSON", value_parser = assignment)]
    set: Vec<(String, String)>,
    /// Add or replace a header
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    header: Vec<(String, String)>,
    /// How long the server may be silent
    #[arg(long, value_name = "SECONDS", default_value_t = 300, value_parser = value_parser!(u32).range(1..))]
    timeout: u32,
    /// Further tries after an error that may pass
    #[arg(long, value_name = "N", default_value_t = 3)]
    retries: u32,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Loop")]
struct LoopArgs {
    /// auto, none, required, or the name of a tool that must be called
    #[arg(long, value_name = "CHOICE", default_value = "auto")]
    tool_choice: String,
    /// Run a turn's calls in order, and not side by side
    #[arg(long)]
    sequential: bool,
    /// The model's turns for one prompt
    #[arg(long, value_name = "N", default_value_t = 25, value_parser = value_parser!(u32).range(1..))]
    max_turns: u32,
    /// Start no turn once a prompt has used this many tokens
    #[arg(long, value_name = "N")]
    max_tokens: Option<u64>,
    /// Shorten longer results for the model
    #[arg(long, value_name = "N", default_value_t = 50_000)]
    max_result_chars: usize,
}
